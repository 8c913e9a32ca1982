// The file pages' buttons. It is served as written, so its types are in comments; tsc checks them strictly.

const PART_BYTES = 16 << 20;
const status = /** @type {HTMLElement} */ (document.querySelector("#status"));

/** @type {(text: string, isProblem?: boolean) => void} */
function say(text, isProblem = false) {
  Object.assign(status, { textContent: text, className: isProblem ? "problem" : "muted" });
  status.scrollIntoView({ block: "nearest" });
}

/** @type {(method: string, path: string, options?: RequestInit) => Promise<Response>} */
async function api(method, path, options) {
  // Under the page's own referrer policy, a browser may send `Origin: null`.
  const response = await fetch(`${location.origin}/api/files/${path}`, { method, referrerPolicy: "same-origin", ...options });
  if (response.ok) return response;
  if (response.status === 401) throw new Error(options?.credentials ? "That key is wrong." : "Reload the page and log in again.");
  /** @type {{error?: string}} */
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `The gateway answered ${response.status}.`);
}

/** @type {(key: string) => Record<string, string>} */
function keyHeader(key) {
  if (/[^ -~]/.test(key)) throw new Error("A key has only ASCII characters.");
  return key ? { "x-file-key": key } : {};
}

/** @type {(file: File, days: string, key: string) => Promise<void>} */
async function upload(file, days, key) {
  const query = new URLSearchParams({ name: file.name, size: String(file.size), expiry_days: days });
  const opened = await api("POST", `uploads?${query}`, { headers: { "content-type": file.type, ...keyHeader(key) } });
  /** @type {{file: {id: string}}} */
  const { file: { id } } = await opened.json();
  try {
    for (let start = 0; start < file.size; start += PART_BYTES) {
      say(`Uploading: ${Math.floor((100 * start) / file.size)}%`);
      await api("PUT", `${id}/parts/${start / PART_BYTES + 1}`, { body: file.slice(start, start + PART_BYTES) });
    }
    await api("POST", `${id}/complete`);
  } catch (error) {
    await api("DELETE", id).catch(() => {});
    throw error;
  }
}

/** @type {(id: string, key: string) => Promise<void>} */
async function unlock(id, key) {
  say("Downloading…");
  // With credentials, a wrong key would bring up the browser's login box.
  const response = await api("GET", id, { headers: keyHeader(key), credentials: "omit" });
  const name = decodeURIComponent(response.headers.get("content-disposition")?.split("UTF-8''")[1] ?? id);
  // A blob's URL has this origin, so it must not keep a type such as HTML.
  const blob = new Blob([await response.blob()], { type: "application/octet-stream" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name }).click();
  say(`${name} has gone to your downloads.`);
}

/** @type {(action: string, id: string, fields: FormData) => Promise<void>} */
async function act(action, id, fields) {
  const [key, file] = [String(fields.get("key")).trim(), fields.get("file")];
  if (action === "unlock") return unlock(id, key);
  if (file instanceof File) await upload(file, String(fields.get("days")), key);
  else if (action === "delete") await api("DELETE", id);
  else await api("PUT", `${id}/key`, { body: JSON.stringify({ key: action === "open" ? null : key }) });
  location.reload();
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const { target: form, submitter: button } = event;
  if (!(form instanceof HTMLFormElement && button instanceof HTMLButtonElement)) return;
  button.disabled = true;
  void act(button.value, form.dataset["id"] ?? "", new FormData(form))
    .catch((/** @type {unknown} */ error) => say(error instanceof Error ? error.message : String(error), true))
    .finally(() => (button.disabled = false));
});

const linkedKey = new URLSearchParams(location.search).get("key") ?? new URLSearchParams(location.hash.slice(1)).get("key");
if (linkedKey) {
  history.replaceState(null, "", location.pathname);
  const field = document.querySelector("#unlock input");
  if (field instanceof HTMLInputElement) field.value = linkedKey;
}
