import assert from 'node:assert/strict';
import { pageTest } from '../harness.mjs';
import { linesOf, outline } from './outline.mjs';

pageTest('find: by each criterion, and by several',
  `<button><b>Save</b></button><button title="Keep a copy">Save as</button><button hidden>Save</button><p>Grand <i>to</i>tal: <span>$41</span></p>
   <label>Email <input placeholder="you@example.test" data-testid=mail></label><input type=file hidden data-testid=picker><input type=submit value=Send>
   <table><tr><th>Who<tr><td>Ann<td><a href=/a>Edit</a></table><div id=host></div><script>host.attachShadow({ mode: 'open' }).innerHTML = '<a href=/d>Deep</a>'</script>`,
  async (page) => {
    const CASES = [
      [{ role: 'button' }, ['button "Save" @', 'button "Save as" @', 'button "Send" @']],
      [{ role: 'Button', name: 'save' }, ['button "Save" @']],
      [{ role: 'button', name: 'as' }, ['button "Save as" @']],
      [{ name: 'edit' }, ['link "Edit" @']],
      [{ text: 'save' }, ['button "Save" @', 'button "Save as" @']],
      [{ text: 'Save', exact: true }, ['button "Save" @']],
      [{ text: 'save', exact: true }, []],
      [{ text: 'grand  total' }, ['paragraph "Grand total: $41" @']],
      [{ text: '$41' }, ['generic "$41" @']],
      [{ text: 'send' }, ['button "Send" @']],
      [{ text: 'deep' }, ['link "Deep" @']],
      [{ role: 'row', text: 'ann' }, ['row "Ann Edit" @']],
      [{ text: 'save', title: 'copy' }, ['button "Save as" @']],
      ...[{ text: 'email' }, { label: 'mail' }, { placeholder: 'you@' }, { testid: 'mail' }].map((query) => [query, ['textbox "Email" @']]),
      [{ testid: 'picker' }, ['file "picker" @ [hidden]']],
    ];
    for (const [query, expected] of CASES) {
      assert.deepEqual(outline((await page.ok('find', { exact: false, max: 20, ...query })).lines), expected, JSON.stringify(query));
    }
    const { lines, total } = await page.ok('find', { role: 'button', exact: false, max: 1 });
    assert.deepEqual([lines.length, total], [1, 3]);
    assert.equal((await page.op('find', { exact: false, max: 1 })).error.code, 'refused');
  });

pageTest('locate: sorts visible from hidden, and refuses a bad selector with the cause', `${'<p>Shown'.repeat(25)}<p hidden>Hidden`, async (page) => {
  const { visible, hidden, count } = await page.ok('locate', { selector: ' p ' });
  assert.deepEqual([visible.length, hidden.length, count], [20, 1, 26]);
  for (const [selector, cause] of [['p[[x', /not a valid CSS selector/], ['//p', /XPath/], ['p:contains("x")', /use find/], ['', /empty/]]) {
    const { error } = await page.op('locate', { selector });
    assert.equal(error.code, 'refused');
    assert.match(error.message, cause);
  }
});

pageTest('passwords stay out of every reading, even once revealed',
  `<form><input type=password id=a aria-label=Key value=one-secret data-initial-value=one-secret><input type=password id=b aria-label=Other value=two-secret>
   <input name=user_password value=three-secret><input autocomplete=new-password value=four-secret><input aria-label="Password hint" value=pet>
   <button aria-labelledby=a>Go</button></form>`,
  async (page) => {
    await page.eval("b.type = 'text'");
    const results = [await linesOf(page), await page.ok('locate', { selector: '*' })];
    for (const mode of ['text', 'html', 'forms', 'accessibility']) results.push(await page.ok('extract', { mode }));
    for (const { id } of results[1].visible) {
      for (const property of ['text', 'html', 'value']) results.push(await page.ok('get', { id, property }));
      for (const attr of ['VALUE', 'data-initial-value']) results.push(await page.ok('get', { id, property: 'attribute', attr }));
    }
    assert.doesNotMatch(JSON.stringify(results), /-secret/);
    assert.deepEqual(outline(results[0]).slice(1, 5).map((line) => line.split('@ ')[1]), [...Array(3).fill('[password filled]'), '=pet']);
    assert.equal(await page.eval("a.getAttribute('value')"), 'one-secret');
  });

pageTest('extract: Markdown, links, forms and tables',
  `<h1>Guide</h1><p>Use <code>a|b</code> with <b>care </b>and <a href="/more (2)">read on</a>.<span hidden>no</span><ol><li>One<ul><li>Inner</ul><li>Two</ol>
   <blockquote><p>Said<p>Twice</blockquote><pre><code class=language-js>if (x)\n  y(\`\`\`)</code></pre>
   <table><tr><th>Item<th>Ok<tr><td rowspan=2>A|B<td><img alt=Yes width=9 height=9><tr><td><input type=checkbox checked name=ok></table>`,
  async (page) => {
    assert.deepEqual((await page.ok('extract', { mode: 'text' })).split('\n\n'), [
      '# Guide', 'Use `a|b` with **care** and [read on](/more%20%282%29).', '1. One\n   - Inner\n2. Two', '> Said\n> \n> Twice',
      '````js\nif (x)\n  y(```)\n````', '| Item | Ok |\n| --- | --- |\n| A\\|B | Yes |\n| A\\|B | [x] |',
    ]);
    assert.deepEqual(await page.ok('extract', { mode: 'tables' }), [[['Item', 'Ok'], ['A|B', 'Yes'], ['A|B', '[x]']]]);
    assert.deepEqual(await page.ok('extract', { mode: 'links' }), [{ text: 'read on', href: `${page.origin}/more%20(2)` }]);
    assert.deepEqual(await page.ok('extract', { mode: 'forms' }), [{ tag: 'input', type: 'checkbox', name: 'ok', id: '', value: 'on', placeholder: '', label: 'ok', checked: true }]);
    assert.deepEqual(await page.ok('extract', { mode: 'accessibility', id: await page.id('h1') }), [{ role: 'heading', name: 'Guide' }]);
  });

pageTest('get, is, summary and hasText',
  `<div id=d style="position:absolute;left:10px;top:90px;width:80px;height:40px;background-color:red">One <b hidden>no</b><p>Two</div>
   <input id=i value=v readonly><input id=c type=checkbox checked disabled>`,
  async (page) => {
    const [d, i, c] = [await page.id('#d'), await page.id('#i'), await page.id('#c')];
    assert.deepEqual(await page.ok('get', { id: d, property: 'text' }), { text: 'One\nTwo' });
    assert.deepEqual(await page.ok('get', { id: d, property: 'box' }), { box: { x: 10, y: 90, width: 80, height: 40 } });
    assert.deepEqual(await page.ok('get', { id: d, property: 'styles', styleProperty: 'backgroundColor' }), { value: 'rgb(255, 0, 0)' });
    assert.equal((await page.ok('get', { id: d, property: 'styles' })).styles.position, 'absolute');
    assert.deepEqual(await page.ok('get', { id: i, property: 'value' }), { value: 'v' });
    assert.deepEqual(await page.ok('summary', { id: d }), { tag: 'div', text: 'One Two' });
    const checks = [[d, 'visible', true], [i, 'readonly', true], [i, 'editable', false], [i, 'focused', false], [c, 'checked', true], [c, 'enabled', false]];
    for (const [id, check, expected] of checks) assert.equal(await page.ok('is', { id, check }), expected, check);
    assert.match((await page.op('is', { id: d, check: 'checked' })).error.message, /not a checkbox/);
    assert.deepEqual([await page.ok('hasText', { text: 'One  Two' }), await page.ok('hasText', { text: 'no' })], [true, false]);
  });

pageTest('boxes: only controls that can be seen now',
  `<button id=seen>Seen</button><div style="position:relative"><button>Covered</button><div style="position:absolute;inset:0"></div></div>
   <button style="margin-top:3000px">Below</button>`,
  async (page) => assert.deepEqual((await page.ok('boxes')).map(({ id }) => id), [await page.id('#seen')]));

pageTest('frames: each element gets a key that its document can work out',
  { '/': `<iframe src=/in name=a></iframe><iframe src=/in hidden></iframe><div id=host></div>
      <script>host.attachShadow({ mode: 'open' }).innerHTML = '<iframe src=/in title=Deep></iframe>'</script>`, '/in': '' },
  async (page) => {
    const frames = await page.ok('childFrames');
    assert.deepEqual(frames.map(({ key, name, visible }) => [key, name, visible]), [['index:0', 'a', true], ['index:1', '', false], ['unlisted', 'Deep', true]]);
    assert.deepEqual(await page.ok('frameKeys'), []);
    const keys = await page.eval(`Promise.all([...document.querySelectorAll('iframe'), host.shadowRoot.firstChild].map(async ({ contentWindow }) => {
      contentWindow.eval(${JSON.stringify(await page.script())});
      return JSON.parse(await contentWindow.browserMcp.handle({ op: 'frameKeys', args: {} })).ok;
    }))`);
    assert.deepEqual(keys.map((own) => frames.filter(({ key }) => own.includes(key))), frames.map((frame) => [frame]));
  });
