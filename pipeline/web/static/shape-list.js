// The set-up page's shapes as a list, with their names and settings.

import { el } from "./dom.js";
import { KINDS, titleOf } from "./shapes.js";

/** `onEdit` gets the field that was typed in, and `onFocus` the shape to highlight or null. */
export function shapeList({ onEdit, onDelete, onFocus }) {
  const element = el("div", { class: "shapes" });
  const remarks = new Map();

  function field(label, holder, key, type = "number") {
    function oninput({ target }) {
      const typed = { number: target.value && Number(target.value), checkbox: target.checked || "" }[type];
      if (typed === "") delete holder[key];
      else holder[key] = typed ?? target.value.trim();
      onEdit(target);
    }
    const state = type === "checkbox" ? { checked: Boolean(holder[key]) } : { value: holder[key] };
    const input = el("input", { type, oninput, step: type === "number" && "any", ...state });
    return el("label", { class: type }, type === "checkbox" ? [input, label] : [label, input]);
  }

  function row(shape, shapes) {
    const { kind, rest } = shape;
    const [focus, blur] = [() => onFocus(shape), () => onFocus(null)];
    remarks.set(shape, el("p", { class: "error" }));
    return el("div", {
      class: `shape ${kind}`, role: "group", "aria-label": titleOf(shape, shapes),
      onpointerenter: focus, onfocusin: focus, onpointerleave: blur, onfocusout: blur,
    },
    shape.name === undefined ? el("b", {}, titleOf(shape, shapes)) : field(`${KINDS[kind].label} name`, shape, "name", "text"),
    el("button", { onclick: () => onDelete(shape) }, "Delete"),
    kind === "zone" && el("div", {},
      field("Area m²", rest, "area_m2"), field("Capacity", rest, "capacity"),
      field("Safety alerts", rest, "safety", "checkbox"), field("Speed and flow", rest, "flow", "checkbox"),
      field("Waits", rest, "dwell", "checkbox")),
    kind === "mark" && el("div", {}, field("x m", rest, "x"), field("y m", rest, "y")),
    remarks.get(shape));
  }

  function show({ shapes, camera }) {
    remarks.clear();
    const rows = Object.keys(KINDS).flatMap((kind) => shapes.filter((s) => s.kind === kind).map((s) => row(s, shapes)));
    element.replaceChildren(...(rows.length ? rows : [el("p", { class: "muted" }, "Nothing is drawn yet.")]));
    if (shapes.some(({ kind }) => kind === "mark")) element.append(field("Camera height m", camera, "camera_height_m"));
  }

  /** `remark` gives the text to show under a shape, if any. */
  function annotate(remark) {
    for (const [shape, line] of remarks) {
      line.textContent = remark(shape) ?? "";
      line.parentElement.ariaLabel = shape.name ?? line.parentElement.ariaLabel;
    }
  }
  return { element, show, annotate };
}
