import assert from 'node:assert/strict';
import { inputTest, scriptTest, until } from './act-agent.mjs';

const focus = async (agent, selector) => agent.ok('focus', { id: await agent.id(selector) });

inputTest('a key sends every event, and the page can cancel each', `<input id=i><script>var cancel;
  for (const type of ['keydown', 'keypress', 'beforeinput', 'input', 'keyup'])
    i.addEventListener(type, (event) => { log(type + (event.keyCode ?? '')); if (type == cancel) event.preventDefault() })</script>`, async (agent) => {
  await focus(agent, '#i');
  await agent.press('a');
  assert.deepEqual(await agent.log(), ['keydown65', 'keypress97', 'beforeinput', 'input', 'keyup65']);
  for (const type of ['keydown', 'keypress', 'beforeinput']) {
    await agent.eval(`cancel = '${type}'`);
    await agent.press('b');
    assert.deepEqual((await agent.log()).slice(-2).map((entry) => entry.replace(/\d+/, '')), [type, 'keyup']);
  }
  assert.equal(await agent.eval('i.value'), 'a');
});

inputTest('editing keys', '<textarea id=area></textarea><div id=rich contenteditable></div>', async (agent) => {
  for (const [selector, read] of [['#area', 'area.value'], ['#rich', 'rich.innerText.replaceAll("\\xa0", " ").trim()']]) {
    const after = async (chords, expected) => {
      await agent.press(...chords);
      assert.equal(await agent.eval(read), expected, `${selector} after ${chords}`);
    };
    await agent.fill(selector, 'one two😀');
    await after(['Backspace'], 'one two');
    await after(['Home', 'Delete', 'O', 'End', 'ArrowLeft', '-'], 'One tw-o');
    await after(['shift+ArrowLeft', 'shift+ArrowLeft', 'Backspace'], 'One to');
    await after(['End', 'ctrl+Backspace', 'x'], 'One x');
    await after(['Enter', 'y', 'ArrowUp', 'Home', 'z'], 'zOne x\ny');
    await after(['ctrl+a', 'Backspace'], '');
    await after(['ctrl+z'], 'zOne x\ny');
  }
});

scriptTest('Command chords and the clipboard', '<input id=a value=text><input id=b>', async (agent) => {
  await focus(agent, '#a');
  assert.match(await agent.error('keys', { keys: [{ key: 'v', code: 'KeyV', keyCode: 86, modifiers: ['meta'] }] }), /Nothing was copied/);
  await agent.press('meta+a', 'meta+x', 'Tab', 'meta+v');
  assert.deepEqual(await agent.eval('[a.value, b.value]'), ['', 'text']);
});

inputTest('Tab follows the order through shadow roots', `<input aria-label=second><input disabled><input hidden><input tabindex=-1><div inert><input></div>
  <div id=host><button>slotted</button></div><input type=radio name=r><input type=radio name=r checked aria-label=radio><input type=radio name=r><a href=#>link</a>
  <input id=first tabindex=1 aria-label=first onchange="log('change')" onblur="log('blur')"><script>host.attachShadow({ mode: 'open' }).innerHTML = '<button>inner</button><slot></slot>'</script>`, async (agent) => {
  await focus(agent, '#first');
  await agent.press('x');
  const names = [];
  for (const chord of ['Tab', 'Tab', 'Tab', 'Tab', 'Tab', 'shift+Tab', 'shift+Tab']) {
    await agent.press(chord);
    names.push((await agent.ok('focused')).text);
  }
  assert.deepEqual(names, ['second', 'inner', 'slotted', 'radio', 'link', 'radio', 'slotted']);
  assert.deepEqual(await agent.log(), ['change', 'blur']);
});

inputTest('Enter and Space activate', `<div onsubmit="event.preventDefault(); log(event.target.id + (event.submitter?.id ?? ''))">
  <form id=lone><input id=a></form><form id=pair><input id=b><input></form><form id=full><input id=c><input><button id=Go>Go</button></form><form id=off><input id=d><button disabled>No</button></form></div>
  <button id=e onclick="log('button')">E</button><a id=f href=# onclick="log('link'); return false">F</a><input id=g type=checkbox onchange="log(checked)">`, async (agent) => {
  for (const [id, key] of [...[...'abcdef'].map((name) => [name, 'Enter']), ['e', ' '], ['g', ' ']]) {
    await focus(agent, `#${id}`);
    await agent.press(key);
  }
  assert.deepEqual(await agent.log(), ['lone', 'fullGo', 'button', 'link', 'button', true]);
});

inputTest('Escape and outside presses dismiss', '<dialog id=d><button id=open popovertarget=p>Menu</button><div id=p popover>Items</div><p id=rest>Text</p></dialog><script>d.showModal()</script>', async (agent) => {
  const state = () => agent.eval("[p.matches(':popover-open'), d.open]");
  await agent.click('#open');
  assert.deepEqual(await state(), [true, true]);
  await agent.pressAt({ x: 3, y: 3 });
  assert.deepEqual(await state(), [false, true]);
  await agent.click('#open');
  await agent.press('Escape');
  assert.deepEqual(await state(), [false, true]);
  await agent.press('Escape');
  assert.deepEqual(await state(), [false, false]);
});

inputTest('arrows step controls, and paging keys scroll', `<div onchange="log(event.target.value)"><select id=s><option>a<option disabled>b<option>c</select>
  <input id=r type=radio name=r value=x checked><input type=radio name=r value=y><input id=n type=number value=4><input id=slider type=range></div><div style="height:5000px"></div>`, async (agent) => {
  for (const [id, key] of [['s', 'ArrowDown'], ['r', 'ArrowDown'], ['n', 'ArrowUp'], ['slider', 'ArrowLeft'], ['slider', 'End']]) {
    await focus(agent, `#${id}`);
    await agent.press(key);
  }
  assert.deepEqual(await agent.log(), ['c', 'y', '5', '49', '100']);
  await agent.eval('slider.blur()');
  await agent.press('PageDown');
  await until('the page to scroll', () => agent.eval('scrollY > 200'));
});

// A page in a tab without the focus moves its active element and hears nothing of it.
scriptTest('focus events fire where the browser sends none', `<input id=a><input id=b><script>
  for (const type of ['focus', 'blur']) for (const field of [a, b]) field.addEventListener(type, () => log(type + ' ' + field.id));
  let active = document.body; Object.defineProperty(document, 'activeElement', { get: () => active });
  HTMLElement.prototype.focus = HTMLInputElement.prototype.select = function () { active = this }</script>`, async (agent) => {
  await agent.click('#a');
  await agent.press('Tab');
  assert.deepEqual(await agent.log(), ['focus a', 'blur a', 'focus b']);
});
