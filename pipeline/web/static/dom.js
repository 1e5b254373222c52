// Building elements. Children are appended as nodes or as text, so a name is never read as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(2).filter((child) => child != null && child !== false));
  return element;
}

export const el = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Keeps one element for each key, in order. Those that stay keep their focus and typed text. */
export function keyedList(parent, create) {
  const made = new Map();
  return (entries) => {
    const keys = new Set(entries.map(([key]) => key));
    for (const [key, item] of made) {
      if (!keys.has(key)) {
        item.element.remove();
        made.delete(key);
      }
    }
    const focused = document.activeElement;
    entries.forEach(([key, value], index) => {
      if (!made.has(key)) made.set(key, create(value));
      const item = made.get(key);
      if (parent.children[index] !== item.element) {
        parent.insertBefore(item.element, parent.children[index] ?? null);
      }
      item.update?.(value);
    });
    if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  };
}

/** Where a pointer event is, in the coordinates of an SVG element. */
export function pointerAt(event, drawing) {
  const point = new DOMPoint(event.clientX, event.clientY);
  const { x, y } = point.matrixTransform(drawing.getScreenCTM().inverse());
  const { width, height } = drawing.viewBox.baseVal;
  return [Math.min(Math.max(x, 0), width), Math.min(Math.max(y, 0), height)];
}

export const fixed = (value, digits = 1) => (value == null ? "–" : value.toFixed(digits));

export const table = (headings, body) =>
  el("div", { class: "scroll" },
    el("table", {}, el("thead", {}, el("tr", {}, headings.map((text) => el("th", {}, text)))), body));

/** Leaves an element alone if it says this already, which saves the browser from drawing it again. */
export function setText(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

export function setClass(element, names) {
  if (element.className !== names) element.className = names;
}

export const options = (pairs) => pairs.map(([value, text]) => el("option", { value }, text));

/** Gives a select these pairs of value and text, and keeps its choice if that is among them. */
export function setOptions(select, pairs) {
  if (JSON.stringify([...select.options].map((each) => [each.value, each.textContent])) === JSON.stringify(pairs)) return;
  const chosen = select.value;
  select.replaceChildren(...options(pairs));
  if (pairs.some(([value]) => value === chosen)) select.value = chosen;
  else select.dispatchEvent(new Event("change"));
}
