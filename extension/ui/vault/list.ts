// The table of logins.
import { find, make, setText } from "../dom";
import { counted } from "./files";
import type { Row } from "./messages";

/** Thousands of rows would make the page slow, and nobody reads them. */
const MOST_SHOWN = 200;

type Act = (row: Row) => void;

/** Gives the function that shows a list. */
export function loginList(actions: Record<"Edit" | "Delete", Act>): (rows: Row[]) => void {
  const [search, body] = [find<HTMLInputElement>("#search"), find("#logins tbody")];
  let rows: Row[] = [];

  function draw(row: Row): HTMLElement {
    const buttons = Object.entries(actions).map(([verb, act]) => {
      const button = make("button", { type: "button", class: "small", "aria-label": `${verb} ${row.name} at ${row.origin}` }, verb);
      button.addEventListener("click", () => act(row));
      return button;
    });
    const code = row.hasCode ? [" ", make("span", { class: "badge", title: "Has one-time codes" }, "2FA")] : [];
    return make(
      "tr",
      {},
      make("td", {}, row.origin.replace("https://", "")),
      make("td", { "data-label": "Name" }, row.name, ...code),
      make("td", { "data-label": "Username" }, row.username || "—"),
      make("td", {}, make("div", { class: "actions" }, ...buttons)),
    );
  }

  function show(): void {
    const wanted = search.value.trim().toLowerCase();
    const found = rows.filter(({ origin, name, username }) => `${origin} ${name} ${username}`.toLowerCase().includes(wanted));
    const focused = body.contains(document.activeElement) ? document.activeElement?.ariaLabel : undefined;
    body.replaceChildren(...found.slice(0, MOST_SHOWN).map(draw));
    if (focused) ([...body.querySelectorAll("button")].find((button) => button.ariaLabel === focused) ?? find("#add")).focus();
    search.hidden = rows.length === 0;
    find("#logins table").hidden = found.length === 0;
    setText(find("#count"), rows.length.toLocaleString("en"));
    const more = found.length > MOST_SHOWN ? `Search to find the other ${counted(found.length - MOST_SHOWN, "login")}.` : "";
    const none = rows.length > 0 ? "No login matches." : "No logins yet. Add one, or import a CSV export of Chrome, Firefox, Safari, Bitwarden or 1Password.";
    setText(find("#rest"), found.length > 0 ? more : none);
  }

  search.addEventListener("input", show);
  let drawn: string | undefined;
  return (next) => {
    // Drawing the same again could take a button from under a click.
    if (drawn === JSON.stringify(next)) return;
    [rows, drawn] = [next, JSON.stringify(next)];
    show();
  };
}
