// A still that can be pointed at, by mouse, finger or keyboard.

import { pointerAt, svg } from "./dom.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** `point` moved by an arrow key and kept inside `size`, or null for any other key. */
export function nudged(event, point, size) {
  if (!ARROWS[event.key]) return null;
  event.preventDefault();
  const step = (event.shiftKey ? 20 : 2) * Math.max(1, size[0] / 1280);
  return point.map((value, axis) => Math.min(size[axis], Math.max(0, value + step * ARROWS[event.key][axis])));
}

/** `onPoint` gets pixels. The arrow keys move a cross, and Enter or Space points with it. */
export function pointable(url, size, onPoint) {
  const layer = svg("g");
  const cross = svg("path", { class: "cross" });
  let at = size.map((side) => side / 2);
  const moveCross = () => cross.setAttribute("d", `M${at[0]},0V${size[1]}M0,${at[1]}H${size[0]}`);
  const element = svg("svg", {
    class: "canvas", viewBox: `0 0 ${size.join(" ")}`, tabindex: 0, role: "application",
    "aria-label": "Camera still. The arrow keys move the cross, and Enter points.",
    onclick: (event) => event.target.closest(".handle") || onPoint(pointerAt(event, element)),
    onkeydown(event) {
      if (event.target !== element) return;
      at = nudged(event, at, size) ?? at;
      moveCross();
      if (["Enter", " "].includes(event.key)) {
        event.preventDefault();
        onPoint([...at]);
      }
    },
  }, svg("image", { href: url, width: size[0], height: size[1] }), layer, cross);
  moveCross();
  /** Picture pixels to one screen pixel. */
  const unit = () => 1 / (element.getScreenCTM()?.a || 1);
  return { element, layer, unit };
}
