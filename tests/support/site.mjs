import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

/** A web site on loopback whose pages a test writes, and which records what the browser asked of it. */
export async function startSite() {
  const routes = new Map();
  const requests = [];
  let pages = 0;

  const server = createServer(async (request, response) => {
    try {
      const { pathname: path, searchParams: query } = new URL(request.url, "http://site");
      const bytes = await buffer(request);
      const { method, url, headers } = request;
      const seen = { method, url, path, query, headers, bytes, body: bytes.toString() };
      requests.push(seen);
      const handler = routes.get(path);
      if (handler) await handler(Object.assign(request, { path, query, bytes, body: seen.body }), response);
      else response.writeHead(404, { "content-type": "text/plain" }).end("Not found");
    } catch (error) {
      if (!request.readableAborted) console.error(`The test site failed on ${request.url}:`, error);
      response.destroy();
    }
  });
  // A browser that reuses a connection just as the server drops it sends its request twice.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;

  /** `handler(request, response)` is Node's; the body is already read into `request.body` and `request.bytes`. */
  function route(path, handler) {
    routes.set(path, handler);
    return origin + path;
  }

  async function stop() {
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await closed;
  }

  return {
    origin,
    /** Each is `{method, url, path, query, headers, body, bytes}`. */
    requests,
    route,
    /** Serves `html` at a new URL, and returns that. */
    page(html, { headers = {}, status = 200 } = {}) {
      return route(`/page/${++pages}`, (_, response) => {
        response.setHeader("content-type", "text/html; charset=utf-8");
        response.writeHead(status, headers).end(html);
      });
    },
    /** The same resource on what the browser takes for another site. */
    crossSite: (url) => url.replace("//127.0.0.1:", "//localhost:"),
    stop,
  };
}
