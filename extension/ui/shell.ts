// The header that the owner's pages share. A page links owner.css, keeps its content in <main>, and calls showShell().
import { make } from "./dom";

export const PAGES = { Policy: "policy.html", Vault: "vault.html", Activity: "activity.html", Phone: "phone.html" };

/** A page that asks one question leaves the navigation out. */
export function showShell({ navigation = true } = {}): void {
  const logo = make("img", { src: "icons/green-48.png", width: "24", height: "24", alt: "" });
  const header = make("header", { class: "shell" }, make("span", { class: "brand" }, logo, "Browser MCP"));
  const links = Object.entries(PAGES).map(([name, href]) =>
    make("a", location.pathname === `/${href}` ? { href, "aria-current": "page" } : { href }, name),
  );
  if (navigation) header.append(make("nav", { "aria-label": "Pages" }, ...links));
  document.body.prepend(header);
}
