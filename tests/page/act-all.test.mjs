// One process for all the acting cases, since starting the browsers takes longer than running them.
import './act-pointer.mjs';
import './act-text.mjs';
import './act-keys.mjs';
import './act-settle.mjs';
import './act-apps.mjs';
