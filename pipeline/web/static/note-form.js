// The form that acknowledges an alert, or adds a note to it.

import { request } from "./api.js";
import { el, setText } from "./dom.js";
import { refreshSite } from "./site.js";

const hasText = (input) => input.value.trim() !== "";

export const hasUnsentNote = (parent) => [...parent.querySelectorAll(".note-form input")].some(hasText);

addEventListener("beforeunload", (event) => hasUnsentNote(document) && event.preventDefault());

/**
 * What is typed stays until the server has it, whatever happens to the alert meanwhile.
 * Once the alert is acknowledged, the field is put away until "Add note" is pressed.
 */
export function noteForm(alert, onSent = () => {}) {
  const input = el("input", { placeholder: "Note", "aria-label": "Note", maxlength: 2000, oninput: show, onblur: show });
  const [button, error] = [el("button"), el("span", { class: "failure", role: "alert" })];
  const discard = el("button", { type: "button", onclick: () => clear(input.value) }, "Discard");
  const element = el("form", { class: "note-form", onsubmit }, input, button, discard, error);
  let isSending = false;

  function show() {
    const isNew = alert.event === "raised";
    setText(button, !isNew ? "Add note" : alert.fault === "moved" ? "Accept the new view" : "Acknowledge");
    input.hidden = !isNew && !hasText(input) && document.activeElement !== input;
    discard.hidden = alert.open || !hasText(input);
  }

  /** Anything that was typed while `text` was on its way is kept. */
  function clear(text) {
    if (input.value.startsWith(text)) input.value = input.value.slice(text.length).trimStart();
    if (!hasText(input)) input.blur();
    error.textContent = "";
    show();
  }

  /** Sends the note to `url`. If that fails, it says why and keeps the note. */
  async function send(url) {
    if (isSending) return;
    const note = input.value;
    isSending = true;
    try {
      await request(url, "POST", { note: note.trim() });
      clear(note);
      refreshSite();
      onSent();
    } catch (failure) {
      error.textContent = `Not sent. ${failure.message}`;
    }
    isSending = false;
  }

  function onsubmit(event) {
    event.preventDefault();
    if (alert.event === "raised") send(`/api/alerts/${alert.id}/acknowledge`);
    else if (hasText(input)) send(`/api/alerts/${alert.id}/notes`);
    else {
      input.hidden = false;
      input.focus();
    }
  }

  function update(newest) {
    alert = newest;
    show();
  }
  return { element, update, send };
}
