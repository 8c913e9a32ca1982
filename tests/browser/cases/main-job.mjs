import assert from "node:assert/strict";
import { refIn } from "../../support/scene.mjs";

export default (test) => {
  for (const via of ["gateway", "local"]) {
    test(`an agent fills and submits a form through the ${via} link`, { via }, async (t) => {
      t.site.route("/order", (_, response) => response.writeHead(200, { "content-type": "text/html" }).end("<title>Done</title><h1>Thank you</h1>"));
      await t.open(`<title>Order</title><form method=post action=/order accept-charset=utf-8>
        <label>Name <input name=name></label> <label>Size <select name=size><option>Small<option value=l>Large</select></label>
        <label><input type=checkbox name=gift> Gift wrap</label> <button>Order</button></form>`);
      const page = await t.see();
      await t.ok("fill", { ref: refIn(page, "Name"), text: "Zoë 東京" });
      await t.ok("select", { ref: refIn(page, "Size"), text: "Large" });
      await t.ok("check", { ref: refIn(page, "Gift wrap") });
      assert.match((await t.ok("click", { ref: refIn(page, "Order") })).text, /Navigated to ".*\/order" "Done"[^]*# Thank you/);
      const orders = t.site.requests.filter(({ path }) => path === "/order").map(({ body }) => Object.fromEntries(new URLSearchParams(body)));
      assert.deepEqual(orders, [{ name: "Zoë 東京", size: "l", gift: "on" }]);
      const [image] = (await t.ok("screenshot")).blocks;
      assert.equal(image.mimeType, "image/jpeg");
      assert.equal(Buffer.from(image.data, "base64").readUInt16BE(0), 0xffd8);
    });
  }
};
