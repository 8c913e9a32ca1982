// The entry point in the page's own world, for what the isolated world cannot see or do.
// It holds no privilege: whatever it can be asked to do, the page could do itself.

import { ANSWER, ASK, ask, listen, type Question, received, send } from './probe/channel';
import { debuggerRequests } from './probe/debugger';
import { evaluate } from './probe/evaluate';
import { Hooks } from './probe/hooks';
import { hookErrors, instrument, takeLogs, takeNews } from './probe/logs';
import { choose, hookOpeners, takeBlockedUrl, takeOpened } from './probe/openers';
import { imitateCapture } from './probe/pointer';
import { effects, lendTransfer, setDropEffect } from './probe/transfer';
import { hookWork, isCaused, pendingWork, watchWork } from './probe/work';

const hooks = new Hooks();

function install(): void {
  if (hooks.installed) return;
  hookWork(hooks);
  hookOpeners(hooks);
  hookErrors(hooks);
}

function answer(question: Question): unknown {
  switch (question.ask) {
    case 'ping':
      return true;
    case 'watch':
      install();
      takeOpened();
      takeBlockedUrl();
      return watchWork(true);
    case 'unwatch':
      return watchWork(false);
    case 'pending':
      return pendingWork();
    case 'caused':
      return isCaused();
    case 'report':
      return { ...takeOpened(), ...takeNews() };
    case 'opens':
      return takeBlockedUrl();
    case 'logs':
      return takeLogs();
    case 'instrument':
      if (question.answers) install();
      return instrument(question.answers);
    case 'evaluate':
      void evaluate(question.ticket, question.code, question.args);
      return true;
    case 'choose':
      return choose(question.files);
    case 'transfer':
      return lendTransfer(question.files, question.text);
    case 'effects':
      return effects();
    case 'dropEffect':
      return setDropEffect(question.effect);
    case 'press':
      return imitateCapture(question.down);
    case 'release':
      imitateCapture(false);
      watchWork(false);
      instrument(null);
      takeLogs();
      takeNews();
      return hooks.remove();
  }
}

if (ask({ ask: 'ping' }) !== true) {
  listen({
    ...debuggerRequests,
    [ASK](event) {
      const question = received(event);
      if (typeof question === 'object' && question !== null) send(ANSWER, answer(question as Question));
    },
  });
  // Ahead of the page's scripts, the hooks also reach the copies of `fetch` and `setTimeout` that libraries keep.
  if (document.readyState === 'loading') install();
}
