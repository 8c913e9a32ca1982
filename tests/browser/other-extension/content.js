// Shows a frame of its own when a password field gets the focus, as password managers do.
addEventListener("focusin", ({ target }) => {
  if (target.type !== "password" || document.querySelector("#menu")) return;
  const frame = Object.assign(document.createElement("iframe"), { id: "menu", src: chrome.runtime.getURL("menu.html") });
  frame.addEventListener("load", () => document.body.append("The menu is up"));
  document.body.append(frame);
});
