import assert from "node:assert/strict";
import { screenshot } from "../../support/media.mjs";
import { refIn } from "../../support/scene.mjs";

const LABEL = [194, 0, 122];
const PLAIN = "<style>body { margin: 0 }</style>";
const band = (colour, height, more = "") => `<div ${more} style="height: ${height}px; background: ${colour}"></div>`;

export default (test, { browser }) => {
  const picturesPastViewport = browser !== "scripting";

  test("an element is pictured alone, also in a scrolled cross-site frame", async (t) => {
    const tile = (id, left, right) =>
      `<div id=${id} style="margin-left: 40px; width: 100px; height: 80px; background: ${left}; border-right: 100px solid ${right}"></div>`;
    const inner = t.site.crossSite(t.page(`${PLAIN}${band("#000", 900)}${tile("inner", "#0f0", "#00f")}${band("#000", 900)}${band("#ff0", 2000, "id=tall")}`));
    await t.open(`${PLAIN}${band("#000", 1500)}${tile("outer", "#f00", "#ff0")}${band("#000", 1500)}
      <iframe src="${inner}" style="margin-left: 70px; border: 9px solid #000; width: 400px; height: 300px"></iframe>${band("#000", 1500)}`);
    for (const [selector, left, right] of [["#outer", "red", "yellow"], ["#inner", "green", "blue"]]) {
      // A cross-site frame is drawn by another process, in its own time.
      await t.until(async () => {
        const picture = await screenshot(t, { selector });
        assert.deepEqual([picture.width, picture.height], [200, 80]);
        for (const y of [3, 76]) {
          picture.expect(3, y, left);
          picture.expect(196, y, right);
        }
        return true;
      }, `a picture of ${selector}`);
    }
    const part = await screenshot(t, { selector: "#tall" });
    assert.equal(part.height, 300);
    assert.match(part.text, /larger than its frame/);
  });

  test("a full page is pictured from its top, within 2,000 px", async (t) => {
    await t.open(`${PLAIN}${band("#f00", 900)}${band("#00f", 900)}<script>scrollTo(0, 400)</script>`);
    if (!picturesPastViewport) return assert.match(await t.fails("screenshot", { full_page: true }), /only what is in the viewport/);
    /** A busy browser can still be drawing a page that has only just opened. */
    const pictured = (height, bands) => t.until(async () => {
      const picture = await screenshot(t, { full_page: true });
      assert.equal(picture.height, height);
      for (const [y, colour] of bands) picture.expect(20, y, colour);
      return picture;
    }, "the whole page");
    await pictured(1800, [[5, "red"], [890, "red"], [910, "blue"], [1795, "blue"]]);
    assert.equal((await t.ok("execute", { code: "return scrollY" })).json, 400);

    await t.open(`${PLAIN}${band("#f00", 4000)}${band("#0f0", 4000)}${band("#00f", 42_000)}`);
    const tall = await pictured(2000, [[5, "red"], [990, "red"], [1010, "green"], [1995, "green"]]);
    assert.match(tall.text, /first 8000 of 50000 px/);
  });

  test("a page of noise is pictured within 1 MB", async (t) => {
    await t.open(`${PLAIN}<canvas width=2000 height=2000 style="display: block"></canvas><script>
      const image = new ImageData(2000, 2000);
      for (let at = 0, seed = 1; at < image.data.length; at += 4) {
        seed = (seed * 48271) % 2147483647;
        image.data.fill(seed & 1024 ? 255 : 0, at, at + 3)[at + 3] = 255;
      }
      document.querySelector("canvas").getContext("2d").putImageData(image, 0, 0);
    </script>${band("#f00", 100, "id=mark")}<style>#mark { position: absolute; top: 0; width: 100px }</style>`);
    const picture = await screenshot(t, { full_page: picturesPastViewport });
    assert.ok(picture.base64.length < 1_000_000, `${picture.base64.length} characters`);
    assert.ok(picture.base64.length > 100_000, "the noise is in the picture");
    picture.expect(20, 20, "red");
  });

  test("labels mark the controls in view, frames included, and are gone afterwards", async (t) => {
    const button = (name, x, y) =>
      `<button style="position: absolute; left: ${x}px; top: ${y}px; width: 100px; height: 40px" onclick="report('pressed', '${name}')">${name}</button>`;
    const frame = (name, x) => `<iframe src="${t.site.crossSite(t.page(button(name, 50, 50)))}" style="position: absolute; left: ${x}px; top: 200px; border: 0"></iframe>`;
    await t.open(`${button("Outer", 50, 50)}${frame("Inner", 0)}${frame("Covered", 400)}
      <div style="position: absolute; left: 400px; top: 200px; width: 300px; height: 150px; background: #fff"></div>`);
    let picture;
    const tagged = (x, y) => picture.count(LABEL, [x, y - 15, 40, 15]);
    await t.until(async () => {
      picture = await screenshot(t, { labels: true });
      return tagged(50, 50) > 40 && tagged(50, 250) > 40;
    }, "a tag above each control");
    assert.equal(tagged(450, 250), 0);
    assert.equal((await screenshot(t)).count(LABEL), 0);
    await t.ok("click", { ref: refIn(await t.see(), "Inner") });
    await t.saw("pressed", "Inner");
    assert.match(await t.fails("screenshot", { labels: true, full_page: true }), /does not go with/);
  });
};
