// Every element with the class `t` must have the name that Chromium's own accessibility tree gives it.
import assert from 'node:assert/strict';
import { pageTest } from '../harness.mjs';

const CASES = [
  ['<button class=t>  Plain \n text </button>', 'Plain text'],
  ['<button class=t aria-label=Label title=Tip>Text</button>', 'Label'],
  ['<button class=t aria-label=" ">Blank label</button>', 'Blank label'],
  ['<button class=t aria-labelledby="n1 n2" aria-label=No>No</button><span id=n1>One</span><span id=n2 hidden>Two <b hidden>deep</b></span>', 'One Two deep'],
  ['<button class=t id=self aria-labelledby="self file" aria-label=Delete></button><span id=file>a.txt</span>', 'Delete a.txt'],
  ['<button class=t aria-labelledby=missing>Fallback</button>', 'Fallback'],
  ['<button class=t aria-labelledby=hop>No</button><span id=hop aria-labelledby=n1>One hop</span>', 'One hop'],
  ['<button class=t aria-labelledby=part>No</button><span id=part>Seen <b hidden>not</b></span>', 'Seen'],
  ['<button class=t title=Tip></button>', 'Tip'],
  ['<button class=t>A<span hidden>no</span><span aria-hidden=true>no</span><span style="visibility:hidden">no</span></button>', 'A'],
  ['<button class=t><b>Jo</b>ined<div>block</div>after<br>break</button>', 'Joined block after break'],
  ['<button class=t><img alt=Save width=9 height=9> draft</button>', 'Save draft'],
  ['<button class=t><img alt="" width=9 height=9>Bare</button>', 'Bare'],
  ['<button class=t><span aria-label=Inner role=img>no</span> rest</button>', 'Inner rest'],
  ['<button class=t><svg width=9 height=9><title>Zoom</title></svg></button>', 'Zoom'],
  ['<style>.g::before { content: "Go " } .g::after { content: " " attr(data-to) }</style><button class="t g" data-to=home>to</button>', 'Go to home'],
  ['<a class=t href=/x><h3>Head</h3><p>Body</p></a>', 'Head Body'],
  ['<a class=t href=/x title=Tip><img width=9 height=9 alt=Logo></a>', 'Logo'],
  ['<label for=f1>For</label><input class=t id=f1 placeholder=No>', 'For'],
  ['<label for=f2>First</label><input class=t id=f2><label for=f2>second</label>', 'First second'],
  ['<label>Around <input class=t value=no></label>', 'Around'],
  ['<label><input class=t type=checkbox> Repeat <input value=3> times</label>', 'Repeat 3 times'],
  ['<label><input class=t type=checkbox> Every <select><option>day<option selected>week</select></label>', 'Every week'],
  ['<label><input class=t type=checkbox> At <span role=slider aria-valuenow=3 aria-valuetext=loud></span></label>', 'At loud'],
  ['<label>Land <select class=t><option>No</select></label>', 'Land'],
  ['<input class=t placeholder=Hint>', 'Hint'],
  ['<input class=t title=Tip placeholder=Hint>', 'Tip'],
  ['<textarea class=t placeholder=Say>no</textarea>', 'Say'],
  ['<input class=t type=submit>', 'Submit'],
  ['<input class=t type=reset>', 'Reset'],
  ['<input class=t type=button value=Press>', 'Press'],
  ['<input class=t type=image alt=Map>', 'Map'],
  ['<label for=b1>Labelled</label><button class=t id=b1>No</button>', 'Labelled'],
  ['<fieldset class=t><legend>Legend</legend>No</fieldset>', 'Legend'],
  ['<table class=t><caption>Caption</caption><tr><th>No</table>', 'Caption'],
  ['<details><summary class=t>Summary</summary>No</details>', 'Summary'],
  ['<div class=t role=checkbox aria-checked=false>Custom</div>', 'Custom'],
  ['<div role=tablist><div class=t role="nonsense tab">Tab</div></div>', 'Tab'],
  ['<ul role=tree><li class=t role=treeitem aria-expanded=true>Fruit<ul role=group><li role=treeitem>Fig</ul></ul>', 'Fruit'],
  ['<h2 class=t>Title <a href=/x>link</a></h2>', 'Title link'],
  ['<img class=t title=Photo width=9 height=9>', 'Photo'],
  ['<div class=t role=textbox contenteditable aria-placeholder=Write>no</div>', 'Write'],
];

pageTest('names follow the accessible-name rules', CASES.map(([html]) => `<div>${html}</div>`).join(''), async (page) => {
  const expected = CASES.map(([, name]) => name);
  const { lines } = await page.ok('find', { selector: '.t', exact: false, max: 100 });
  assert.deepEqual(lines.map((line) => line.text), expected);
  if (!page.cdp) return;
  const { root } = await page.cdp.send('DOM.getDocument');
  const { nodeIds } = await page.cdp.send('DOM.querySelectorAll', { nodeId: root.nodeId, selector: '.t' });
  const trees = await Promise.all(nodeIds.map((nodeId) => page.cdp.send('Accessibility.getPartialAXTree', { nodeId, fetchRelatives: false })));
  assert.deepEqual(trees.map(({ nodes }) => nodes[0].name.value.replace(/\s+/g, ' ').trim()), expected);
});
