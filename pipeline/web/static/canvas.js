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

/** How near a point a click must be to mean it, in screen pixels. A finger needs more room. */
export const reachPx = () => (matchMedia("(pointer: coarse)").matches ? 12 : 8);

/**
 * `onPoint` gets pixels. The arrow keys move a cross, and Enter or Space points with it.
 * `redraw` is called whenever the picture or its size on the screen changes.
 */
export function pointable(onPoint, redraw) {
  const [image, layer, cross] = [svg("image"), svg("g"), svg("path", { class: "cross" })];
  let [at, pressed] = [null, null];
  const moveCross = () => cross.setAttribute("d", `M${at[0]},0V${canvas.size[1]}M0,${at[1]}H${canvas.size[0]}`);
  const element = svg("svg", {
    class: "canvas", tabindex: 0, role: "application",
    "aria-label": "Camera still. The arrow keys move the cross, and Enter points.",
    // A handle that was pressed may be gone by the time of the click, which then lands here.
    onpointerdown: (event) => (pressed = event.target),
    onclick: (event) => pressed?.matches(".handle") || onPoint(pointerAt(event, element)),
    onkeydown(event) {
      if (event.target !== element) return;
      at = nudged(event, at, canvas.size) ?? at;
      moveCross();
      if (["Enter", " "].includes(event.key)) {
        event.preventDefault();
        onPoint([...at]);
      }
    },
  }, image, layer, cross);

  function resize(size) {
    [canvas.size, at] = [size, size.map((side) => side / 2)];
    element.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
    element.style.setProperty("--shape", size[0] / size[1]);
    image.setAttribute("width", size[0]);
    image.setAttribute("height", size[1]);
    moveCross();
  }

  /** Shows a JPEG blob, or no picture for null. */
  async function show(blob) {
    const bitmap = blob && await createImageBitmap(blob);
    if (bitmap) resize([bitmap.width, bitmap.height]);
    URL.revokeObjectURL(image.getAttribute("href") ?? "");
    if (blob) image.setAttribute("href", URL.createObjectURL(blob));
    else image.removeAttribute("href");
    canvas.hasPicture = Boolean(blob);
    element.classList.toggle("ready", canvas.hasPicture);
    redraw();
  }

  /** Picture pixels to one screen pixel. */
  const unit = () => 1 / (element.getScreenCTM()?.a || 1);
  const canvas = { element, layer, unit, show, hasPicture: false };
  resize([1280, 720]);
  new ResizeObserver(() => element.isConnected && redraw()).observe(element);
  return canvas;
}
