import { once } from "node:events";
import { createServer } from "node:http";
import { WebSocketServer } from "ws";
import { until } from "../support/until.mjs";

/**
 * A WebSocket server that records every frame. `http(request)` gives `[status, body]`, `refuse(request)` a status for
 * an upgrade that it turns down, and `greet(peer)` runs on each new socket.
 */
export async function startMock({ http = () => [404, "<h1>Not found</h1>"], refuse = () => undefined, greet } = {}) {
  const peers = [];
  const requests = [];
  const sockets = new WebSocketServer({ noServer: true });
  const server = createServer((request, response) => {
    requests.push({ url: request.url, headers: request.headers });
    const [status, body] = http(request);
    response.writeHead(status).end(typeof body === "string" ? body : JSON.stringify(body));
  });
  server.on("upgrade", (request, stream, head) => {
    requests.push({ url: request.url, headers: request.headers });
    stream.on("error", () => {});
    const status = refuse(request);
    if (status) return stream.end(`HTTP/1.1 ${status} Refused\r\ncontent-length: 0\r\n\r\n`);
    sockets.handleUpgrade(request, stream, head, (socket) => {
      const frames = [];
      const send = (frame) => socket.send(JSON.stringify(frame));
      const peer = { socket, frames, send, closeCode: undefined };
      /** Sends an envelope or a query, and waits for the frame that bears its id. */
      peer.ask = (frame) => {
        const from = frames.length;
        send(frame);
        return until(() => frames.slice(from).find(({ id }) => id === frame.id), `an answer to ${frame.id}`);
      };
      socket.on("message", (text) => frames.push(JSON.parse(text)));
      socket.on("close", (code) => (peer.closeCode = code));
      socket.on("error", () => {});
      peers.push(peer);
      greet?.(peer);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  function stop() {
    for (const { socket } of peers) socket.terminate();
    server.close();
    server.closeAllConnections();
  }

  return { address: `127.0.0.1:${server.address().port}`, peers, requests, stop };
}
