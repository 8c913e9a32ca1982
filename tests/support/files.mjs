import { createHash } from "node:crypto";

export const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** A request to the gateway's file API, as the device's owner. */
export function gatewayFiles(stack, path, options) {
  const authorization = `Basic ${btoa(`${stack.gateway.split("/").at(-1)}:${stack.token}`)}`;
  return fetch(new URL(`/api/files${path}`, stack.gateway), { ...options, headers: { authorization, ...options?.headers } });
}

/** A file's bytes, straight from its store. The gateway's ids are the longer ones. */
export async function storedBytes(stack, id) {
  const response = await (id.length === 32 ? gatewayFiles(stack, `/${id}`) : fetch(new URL(`/files/${id}`, stack.local)));
  if (!response.ok) throw new Error(`GET /files/${id} gave ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}

/** Puts a file in the local server's store, and gives its id. */
export async function storeFile(stack, name, type, bytes) {
  const body = new FormData();
  body.set("file", new File([bytes], name, { type }));
  return (await (await fetch(new URL("/files/upload", stack.local), { method: "POST", body })).json()).file.id;
}

/** The headers of a download. */
export const attachment = (name, type = "application/octet-stream") => ({
  "content-type": type,
  "content-disposition": `attachment; filename*=UTF-8''${encodeURIComponent(name)}`,
});
