import assert from 'node:assert/strict';
import { inputTest, scriptTest } from './act-agent.mjs';

const button = (id, extra = '') => `<button id=${id} ${extra} onclick="log('${id}')">Press ${id}</button>`;
const gap = (px) => `<div style="height:${px}px"></div>`;
const FILE = { name: 'résumé 1.txt', type: 'text/plain', base64: Buffer.from('héllo').toString('base64') };
const LOG_FILE = `<script>var read, take = (file) => { read = file.text().then((text) => [file.name, file.type, text]) }</script>`;
const TAKEN = ['résumé 1.txt', 'text/plain', 'héllo'];

inputTest('a click is a whole sequence', `${gap(300)}<div id=box><button id=b>Go</button></div><script>
  for (const type of 'pointerover pointerenter mouseover mouseenter pointerdown mousedown focus pointerup mouseup click dblclick contextmenu'.split(' '))
    b.addEventListener(type, (event) => { log(type); if (type == 'contextmenu') event.preventDefault() });
  box.onmouseleave = () => log('left')</script>`, async (agent) => {
  await agent.mouse(['move'], { x: 600, y: 5 });
  await agent.log();
  await agent.click('#b');
  assert.deepEqual(await agent.log(), 'pointerover pointerenter mouseover mouseenter pointerdown mousedown focus pointerup mouseup click'.split(' '));
  await agent.pressAt(await agent.aim('#b', 'point'), 'left', 2);
  assert.equal((await agent.log()).at(-1), 'dblclick');
  assert.equal(await agent.ok('hovered'), agent.trusted);
  await agent.click('#b', 'right');
  assert.deepEqual((await agent.log()).filter((type) => /click|menu/.test(type)), ['contextmenu']);
  await agent.mouse(['move'], { x: 600, y: 5 });
  assert.deepEqual(await agent.log(), ['left']);
});

inputTest('aim finds a point on awkward targets', `<style>html { scroll-behavior: smooth }</style>
  <p style="width:200px;line-height:3;font:16px/3 monospace">aaaaaaaaaaaaaaa <a id=wrapped href=# onclick="log('wrapped'); return false">bb ccc</a></p>
  <div style="position:relative">${button('half', 'style="width:200px"')}<div style="position:absolute;inset:0;width:160px" onclick="log('cover')"></div></div>
  <div id=card style="width:200px;text-align:center" onclick="log('card')"><button onclick="log('inner'); event.stopPropagation()">Delete</button></div>
  <div style="transform:rotate(30deg) scale(.6);width:200px">${button('turned')}</div>
  <div style="zoom:1.7;margin-left:150px">${button('zoomed')}</div>
  <div id=contents style="display:contents" onclick="log('contents')"><span>Boxless</span></div>
  <button onclick="log('icon')"><span id=icon style="pointer-events:none">Icon</span></button>${button('clear', 'style="opacity:0"')}
  <div style="height:150px;overflow:auto"><div style="position:sticky;top:0;height:110px;background:#ccc">Bar</div>${gap(400)}${button('pane')}${gap(400)}</div>
  <div style="width:300px;overflow:auto;white-space:nowrap"><span style="position:sticky;left:0;display:inline-block;width:220px;height:40px;vertical-align:top;background:#ccc"></span><span style="padding:0 500px">${button('wide')}</span></div>
  ${gap(3000)}${button('deep')}${gap(3000)}<div style="position:fixed;left:0;right:0;bottom:0;height:55vh;background:#ddd"></div>`, async (agent) => {
  const ids = ['wrapped', 'half', 'card', 'turned', 'zoomed', 'contents', 'icon', 'clear', 'pane', 'wide', 'deep'];
  for (const id of ids) await agent.click(`#${id}`);
  assert.deepEqual(await agent.log(), ids);
});

scriptTest('aim names what is in the way', `${button('off', 'disabled')}${button('gone', 'hidden')}${button('away', 'style="position:fixed;left:-500px"')}${button('under')}
  <select><option id=option>One</select><div style="position:fixed;inset:0" role=dialog aria-label=Cookies><div style="height:100%"></div></div>`, async (agent) => {
  const aim = async (id) => agent.error('aim', { id: await agent.id(`#${id}`), purpose: 'click' });
  assert.match(await aim('off'), /^not_ready.*disabled/);
  assert.match(await aim('gone'), /^not_ready.*not visible/);
  assert.match(await aim('away'), /^not_ready.*outside the viewport/);
  assert.match(await aim('under'), /^not_ready.*covered by dialog "Cookies"/);
  assert.match(await aim('option'), /^refused.*Use select/);
  assert.match(await agent.error('at', { x: 5, y: 99_999 }), /^refused.*outside the viewport/);
});

inputTest('styled inputs are pressed through their labels', `
  <label><input id=tiny type=checkbox style="position:absolute;opacity:0;width:0;height:0"> I <a href=# onclick="log('link')">accept the long terms and conditions</a> ok</label>
  <input id=none type=radio hidden><label for=none>Express</label><div id=aria role=switch aria-checked=false onclick="this.ariaChecked = true">Dark</div>
  <div id=host></div><script>host.attachShadow({ mode: 'open' }).innerHTML = '<label><input type=checkbox hidden><slot></slot></label>'; host.append('Slotted')</script>`, async (agent) => {
  for (const selector of ['#tiny', '#none', '#aria', '#host']) {
    const id = await agent.id(selector);
    assert.equal((await agent.ok('chosen', { id })).checked, false);
    await agent.click(selector === '#host' ? 'input[type=checkbox][hidden]' : selector);
    const { checked, radio } = await agent.ok('chosen', { id });
    assert.deepEqual([checked, radio], [true, selector === '#none'], selector);
  }
  assert.deepEqual(await agent.log(), []);
});

scriptTest('a finite animation is waited out, and an endless one is not', `${button('b')}${button('pulse')}<script>
  const slide = b.animate({ translate: ['0', '300px'] }, { duration: 2500, fill: 'forwards' });
  pulse.animate({ opacity: [1, 0.5] }, { duration: 300, iterations: Infinity })</script>`, async (agent) => {
  const id = await agent.id('#b');
  const reply = await agent.eval(`slide.currentTime = 0; slide.play(); browserMcp.handle({ op: 'aim', args: { id: ${id}, purpose: 'click' } })`);
  assert.match(JSON.parse(reply).error.message, /still moving/);
  await agent.eval('slide.finish()');
  await agent.click('#b');
  await agent.click('#pulse');
  assert.deepEqual(await agent.log(), ['b', 'pulse']);
});

inputTest('a press that would land elsewhere is swallowed', `<div id=list>${button('keep')}</div><input id=field onblur="note.style.height = '80px'"><div id=note></div>${button('send')}`, async (agent) => {
  agent.begin();
  const point = await agent.aim('#keep');
  await agent.eval(`list.insertAdjacentHTML('afterbegin', '<button style="width:200px" onpointerdown=log(1) onmouseup=log(2) onclick=log(3)>Erase</button>')`);
  await agent.pressAt(point);
  assert.match((await agent.settle()).missed, /Erase/);
  assert.deepEqual(await agent.log(), []);

  agent.begin();
  await agent.aim('#keep');
  assert.equal((await agent.settle()).unpressed, true);

  await agent.click('#field');
  await agent.click('#send');
  assert.deepEqual(await agent.log(), ['send'], 'the button that its own press moved is pressed again');
});

scriptTest('points map through scrolled, bordered, scaled and turned frames', `${gap(1500)}
  <style>#f, #twin { position: absolute; width: 300px; height: 150px; border: 12px solid; padding: 7px; transform: scale(.7) }</style>
  <div style="rotate:20deg;width:400px;margin-left:200px"><div id=twin><div id=mark style="margin:120px 30px;width:0"></div></div><iframe id=f></iframe></div>${gap(1500)}`, async (agent) => {
  const id = await agent.id('#f');
  const point = await agent.ok('through', { id, x: 30, y: 120 });
  const { inner, line } = await agent.ok('at', point);
  assert.equal(line.kind, 'frame');
  assert.deepEqual([Math.round(inner.x), Math.round(inner.y)], [30, 120]);
  const mark = await agent.eval('mark.getBoundingClientRect()');
  assert.ok(Math.hypot(mark.x - point.x, mark.y - point.y) < 1, `${JSON.stringify(point)} is not at ${JSON.stringify(mark)}`);
  await agent.eval(`document.body.insertAdjacentHTML('beforeend', '<div id=veil style="position:fixed;inset:0"></div>')`);
  assert.match(await agent.error('through', { id, x: 30, y: 120 }), /covered by div#veil/);
});

inputTest('HTML drags carry their data, and say whether they were taken', `
  <div id=card draggable=true ondragstart="event.dataTransfer.setData('text/plain', 'card-7'); event.dataTransfer.effectAllowed = 'move'" ondragend="log(event.dataTransfer.dropEffect)" style="padding:20px">Card</div>
  <div id=wall style="padding:40px">Wall</div><div id=done style="padding:40px" ondragover="event.preventDefault()" ondrop="event.preventDefault(); log(event.dataTransfer.getData('text/plain'))">Done</div>`, async (agent) => {
  assert.deepEqual(await agent.drag('#card', '#done'), { started: true, dropped: true });
  assert.deepEqual(await agent.log(), ['card-7', 'move']);
  assert.deepEqual(await agent.drag('#card', '#wall'), { started: true, dropped: false });
});

inputTest('pointer drags keep their capture, and move sliders', `<div id=knob style="width:40px;height:40px" onpointerdown="setPointerCapture(event.pointerId)" onpointerup="log(hasPointerCapture(event.pointerId))"></div>
  <input id=slider type=range onchange="log(value)"><span id=far style="margin-left:300px">Far</span>`, async (agent) => {
  assert.deepEqual(await agent.drag('#knob', '#far'), { started: false, dropped: false });
  await agent.drag('#slider', '#far');
  assert.deepEqual(await agent.log(), [true, '100']);
});

scriptTest('tabs that a synthetic click should open are handed over', `<a id=blank href=/a target=_blank onclick="event.stopPropagation()">A</a><a id=routed href=/b target=_blank>B</a><a id=plain href=/c>C</a>
  <form action=/d target=_blank><input name=q value="x y"><button id=send>D</button></form><script>addEventListener('click', (e) => e.target == routed && e.preventDefault())</script>`, async (agent) => {
  assert.equal((await agent.click('#blank')).opens, `${agent.origin}/a`);
  assert.equal((await agent.click('#routed')).opens, undefined);
  assert.equal((await agent.click('#plain', 'middle')).opens, `${agent.origin}/c`);
  assert.equal((await agent.click('#send')).opens, `${agent.origin}/d?q=x+y`);
});

inputTest('files reach inputs, held choosers and drop zones', `${LOG_FILE}<label id=label>Attach <input id=input type=file onchange="take(files[0])"></label>
  <button id=detached onclick="Object.assign(document.createElement('input'), { type: 'file', onchange() { take(this.files[0]) } }).click()">Choose</button>
  <button id=picker onclick="input.showPicker()">Pick</button>
  <div id=zone ondragover="event.preventDefault()" ondrop="event.preventDefault(); take(event.dataTransfer.files[0])">Drop</div><p id=plain>Text</p>`, async (agent) => {
  const taken = async () => assert.deepEqual(await agent.eval('try { read } finally { read = null }'), TAKEN);
  assert.deepEqual(await agent.ok('setFiles', { id: await agent.id('#label'), files: [FILE] }), { via: 'input' });
  await taken();
  assert.match(await agent.error('setFiles', { id: await agent.id('#input'), files: [FILE, FILE] }), /takes one file/);
  assert.deepEqual(await agent.ok('setFiles', { id: await agent.id('#detached'), files: [FILE] }), { via: 'none' });
  for (const opener of ['#input', '#detached', '#picker']) {
    assert.equal((await agent.click(opener)).chooser, true, opener);
    await agent.ok('setFiles', { files: [FILE] });
    await taken();
  }
  assert.match(await agent.error('setFiles', { files: [FILE] }), /No file chooser/);
  assert.equal(await agent.ok('dropFiles', { id: await agent.id('#zone'), files: [FILE] }), true);
  await taken();
  assert.equal(await agent.ok('dropFiles', { id: await agent.id('#plain'), files: [FILE] }), false);
});

scriptTest('scroll moves the pane that scrolls', `<style>html, body { margin: 0; height: 100%; overflow: hidden }</style>
  <nav style="float:left;width:100px;height:200px;overflow:auto"><p id=item style="margin:0;height:300px">Item</p></nav>
  <main style="height:400px;overflow:auto;scroll-behavior:smooth">${gap(1400)}</main><div id=map style="height:50px" onwheel="event.preventDefault(); log(event.deltaY)"></div><iframe id=f height=40></iframe>`, async (agent) => {
  assert.deepEqual(await agent.ok('scroll', { dx: 0, dy: 300 }), { pane: 'main', moved: 300, position: 300, end: 1000 });
  const inNav = await agent.ok('scroll', { id: await agent.id('#item'), dx: 0, dy: 300 });
  assert.deepEqual([inNav.moved, inNav.position, inNav.end], [100, 100, 100]);
  assert.equal((await agent.ok('scroll', { id: await agent.id('#map'), dx: 0, dy: 70 })).wheel, true);
  assert.deepEqual(await agent.log(), [70]);
  assert.equal((await agent.ok('scroll', { id: await agent.id('#f'), dx: 0, dy: 70 })).frame, await agent.id('#f'));
});

scriptTest('reveal scrolls an element into view', `${gap(3000)}${button('b')}${gap(3000)}`, async (agent) => {
  const box = await agent.ok('reveal', { id: await agent.id('#b') });
  assert.equal((await agent.ok('at', { x: box.x + 5, y: box.y + 5 })).line.text, 'Press b');
});
