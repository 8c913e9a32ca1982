import { on, once } from "node:events";
import WebSocket from "ws";
import { until } from "./until.mjs";

/** Plays the person or the browser itself through the debugging port. Each command has a connection of its own, so nothing stays attached. */
export function devtoolsOf({ devtoolsUrl }) {
  const targets = async () => (await fetch(`${devtoolsUrl}/json`)).json();
  const find = (wanted) => until(async () => (await targets()).find(wanted), `a target that fits ${wanted}`);
  const isWorker = ({ type, url }) => type === "service_worker" && url.endsWith("/background.js");

  async function send(wanted, method, params = {}) {
    const socket = new WebSocket((await find(wanted)).webSocketDebuggerUrl);
    await once(socket, "open");
    socket.send(JSON.stringify({ id: 1, method, params }));
    for await (const [data] of on(socket, "message", { close: ["close"] })) {
      const message = JSON.parse(data);
      if (message.id !== 1 && !(method === "Page.crash" && message.method === "Inspector.targetCrashed")) continue;
      socket.close();
      return message;
    }
    throw new Error(`The target closed during ${method}`);
  }

  return {
    send,
    /** Runs an expression in the extension's service worker. */
    async inWorker(expression) {
      const { result } = await send(isWorker, "Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true });
      if (result.exceptionDetails) throw new Error(JSON.stringify(result.exceptionDetails));
      return result.result.value;
    },
    stopWorker: async () => fetch(`${devtoolsUrl}/json/close/${(await find(isWorker)).id}`),
  };
}
