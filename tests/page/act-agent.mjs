// Calls the acting operations in the order that the engine does, with synthetic or trusted input.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { pageTest } from './harness.mjs';

const PATIENCE_MS = 30_000;
const KEY_CODES = { Backspace: 8, Tab: 9, Enter: 13, Escape: 27, PageDown: 34, End: 35, Home: 36, ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40, Delete: 46 };
const MODIFIERS = { alt: 'Alt', ctrl: 'Control', meta: 'Meta', shift: 'Shift' };
let actions = 0;

export async function until(what, attempt) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(10)) {
    const result = await attempt();
    if (result) return result;
  }
  assert.fail(`gave up waiting for ${what}`);
}

function keyOf(chord) {
  const [key, ...modifiers] = chord.split(/\+(?=.)/).reverse();
  const named = key in KEY_CODES;
  return { key, code: named ? key : '', keyCode: KEY_CODES[key] ?? key.toUpperCase().charCodeAt(0), modifiers, ...(!named && { text: key }) };
}

function agentFor(page, trusted) {
  let extra = {};
  const agent = {
    ...page,
    trusted,
    instrument: undefined,
    begin() {
      extra = { watch: ++actions, instrument: agent.instrument };
    },
    call: (op, args) => page.ok(op, args, extra),
    /** The error of an operation that must fail, as `code: message`. */
    async error(op, args) {
      const { error } = await page.op(op, args, extra);
      assert.ok(error, `${op} succeeded`);
      return `${error.code}: ${error.message}`;
    },
    settle: () =>
      until('the page to settle', async () => {
        const settled = await page.ok('settle', { final: false, recheck: false }, { instrument: agent.instrument });
        return !settled.busy && settled;
      }),
    async aim(selector, purpose = 'click') {
      const id = await page.id(selector);
      return until(`a point on ${selector}`, async () => {
        const { ok, error } = await page.op('aim', { id, purpose }, extra);
        assert.ok(ok || error.code === 'not_ready', error?.message);
        return ok;
      });
    },
    async mouse(types, { x, y }, button = 'left', count = 1) {
      if (!trusted) return agent.call('mouse', { steps: types.map((type) => ({ type, x, y, button, count })) });
      for (const type of types) await (type === 'move' ? page.native.mouse.move(x, y) : page.native.mouse[type]({ button, clickCount: count }));
      return {};
    },
    pressAt: (point, button, count) => agent.mouse(['move', 'down', 'up'], point, button, count),
    async click(selector, button) {
      return until(`a click on ${selector}`, async () => {
        agent.begin();
        const pressed = await agent.pressAt(await agent.aim(selector), button);
        const settled = await agent.settle();
        return !settled.missed && { ...pressed, ...settled };
      });
    },
    async drag(from, to) {
      agent.begin();
      const [start, end] = [await agent.aim(from, 'point'), await agent.aim(to, 'point')];
      await agent.mouse(['move', 'down'], start);
      for (const part of [0.2, 0.6, 1, 1]) await agent.mouse(['move'], { x: start.x + (end.x - start.x) * part, y: start.y + (end.y - start.y) * part });
      await agent.mouse(['up'], end);
      await agent.settle();
      return page.ok('dragOutcome');
    },
    async press(...chords) {
      if (!trusted) return agent.call('keys', { keys: chords.map(keyOf) });
      for (const { key, modifiers, text } of chords.map(keyOf)) {
        await (text && modifiers.length === 0 ? page.native.keyboard.type(text) : page.native.keyboard.press([...modifiers.map((name) => MODIFIERS[name]), key].join('+')));
      }
      return {};
    },
    /** Gives `endText`'s result, or `{error}`. */
    async enter(selector, text, replace) {
      agent.begin();
      const begun = await page.op('beginText', { id: await page.id(selector), text, replace }, extra);
      if (begun.error) return { error: begun.error.message };
      if (begun.ok.keys) await agent.press(...text);
      else if (!begun.ok.done) await (text === '' ? agent.press('Delete') : trusted ? page.native.keyboard.insertText(text) : agent.call('insertText', { text }));
      agent.settled = await agent.settle();
      const { ok, error } = await page.op('endText', { commit: true });
      return ok ?? { error: error.message };
    },
    fill: (selector, text) => agent.enter(selector, text, true),
    type: (selector, text) => agent.enter(selector, text, false),
    /** What the page has passed to `log`, since the last call. */
    log: () => page.eval('logged.splice(0)'),
  };
  return agent;
}

const LOG = '<script>var logged = [], log = (value) => void logged.push(value)</script>';

function withLog(pages) {
  return typeof pages === 'string' ? LOG + pages : { ...pages, '/': LOG + pages['/'] };
}

/** A case for the scripting driver's input, or one that needs no input, in every engine. */
export function scriptTest(name, pages, run, options) {
  pageTest(name, withLog(pages), (page) => run(agentFor(page, false)), options);
}

/** The same, and again with Chromium's real input, which keeps the imitation honest. */
export function inputTest(name, pages, run, options) {
  scriptTest(name, pages, run, options);
  pageTest(`${name}, with trusted input`, withLog(pages), async (page) => {
    await run(agentFor(page, true));
    // The tab is shared, and a pointer left over it would hover in the next case.
    await page.native.mouse.move(-10, -10);
  }, { engines: ['chromium'] });
}

export const texts = (lines = []) => lines.map(({ text }) => text);
