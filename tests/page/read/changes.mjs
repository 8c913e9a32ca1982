import assert from 'node:assert/strict';
import { pageTest } from '../harness.mjs';
import { linesOf, outline } from './outline.mjs';

let watch = 0;

/** Aims at the target as an action does, makes the change, and gives the report. */
async function changed(page, selector, change) {
  watch += 1;
  await page.ok('focus', { id: await page.id(selector) }, { watch });
  await page.eval(`${change}; 0`);
  const { added = [], removed = [] } = await page.ok('settle', { final: true, recheck: true });
  return { added: outline(added), removed: outline(removed), lines: added };
}

const APP = `<style>#menu { display: none } .open + #menu, #box:checked ~ #menu { display: block }</style>
  <section><input type=checkbox id=box aria-label=Box><button id=go>Go</button><div id=menu><a href=/x>Item</a></div><p id=out>Idle</p><input id=copy aria-label=Copy>
  <ul id=list><li>Ann <button>Delete</button><li>Bo <button>Delete</button></ul><div id=host></div></section>
  <script>host.attachShadow({ mode: 'open' }).innerHTML = '<p>Inner</p>'</script>`;
const FILLER = Array.from({ length: 1000 }, (_, n) => `<p id=f${n}><a href=/${n}>Product ${n}</a> in stock`).join('');

for (const [size, html] of [['small', APP], ['large', `<main>${APP}${FILLER}</main>`]]) {
  pageTest(`changes: on a ${size} page, only what differs is reported`, html, async (page) => {
    const expect = async (change, added, removed) => {
      const report = await changed(page, '#go', change);
      assert.deepEqual([report.added, report.removed].map((lines) => lines.map((line) => line.trim())), [added, removed], change);
      return report.lines;
    };
    await expect('', [], []);
    await expect("out.textContent = 'Saved'", ['Saved'], ['Idle']);
    await expect("go.className = 'open'", ['link "Item" @'], []);
    await expect("go.className = ''", [], ['link "Item"']);
    await expect('box.checked = true', ['checkbox "Box" @ [checked=true]', 'link "Item" @'], []);
    await expect("copy.value = 'set'", ['textbox "Copy" @ =set'], []);
    await expect("host.shadowRoot.firstChild.append(' too')", ['Inner too'], ['Inner']);
    await expect('list.innerHTML += ""', [], []);
    const [, button] = await expect(`list.innerHTML = '<li>Cy <button id=cy>Delete</button>' + list.innerHTML`, ['- Cy', 'button "Delete" @'], []);
    assert.equal(button.id, await page.id('#cy'));
    await expect("document.head.insertAdjacentHTML('beforeend', '<style>#out { display: none }</style>')", [], ['Saved']);
    if (size === 'large') await expect('f900.hidden = true', [], ['link "Product 900"', 'in stock']);
  });
}

pageTest("changes: the agent's own edit keeps its row's ids, and a shift of rows does not",
  `<ul>${['Ann', 'Bo'].map((name) => `<li><input id=${name} value=${name}><button>Delete</button>`).join('')}</ul>`,
  async (page) => {
    const [field, button] = await linesOf(page);
    await changed(page, '#Ann', "Ann.value = 'Anna'");
    for (const { id } of [field, button]) await page.ok('describe', { id });
    await changed(page, 'button', "Ann.value = 'Bo'; Bo.parentNode.remove()");
    assert.equal((await page.op('describe', { id: button.id })).error?.code, 'stale');
  });

pageTest('changes: a counter stays usable under its own clicks', '<button id=b>count is 0</button>', async (page) => {
  const id = await page.id('#b');
  const { lines } = await changed(page, '#b', "b.textContent = 'count is 1'");
  assert.deepEqual(lines.map((line) => [line.id, line.text]), [[id, 'count is 1']]);
});
