// Undo and redo, for any state that JSON can hold.

import { el } from "./dom.js";

/** `read` gives the state, and `restore` puts one back. Call `note` after each change. */
export function undoHistory(read, restore) {
  let states, at, lastRun;
  const step = (by) => () => {
    if (states[at + by] === undefined) return;
    [at, lastRun] = [at + by, null];
    restore(JSON.parse(states[at]));
    enable();
  };
  const undoButton = el("button", { onclick: step(-1), title: "Ctrl+Z" }, "Undo");
  const redoButton = el("button", { onclick: step(1), title: "Ctrl+Shift+Z" }, "Redo");

  function enable() {
    [undoButton.disabled, redoButton.disabled] = [at === 0, at === states.length - 1];
  }

  function reset() {
    [states, at, lastRun] = [[JSON.stringify(read())], 0, null];
    enable();
  }

  /** Changes in a row with the same `run`, such as the letters of a name, are undone together. */
  function note(run = null) {
    const state = JSON.stringify(read());
    if (state === states[at]) return;
    if (run === null || run !== lastRun) at += 1;
    [states, lastRun] = [[...states.slice(0, at), state], run];
    enable();
  }

  function onKey(event) {
    if (!undoButton.isConnected) return removeEventListener("keydown", onKey);
    const key = event.key?.toLowerCase();
    const isTyping = event.target.matches("input:is([type=text], [type=number], :not([type])), dialog *");
    if (!(event.ctrlKey || event.metaKey) || !["y", "z"].includes(key) || isTyping) return;
    event.preventDefault();
    step(key === "y" || event.shiftKey ? 1 : -1)();
  }

  addEventListener("keydown", onKey);
  reset();
  return { buttons: [undoButton, redoButton], note, reset };
}
