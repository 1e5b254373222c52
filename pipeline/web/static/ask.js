// A question whose answers say what they will do.

import { el } from "./dom.js";

/** Resolves to the key of the answer that is chosen, or to "" for `decline` or Escape. */
export function ask(question, points, answers, decline = "Cancel") {
  const dialog = el("dialog", { class: "ask", "aria-label": question },
    el("h2", {}, question),
    points.length > 0 && el("ul", {}, points.map((point) => el("li", {}, point))),
    el("div", { class: "controls" }, Object.entries({ "": decline, ...answers }).map(([key, text]) =>
      el("button", { onclick: () => dialog.close(key) }, text))));
  document.querySelector("main").append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue);
  }));
}
