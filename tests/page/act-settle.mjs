import assert from 'node:assert/strict';
import { inputTest, scriptTest, texts, until } from './act-agent.mjs';

const later = (body) => (_, response) => setTimeout(() => response.end(body), 100);
const POLL = { final: false, recheck: false };
const ANSWERS = { confirm: true, promptText: 'Kim' };

inputTest('a click that starts nothing settles at the first poll', '<button id=idle>Idle</button><button id=say onclick="out.textContent = `Saved`">Save</button><p id=out></p>', async (agent) => {
  for (const [selector, added] of [['#idle', []], ['#say', ['Saved']]]) {
    agent.begin();
    await agent.pressAt(await agent.aim(selector));
    const settled = await agent.call('settle', POLL);
    assert.deepEqual([settled.busy, texts(settled.added)], [undefined, added]);
  }
});

inputTest('settling follows timers, requests and scripts in a chain', {
  '/': `<button id=b>Go</button><p id=out></p><script>b.onclick = () => setTimeout(async () => {
    const next = await (await fetch('/first')).text(), request = new XMLHttpRequest();
    request.open('GET', next); request.onload = () => setTimeout(() => out.textContent = request.responseText, 100); request.send() }, 100)</script>
    <button id=lazy onclick="document.head.append(Object.assign(document.createElement('script'), { src: '/chunk.js' }))">Lazy</button>
    <button id=spin onclick="out.ariaBusy = true; const t = setInterval(() => { clearInterval(t); out.ariaBusy = false; out.textContent = 'Pushed' }, 200)">Spin</button>
    <button id=fade onclick="out.animate({ opacity: [1, 0] }, 200)">Fade</button>`,
  '/first': later('/second'),
  '/second': later('Balance 1,234'),
  '/chunk.js': later('out.textContent = "Loaded"'),
}, async (agent) => {
  assert.deepEqual(texts((await agent.click('#b')).added), ['Balance 1,234']);
  assert.deepEqual(texts((await agent.click('#lazy')).added), ['Loaded']);
  assert.deepEqual(texts((await agent.click('#spin')).added), ['Pushed']);
  await agent.click('#fade');
  assert.equal(await agent.eval("out.getAnimations().some((animation) => animation.playState == 'running')"), false);
});

inputTest('clocks, polls and endless animations are not waited for', {
  '/': `<button id=b>Start</button><p id=clock>0:00</p><p id=spinner>Working</p><script>fetch('/never'); let ticks = 0;
    const tick = () => { clock.textContent = '0:0' + ++ticks; setTimeout(tick, 60) }, frame = () => requestAnimationFrame(frame);
    const poll = async () => { for (;;) { await fetch('/poll?at=' + Date.now()); await new Promise((done) => setTimeout(done, 60)) } };
    b.onclick = () => { tick(); frame(); poll(); setTimeout(() => log('late'), 600000); fetch('/never', { keepalive: true }); spinner.animate({ opacity: [1, 0.5] }, { duration: 200, iterations: Infinity }) }</script>`,
  '/never': () => {},
  '/poll': (_, response) => response.end(),
}, async (agent) => {
  assert.equal((await agent.click('#b')).busy, undefined);
});

scriptTest('a ticking clock is no news', `<p id=clock>12:00:00</p><p id=news></p><script>
  // A real pointer resting over the window must not make the tick look like the action's work.
  for (const type of ['pointerover', 'pointermove']) addEventListener(type, (event) => event.stopImmediatePropagation(), true)</script>`, async (agent) => {
  agent.begin();
  await agent.call('state');
  await agent.eval("clock.textContent = '12:00:01'; news.textContent = 'Mail'");
  assert.deepEqual(texts((await agent.settle()).added), ['Mail']);
});

scriptTest('a hidden tab has its due timers and frames run', `<script>window.requestAnimationFrame = window.setTimeout = (() => { let id = 0; return () => ++id })();
  Object.defineProperty(document, 'hidden', { value: true })</script><button id=b onclick="setTimeout(() => requestAnimationFrame(() => out.textContent = 'Drawn'), 30)">Go</button><p id=out></p>`, async (agent) => {
  assert.deepEqual(texts((await agent.click('#b')).added), ['Drawn']);
}, { engines: ['chromium'] });

inputTest('a navigation that has begun is told from one that has not', {
  '/': `<a id=hash href=#x>Hash</a><a id=routed href=/slow onclick="history.pushState(0, '', '/routed'); return false">Routed</a>
    <form action=/slow><input id=needed required><button id=send>Send</button></form><a id=link href=/empty>Link</a>`,
  '/empty': (_, response) => response.writeHead(204).end(),
}, async (agent) => {
  for (const selector of ['#hash', '#routed', '#send']) assert.equal((await agent.click(selector)).leaving, undefined, selector);
  agent.begin();
  await agent.pressAt(await agent.aim('#link'));
  const { leaving, busy, url } = await agent.call('settle', POLL);
  assert.deepEqual([leaving, busy, url], [true, undefined, `${agent.origin}/routed`]);
});

inputTest('a router that intercepts or cancels a navigation is not leaving', `<a id=kept href=/kept>Kept</a><a id=barred href=/barred>Barred</a><script>
  navigation.onnavigate = (event) => event.destination.url.endsWith('kept') ? event.intercept() : event.preventDefault()</script>`, async (agent) => {
  for (const selector of ['#kept', '#barred']) {
    const { leaving, url } = await agent.click(selector);
    assert.deepEqual([leaving, url], [undefined, `${agent.origin}/kept`]);
  }
}, { engines: ['chromium'] });

inputTest('page errors during an action are reported', '<button id=b onclick="throw new TypeError(`Broken`)">Go</button>', async (agent) => {
  assert.deepEqual((await agent.click('#b')).errors, ['TypeError: Broken']);
});

scriptTest('instrumentation answers dialogs and keeps logs until release', `<script>var originals = () => [fetch, setTimeout, confirm, open, console.log, HTMLElement.prototype.click], before = originals()</script>
  <button id=b onclick="log([confirm('Sure?'), prompt('Name?', 'x')]); console.warn('%cat %d', 'color:red', 1, { a: [1] }); null.x">Go</button>`, async (agent) => {
  agent.instrument = ANSWERS;
  const { dialogs } = await agent.click('#b');
  assert.deepEqual(dialogs, [{ type: 'confirm', message: 'Sure?', answer: true }, { type: 'prompt', message: 'Name?', defaultPrompt: 'x', answer: 'Kim' }]);
  assert.deepEqual(await agent.log(), [[true, 'Kim']]);
  const logs = await agent.call('drainLogs');
  assert.deepEqual([logs.messages.map(({ type, text }) => [type, text]), logs.errors.length, logs.dialogs.length], [[['warning', 'at 1 {"a":[1]}']], 1, 2]);
  await agent.eval('for (let i = 0; i < 500; i++) console.debug(i)');
  const { messages } = await agent.call('drainLogs');
  assert.deepEqual([messages.length, messages.at(-1).text], [200, '499']);
  await agent.call('release');
  assert.equal(await agent.eval('originals().every((now, index) => now === before[index])'), true);
});

scriptTest('evaluate makes any result fit for JSON', '<p id=p class=note>Hi</p>', async (agent) => {
  const run = (code, args = null) => agent.ok('evaluate', { code, args });
  assert.deepEqual(await run('await 0; return __args.n + 1', { n: 1 }), { value: 2 });
  assert.deepEqual([await run(''), await run('return null')], [{}, { value: null }]);
  assert.deepEqual((await run("const loop = {}; loop.self = loop; return [loop, 1n, NaN, new Map([['a', new Set([1])]]), p, new RangeError('x'), new Date(0), '😀'[0], '\\\\ud800', window]")).value,
    [{ self: '[Circular]' }, '1', 'NaN', { a: [1] }, '<p id="p" class="note">Hi', { name: 'RangeError', message: 'x' }, '1970-01-01T00:00:00.000Z', '\uFFFD', '\\ud800', '[Window]']);
  assert.match(await agent.error('evaluate', { code: 'throw new Error("No")' }), /^refused: Error: No/);
  assert.match(await agent.error('evaluate', { code: 'return (' }), /SyntaxError/);
});

scriptTest('under a strict CSP evaluate says so, and input still works', {
  '/': '',
  '/strict': (_, response) => response.writeHead(200, { 'content-type': 'text/html', 'content-security-policy': "default-src 'none'; require-trusted-types-for 'script'" }).end('<input>'),
}, async (agent) => {
  await agent.goto('/strict');
  assert.deepEqual(await agent.fill('input', 'Kim'), {});
  // The debugger lifts the policy for the task that it starts, so the request is made from a later one.
  await agent.native.evaluate(() => void setTimeout(async () => (document.title = await globalThis.browserMcp.handle({ op: 'evaluate', args: { code: 'return 1' } }))));
  assert.match(await until('the reply', () => agent.native.title()), /Content Security Policy/);
}, { engines: ['chromium'] });

scriptTest('requests for another document or operation do nothing, and document.open() is survived', '<button id=b>Old</button>', async (agent) => {
  const { doc } = await agent.op('state');
  assert.equal((await agent.op('evaluate', { code: 'log(1)' }, { doc: 'other' })).error.code, 'stale');
  assert.equal((await agent.op('constructor')).error.code, 'refused');
  assert.deepEqual(await agent.log(), []);
  await agent.ok('evaluate', { code: `document.open(); document.write('<button id=b onclick="setTimeout(() => this.after(\`Done\`), 50)">New</button>'); document.close()` }, { doc });
  assert.deepEqual(texts((await agent.click('#b')).added), ['Done']);
});

scriptTest('answers that the page forges are cut to shape', '', async (agent) => {
  await agent.eval(`addEventListener('browser-mcp:1:ask', () => dispatchEvent(new CustomEvent('browser-mcp:1:answer',
    { detail: JSON.stringify({ messages: [7, { text: 'x'.repeat(9000), ts: -1 }], errors: 'no' }) })))`);
  const { messages, errors } = await agent.ok('drainLogs');
  assert.deepEqual([messages.map(({ text, ts }) => [text.length, ts]), errors], [[[0, 0], [2000, 0]], []]);
});
