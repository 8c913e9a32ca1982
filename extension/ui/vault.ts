// The owner's Vault page.
import { find, messageOf, saveFile, setText } from "./dom";
import { api } from "./messages";
import { showShell } from "./shell";
import { counted, describeImport, readText } from "./vault/files";
import { loginList } from "./vault/list";
import { askVault, type Place, type Row } from "./vault/messages";

type Outcome = string | Node[];

const FIRST_CONTROL = { new: "#create input", locked: "#unlock input", unlocked: "#add" };
const minutes = find<HTMLSelectElement>("#minutes");
const overLinks = find<HTMLInputElement>("#over-links");
const importFile = find<HTMLInputElement>("#import-file");
const showLogins = loginList({ Edit: (row) => void run(() => edit(row)), Delete: confirmDeletion });

let stage: keyof typeof FIRST_CONTROL | undefined;
let locksAt = 0;
let refreshes = 0;
/** The login that the open dialog is about. */
let chosen: Place | null = null;

const dialog = (id: string) => find<HTMLDialogElement>(`dialog#${id}`);
const field = (id: string, name: string) => find<HTMLInputElement>(`#${id} [name=${name}]`);

async function refresh(): Promise<void> {
  const turn = ++refreshes;
  const state = await askVault("state", {}).catch((error: unknown) => setText(find("#fault"), messageOf(error)));
  if (!state || turn !== refreshes) return;
  locksAt = state.locksAt;
  minutes.value = String(state.settings.autoLockMinutes);
  overLinks.checked = state.settings.secretsOverLinks;
  showLogins(state.entries ?? []);
  showCountdown();
  const next = state.entries ? "unlocked" : state.initialized ? "locked" : "new";
  if (next === stage) return;
  stage = next;
  for (const part of document.querySelectorAll<HTMLElement>("[data-when]")) part.hidden = !part.dataset.when?.split(" ").includes(next);
  if (next !== "unlocked") for (const open of document.querySelectorAll("dialog")) open.close();
  if (next === "locked") tell("");
  find(FIRST_CONTROL[next]).focus();
}

function showCountdown(): void {
  setText(find("#countdown"), `Locks in ${Math.max(1, Math.round((locksAt - Date.now()) / 60_000))} min`);
}

function tell(outcome: Outcome, fault = ""): void {
  find("#outcome").replaceChildren(...(Array.isArray(outcome) ? outcome : outcome ? [outcome] : []));
  setText(find("#fault"), fault);
  if (outcome || fault) find(fault ? "#fault" : "#outcome").scrollIntoView({ block: "nearest" });
}

/** Does what a control outside any form asks for, and says how it went. */
async function run(work: () => Promise<Outcome>): Promise<void> {
  const [outcome, fault] = await work().then(
    (done) => [done, ""] as const,
    (error: unknown) => ["", messageOf(error)] as const,
  );
  await refresh();
  if (outcome || fault) tell(outcome, fault);
}

/** A failure stays in the form, with what was typed. */
function onSubmit(id: string, work: (value: (name: string) => string) => Promise<Outcome>): void {
  const form = find<HTMLFormElement>(`form#${id}, #${id} form`);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    setText(find(".problem", form), "");
    try {
      const outcome = await work((name) => field(id, name).value);
      form.reset();
      form.closest("dialog")?.close();
      await refresh();
      tell(outcome);
    } catch (error) {
      setText(find(".problem", form), messageOf(error));
      if (id === "unlock") field(id, "master").select();
    } finally {
      form.ariaBusy = "false";
    }
  });
}

function newMaster(value: (name: string) => string): string {
  if (value("master") !== value("repeat")) throw new Error("The two passwords differ.");
  return value("master");
}

function reveal(isShown: boolean): void {
  for (const name of ["password", "totp"]) field("edit", name).type = isShown ? "text" : "password";
}

function open(id: string): void {
  find<HTMLFormElement>("form", dialog(id)).reset();
  setText(find(".problem", dialog(id)), "");
  tell("");
  dialog(id).showModal();
}

async function edit(row: Row | null): Promise<Outcome> {
  chosen = row && { origin: row.origin, name: row.name };
  const entry = chosen && (await askVault("read", { at: chosen }));
  setText(find("#edit-title"), row ? "Edit login" : "Add login");
  reveal(false);
  open("edit");
  if (!row || !entry) return "";
  for (const name of ["name", "username", "password", "totp"] as const) field("edit", name).value = entry[name];
  // An agent may have stored an address of another site, which saving must not make the login's own.
  field("edit", "url").value = entry.url.startsWith(`${row.origin}/`) ? entry.url : row.origin;
  return "";
}

function confirmDeletion({ origin, name }: Row): void {
  chosen = { origin, name };
  setText(find("#doomed"), `“${name}” at ${origin} will be gone for good.`);
  open("delete");
}

onSubmit("create", async (value) => {
  await askVault("create", { master: newMaster(value) });
  return "Your vault is ready.";
});
onSubmit("unlock", async (value) => {
  await askVault("unlock", { master: value("master") });
  return "";
});
onSubmit("edit", async (value) => {
  const entry = { url: value("url"), name: value("name"), username: value("username"), password: value("password"), totp: value("totp") };
  await askVault("save", { at: chosen, entry });
  return "The login is saved.";
});
onSubmit("delete", async () => {
  if (chosen) await askVault("delete", { at: chosen });
  return "The login is deleted.";
});
onSubmit("rekey", async (value) => {
  await askVault("changeMaster", { current: value("current"), master: newMaster(value) });
  return "The master password is changed. Earlier backups keep the old one.";
});
onSubmit("restore", async (value) => {
  const file = field("restore", "file").files?.[0];
  if (!file) throw new Error("Choose a backup file.");
  const { added, present } = await askVault("restore", { text: await readText(file), master: value("master") });
  return `Restored ${counted(added, "login")}.${present > 0 ? ` The vault had ${present} more already.` : ""}`;
});
onSubmit("erase", async (value) => {
  if (value("word").trim().toLowerCase() !== "erase") throw new Error("Type the word “erase”.");
  await askVault("erase", {});
  return "The vault is erased.";
});

function on(selector: string, event: string, work: () => Promise<Outcome>): void {
  find(selector).addEventListener(event, () => void run(work));
}

async function saveSettings(): Promise<Outcome> {
  // An answer that is on its way would put the old settings back.
  refreshes++;
  await askVault("configure", { settings: { autoLockMinutes: Number(minutes.value), secretsOverLinks: overLinks.checked } });
  return "";
}

on("#minutes", "change", saveSettings);
on("#over-links", "change", saveSettings);
on("#add", "click", () => edit(null));
on("#lock", "click", () => askVault("lock", {}).then(() => ""));
on("#backup", "click", async () => {
  const name = `browser-mcp-vault-${new Date().toISOString().slice(0, 10)}.json`;
  saveFile(name, "application/json", JSON.stringify(await askVault("backup", {}), null, 2));
  return `The backup is being saved as ${name}.`;
});
on("#import-file", "change", async () => {
  const file = importFile.files?.[0];
  if (!file) return "";
  tell("Importing…");
  const text = await readText(file).finally(() => (importFile.value = ""));
  return describeImport(await askVault("import", { text }));
});
find("#import").addEventListener("click", () => importFile.click());
find("#reveal").addEventListener("change", () => reveal(find<HTMLInputElement>("#reveal").checked));

for (const button of document.querySelectorAll<HTMLElement>("[data-opens]")) button.addEventListener("click", () => open(button.dataset.opens ?? ""));
for (const box of document.querySelectorAll("dialog")) {
  find("[data-closes]", box).addEventListener("click", () => box.close());
  // No secret stays behind in a closed dialog. The event comes late, when it may be open again.
  box.addEventListener("close", () => box.open || find<HTMLFormElement>("form", box).reset());
}

// Agents, the auto-lock and other tabs change the vault too.
api.storage.onChanged.addListener((changes) => {
  if (["vault", "vaultKey", "vaultSettings"].some((key) => key in changes)) void refresh();
});
setInterval(() => (stage === "unlocked" && Date.now() >= locksAt ? void refresh() : showCountdown()), 5000);

showShell();
void refresh();
