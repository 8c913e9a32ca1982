// Ticket downloads from a device that speaks only the original tunnel.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { send } from "./harness.mjs";

const TICKET = "ab".repeat(32);
const CHUNK_BYTES = 65_536;

/** `current()` gives `{url, token, device(options)}` for the device "laptop". */
export function testDownloads(current) {
  const address = (ticket = TICKET) => `${current().url}/mcp/laptop/download/${ticket}`;
  const headers = () => ({ "x-device-token": current().token });
  const get = (ticket) => send(address(ticket), { headers: headers() });

  /** Answers the next download with a head, and each of its pulls with the next part of `file`. */
  async function serve(device, status, head, file = Buffer.alloc(0)) {
    const { id, ticket, token } = await device.next("download-start");
    assert.deepEqual([ticket, token], [TICKET, current().token]);
    let sent = 0;
    device.answer = (frame) => {
      if (frame.type !== "download-pull" || frame.id !== id) return false;
      const data = file.subarray(sent, (sent += CHUNK_BYTES)).toString("base64");
      device.send({ type: "download-chunk", id, data, done: sent >= file.length });
      return true;
    };
    device.send({ type: "download-head", id, status, headers: head });
    return id;
  }

  test("a ticket's file arrives whole, and only as an attachment", async () => {
    const device = await current().device({ original: true });
    for (const size of [0, CHUNK_BYTES * 2 + 5]) {
      const file = randomBytes(size);
      const response = get();
      const head = { "Content-Length": `${size}`, "content-disposition": 'inline; filename="a.html"', "set-cookie": "a=b" };
      await serve(device, 200, head, file);
      const { bytes, headers: seen } = await response;
      assert.ok(bytes.equals(file));
      assert.deepEqual(
        ["content-disposition", "x-content-type-options", "set-cookie"].map((name) => seen[name]),
        ['attachment; filename="a.html"', "nosniff", undefined],
      );
    }
  });

  test("a download that is refused, cut short or abandoned never looks whole", async () => {
    const device = await current().device({ original: true });
    assert.equal((await send(address())).status, 401);
    assert.equal((await get("AB".repeat(32))).status, 400);
    for (const [status, head, seen] of [[410, {}, 410], [200, {}, 502], [200, { "content-length": "104857601" }, 502]]) {
      const response = get();
      await serve(device, status, head);
      assert.equal((await response).status, seen);
    }

    const short = get().then(({ status }) => status, () => "broken");
    await serve(device, 200, { "content-length": "10" }, Buffer.from("five!"));
    assert.notEqual(await short, 200);

    const abandoned = fetch(address(), { headers: headers() });
    const id = await serve(device, 200, { "content-length": `${100 << 20}` }, Buffer.alloc(100 << 20));
    await (await abandoned).body.cancel();
    await device.take((frame) => frame.type === "download-cancel" && frame.id === id);

    await current().device();
    assert.equal((await get()).status, 404);
  });
}
