// Asking an operator whether a camera's changed picture is its proper view.

import { el } from "./dom.js";
import { livePicture, pictureFeed } from "./pictures.js";

/** Shows the picture. Unlike `confirm`, it lets the wall and its alarm go on meanwhile. */
export function askToAcceptView(camera, onAccept) {
  const onclose = () => {
    dialog.remove();
    if (dialog.returnValue === "yes") onAccept();
  };
  const dialog = el("dialog", { onclose, "aria-label": "Accept the new view" });
  const picture = livePicture(camera, pictureFeed(dialog));
  dialog.append(el("h2", {}, `Does ${camera} show all that it should?`), picture.element,
    el("p", {}, "If you accept this view, its count is trusted again, and its crowd alerts can clear."),
    el("form", { method: "dialog", class: "controls" },
      el("button", { value: "yes", class: "primary" }, "Yes, accept it"), el("button", { autofocus: true }, "Cancel")));
  document.body.append(dialog);
  dialog.showModal();
}
