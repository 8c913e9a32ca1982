// The self-hosted gateway's only way out. It fetches the metadata documents that strangers name, so it must not reach
// this machine or its network, wherever a name resolves to.
import { lookup } from "node:dns";
import { once } from "node:events";
import { get } from "node:https";
import { BlockList, isIP } from "node:net";

const TIMEOUT_MS = 10_000;
/** Above the Worker's own limit, which gives the error. */
const MAX_BYTES = 64 << 10;

function blockList(family, ranges) {
  const list = new BlockList();
  for (const [network, bits] of ranges.map((range) => range.split("/"))) list.addSubnet(network, Number(bits), family);
  return list;
}

const specialV4 = blockList("ipv4", [
  "0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24",
  "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",
]);
const globalV6 = blockList("ipv6", ["2000::/3"]);
/** Teredo and 6to4, which wrap an IPv4 address, and documentation. */
const specialV6 = blockList("ipv6", ["2001::/23", "2002::/16", "2001:db8::/32", "3fff::/20"]);

export function isPublicAddress(address) {
  if (isIP(address) === 4) return !specialV4.check(address, "ipv4");
  return isIP(address) === 6 && globalV6.check(address, "ipv6") && !specialV6.check(address, "ipv6");
}

/** The socket connects to the very addresses that were checked, so a name cannot change its answer in between. */
function publicLookup(name, options, done) {
  lookup(name, { ...options, all: true }, (error, found) => {
    if (error) done(error);
    else if (!found.every(({ address }) => isPublicAddress(address))) done(new Error(`${name} is not a public host`));
    else if (options.all) done(null, found);
    else done(null, found[0].address, found[0].family);
  });
}

/** A GET that follows no redirect. Any failure is a 502 with its cause. */
export async function fetchPublic(request) {
  try {
    const url = new URL(request.url);
    if (isIP(url.hostname.replace(/^\[|\]$/g, ""))) throw new Error(`${url.hostname} is not a public host name`);
    const headers = { accept: "application/json", "user-agent": "browser-mcp-gateway" };
    const outgoing = get(url, { headers, agent: false, lookup: publicLookup, signal: AbortSignal.timeout(TIMEOUT_MS) });
    // A later error also ends the body, where it is handled.
    const [response] = await once(outgoing.on("error", () => {}), "response");
    let body = Buffer.alloc(0);
    for await (const chunk of response) {
      body = Buffer.concat([body, chunk]);
      if (body.length > MAX_BYTES) break;
    }
    return new Response(body, { status: response.statusCode });
  } catch (error) {
    return new Response(error.message, { status: 502 });
  }
}
