// A TCP proxy on loopback between the browser and a relay, whose open connections a test can stall or cut.
import { once } from "node:events";
import { connect, createServer } from "node:net";

/** One direction of one connection. While it is stalled, nothing passes: not even the end. */
class Lane {
  #held;
  #marker;

  constructor(from, to) {
    this.to = to;
    from.on("error", () => {}).on("close", () => this.#pass(null));
    from.on("data", (bytes) => {
      // Without compression, a test can find a frame by its text.
      const text = bytes.toString("latin1").replace(/^sec-websocket-extensions:.*\r\n/im, "");
      const at = this.#marker && !this.#held ? text.indexOf(this.#marker) : -1;
      if (at >= 0) {
        this.#pass(text.slice(0, at));
        this.#held = [];
      }
      this.#pass(text.slice(Math.max(at, 0)));
    });
  }

  #pass(text) {
    if (this.#held) this.#held.push(text);
    else if (text === null) this.to.end();
    else this.to.write(text, "latin1");
  }

  /** At once, or from the first `marker` on. */
  stall(marker) {
    if (marker) this.#marker = marker;
    else this.#held ??= [];
  }

  release() {
    const held = this.#held ?? [];
    this.#held = this.#marker = undefined;
    for (const text of held) this.#pass(text);
  }
}

/** Listens on 127.0.0.1. Faults touch only the connections that are open, so a redial gets through. */
export async function startProxy(port, target) {
  const open = new Set();
  let tunnels = 0;
  const server = createServer({ noDelay: true }, (browser) => {
    const relay = connect({ ...target, noDelay: true });
    const connection = { browser, relay, up: new Lane(browser, relay), down: new Lane(relay, browser) };
    relay.once("data", (bytes) => (tunnels += bytes.includes("HTTP/1.1 101") ? 1 : 0));
    open.add(connection);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");

  function cut() {
    for (const { browser, relay } of open) for (const socket of [browser, relay]) socket.destroy();
    open.clear();
  }

  return {
    port: server.address().port,
    /** How many WebSockets have opened so far. */
    tunnels: () => tunnels,
    stallUp: () => open.forEach(({ up }) => up.stall()),
    stallDown: (marker) => open.forEach(({ down }) => down.stall(marker)),
    release: () => open.forEach(({ up, down }) => [up, down].forEach((lane) => lane.release())),
    cut,
    stop() {
      server.close();
      cut();
    },
  };
}
