import assert from 'node:assert/strict';
import { pageTest } from '../harness.mjs';
import { linesOf, see } from './outline.mjs';

const reads = (name, html, expected) => pageTest(`snapshot: ${name}`, html, async (page) => assert.deepEqual(await see(page), expected));
const ICON = 'style="display:inline-block;width:16px;height:16px"';

reads('inline text is merged, and links stand alone',
  `<h1>Or<b>der</b></h1><p>It <i>ships</i>
     on Fri<span>day</span>, see <a href=/t>the terms</a>.<p>One<br>Two<p>Was <s>$9</s> now $5, or 2<sup>3</sup>
   <h2><a href=/story>A story</a></h2><h2 id=self><a href=#self>Itself</a></h2><p><img alt="A lamp" width=9 height=9>
   <p style="white-space:pre-wrap">Dear Kim,\nHello`,
  ['# Order', 'It ships on Friday, see', 'link "the terms" @', 'One', 'Two', 'Was ~~$9~~ now $5, or 2^3', '## link "A story" @', '## Itself',
    '[image: A lamp]', 'Dear Kim,', 'Hello']);

reads('lists, code and landmarks',
  `<nav aria-label=Site><ul><li><a href=/a>Home</a></ul></nav><aside></aside><ol start=3><li>Mix<ul><li>Flour</ul><li><p>Bake</ol>
   <pre><code><span>if</span> x:\n    y  = 1\n</code></pre><pre><button>Copy</button>run <span style="opacity:0">evil</span><a href=/it>it</a></pre>
   <fieldset><legend>Size</legend><label><input type=radio checked> Small</label></fieldset>`,
  ['navigation "Site"', '  link "Home" @', '- 3. Mix', '  - Flour', '- 4. Bake', 'code: if x:\n    y  = 1', 'code: run it', 'button "Copy" @', 'link "it" @',
    'group "Size"', '  radio "Small" @ [checked=true]']);

reads('tables are rows, and layout tables are not',
  `<table><tr><th>Item<th>Stock<th>Note<tr><td>Lamp<td><img alt=Yes width=9 height=9><td><button>Edit</button>
   <tr><td><a href=/d>Desk</a><td><i class="fa fa-xmark" ${ICON}></i><td>See <a href=/n>notes</a> first<tr><td colspan=2>Total<td>2</table>
   <table><tr><td><h2>News</h2><td>Plain</table>
   <div role=grid><div role=row aria-selected=true><div><span role=gridcell>A</span></div><span role=gridcell>B</span></div></div>`,
  ['| Item | Stock | Note |', '| Lamp | Yes |', '  button "Edit" @', '|  | xmark | See notes first |', '  link "Desk" @', '  link "notes" @', '| Total |  | 2 |',
    '## News', 'Plain', '| A | B | @ [selected]']);

reads('states and values',
  `<label for=a>Email</label><input id=a type=email required value=nope><input aria-label=Total readonly value=90><input type=date aria-label=Day value=2027-03-04>
   <fieldset disabled><button>Pay</button></fieldset><select aria-label=Land><option>Austria<option selected>Peru</select><textarea aria-label=Note>a\nb</textarea>
   <details><summary>More</summary>Folded</details><div role=switch aria-checked=true>Wifi</div><button aria-pressed=false>Bold</button>
   <div contenteditable aria-label=Draft><p>One<p>Two</div><progress value=3 max=10></progress><script>a.focus()</script>`,
  ['textbox "Email" @ [required invalid focused] =nope', 'textbox "Total" @ [readonly] =90', 'textbox "Day" @ [type=date] =2027-03-04', 'button "Pay" @ [disabled]',
    'combobox "Land" @ =Peru', 'textbox "Note" @ =a\nb', 'button "More" @ [expanded=false]', 'switch "Wifi" @ [checked=true]', 'button "Bold" @ [pressed=false]',
    'textbox "Draft" @ =One\nTwo', '[progressbar 3 of 10]']);

reads('hidden text stays out',
  `<p hidden>no<p style="visibility:hidden">no <b style="visibility:visible">Shown again</b><p aria-hidden=true>no<div inert><button>no</button></div>
   <div style="content-visibility:hidden">no</div><div style="opacity:0"><button>no</button></div><p style="font-size:0">no <b style="font-size:9px">Sized again</b></p>
   <div style="height:0;overflow:hidden"><a href=/no>no</a><div style="position:fixed;top:200px">Escaped</div></div><dialog>no</dialog><div popover>no</div>
   <input type=hidden value=no><template>no</template><noscript>no</noscript><a href=/empty></a><div style="display:contents">Unboxed</div>
   <style>@keyframes in { from { opacity: 0 } to { opacity: 1 } }</style><p style="animation:in 9999s steps(1)">Fading in</p>
   <script>document.documentElement.append(Object.assign(document.createElement('browser-mcp-overlay'), { textContent: 'no' }))</script>`,
  ['Shown again', 'Sized again', 'Escaped', 'Unboxed', 'Fading in']);

reads('styled inputs are read through their labels',
  `<label><input type=checkbox style="position:absolute;opacity:0;width:0;height:0"><span ${ICON}></span> Accept</label>
   <input type=radio id=r hidden checked><label for=r style="cursor:pointer">Blue</label><label>Attach <input type=file style="display:none"></label>
   <label hidden><input type=checkbox> Gone</label>`,
  ['checkbox "Accept" @ [checked=false]', 'radio "Blue" @ [checked=true]', 'file "Attach" @']);

reads('shadow roots are read through their slots',
  `<div id=host><b slot=second>Second</b><b slot=first>First</b><b slot=none>no</b></div><script>host.attachShadow({ mode: 'open' }).innerHTML =
    '<p><slot name=first></slot></p><button><slot name=second></slot></button><slot name=empty>Fallback</slot><label for=i>Code</label><input id=i>'</script>`,
  ['First', 'button "Second" @', 'Fallback', 'textbox "Code" @']);

reads('plain elements that take input',
  `<div style="cursor:pointer"><span>Show</span> <b>more</b></div><div onclick="0">Handler</div><div tabindex=0>Focusable</div><div tabindex=-1>Not</div>
   <div draggable=true>Card</div><div style="cursor:pointer"><button>Wrapped</button></div>
   <div style="cursor:pointer"><h3>Lamp</h3><p>Brass</p><button>Buy</button></div><div style="height:40px;overflow:auto"><p style="height:200px">Long</div>
   <a href=/cart aria-label=Cart>3 items</a><iframe title=Map srcdoc=x></iframe>`,
  ['generic "Show more" @', 'generic "Handler" @', 'generic "Focusable" @', 'Not', 'generic "Card" @ [draggable]', 'button "Wrapped" @',
    'generic "Lamp" @', '  Brass', '  button "Buy" @', 'pane "" @ [scrollable]', '  Long', 'link "Cart" @', '  3 items', 'iframe "Map" @']);

reads('icon-only controls get a hint',
  `<button><svg width=9 height=9><title>Zoom</title></svg></button><button><img src=/img/trash-can.png?v=2 width=9 height=9></button>
   <button><i class="fa-solid fa-lg fa-pen" ${ICON}></i></button><button><svg width=9 height=9><use href=#star /></svg></button>
   <button data-testid=send-mail ${ICON}></button><button id=collapse ${ICON}></button><a href=/settings ${ICON}></a><button class=btn-close>&#xe5cd;</button>
   <button><span aria-hidden=true>menu</span></button><input name=coupon>`,
  ['Zoom', 'trash-can', 'pen', 'star', 'send-mail', 'collapse'].map((name) => `button "${name}" @`)
    .concat('link "/settings" @', 'button "close" @', 'button "menu" @', 'textbox "coupon" @'));

pageTest('snapshot: elements with listeners are controls, unless they delegate',
  '<div id=app><div id=one>Open</div><ul id=list><li><button>Real</button></ul><p>Text</div>',
  async (page) => {
    const heard = await page.eval(`let heard = 0; one.addEventListener('browser-mcp-listener', () => heard++);
      for (const el of [document.body, app, one, list]) el.dispatchEvent(new Event('browser-mcp-listener', { composed: true })); heard`);
    assert.equal(heard, 0);
    assert.deepEqual(await see(page), ['generic "Open" @', 'button "Real" @', 'Text']);
  });

pageTest('snapshot: scope, link targets and choices', '<p>Out<form id=f><a href="x?y">In</a><select><option>A<option hidden>B<option>C</select></form><p id=h hidden>', async (page) => {
  const [link, select, ...rest] = await linesOf(page, { scope: await page.id('#f'), links: true });
  assert.deepEqual([link.href, select.options, rest], [`${page.origin}/x?y`, ['A', 'C'], []]);
  assert.deepEqual((await linesOf(page)).filter((line) => line.href), []);
  assert.match((await page.op('snapshot', { scope: await page.id('#h'), links: false })).error.message, /hidden/);
});

pageTest('snapshot: starts at the viewport, or at an open dialog',
  `<header style="position:fixed;top:0">Bar</header>${Array.from({ length: 50 }, (_, n) => `<div id=p${n} style="height:200px">Part ${n}</div>`).join('')}
   <dialog id=d aria-label=Cookies><button>Agree</button></dialog>`,
  async (page) => {
    const firstText = () => page.ok('snapshot', { links: false }).then(({ lines, first }) => lines[first].text || lines[first].role);
    assert.equal(await firstText(), 'banner');
    await page.eval('p20.scrollIntoView(); scrollBy(0, 50)');
    assert.equal(await firstText(), 'Part 20');
    await page.eval('d.showModal()');
    assert.equal(await firstText(), 'Cookies');
  });

pageTest('snapshot: stops after enough text, unless what matters lies further on',
  `<main>${Array.from({ length: 900 }, (_, n) => `<p>Paragraph ${n}`).join('')}</main><dialog id=d>Sure?</dialog>`,
  async (page) => {
    const read = () => page.ok('snapshot', { links: false, enough: 1000 });
    const whole = await linesOf(page);
    const { lines, cut } = await read();
    assert.ok(cut && lines.length > 80 && lines.length < 100, `${lines.length} lines`);
    assert.deepEqual(lines, whole.slice(0, lines.length));
    for (const change of ['scrollTo(0, 900)', 'd.showModal(); scrollTo(0, 0)']) {
      await page.eval(change);
      assert.equal((await read()).cut, undefined, change);
    }
  });

const CLOBBERING = 'children childNodes firstChild nextSibling parentNode parentElement id localName nodeType getAttribute hasAttribute matches shadowRoot textContent querySelector getBoundingClientRect'.split(' ');
pageTest('snapshot: fields named after DOM properties break nothing',
  `<ul><li><form aria-label=Trip style="overflow:auto">${CLOBBERING.map((name) => `<input type=hidden name=${name}>`).join('')}<h2>Who</h2><button>Book</button></form></ul><p>After`,
  async (page) => {
    assert.deepEqual(await see(page), ['form "Trip"', '  ## Who', '  button "Book" @', 'After']);
    assert.equal((await page.ok('describe', { id: await page.id('form') })).text, 'Trip');
    assert.equal(await page.ok('extract', { mode: 'text' }), '- ## Who\n  Book\n\nAfter');
    assert.equal((await page.ok('find', { text: 'book', exact: false, max: 5 })).total, 1);
  });

pageTest('snapshot: a very deep tree, half an emoji, and no body at all', '<div id=top_></div><button id=b></button>', async (page) => {
  await page.eval(`let at = top_; for (let n = 0; n < 900; n++) at = at.appendChild(document.createElement('span')); at.append('Bottom'); b.append('Cut ' + '😀'[0]); 0`);
  assert.deepEqual(await see(page), ['Bottom', 'button "Cut \ufffd" @']);
  assert.equal(await page.ok('hasText', { text: 'Bottom' }), true);
  await page.eval('document.body.remove()');
  assert.deepEqual(await see(page), []);
  await page.eval('document.documentElement.remove()');
  assert.deepEqual([await see(page), await page.ok('extract', { mode: 'text' })], [[], '']);
});

pageTest('snapshot: an SVG document',
  { '/': (_, response) => response.writeHead(200, { 'content-type': 'image/svg+xml' })
    .end('<svg xmlns="http://www.w3.org/2000/svg"><style>a {}</style><text y="20">Sales</text><a href="/q1"><text y="60">Q1</text></a></svg>') },
  async (page) => assert.deepEqual(await see(page), ['Sales', 'link "Q1" @']));
