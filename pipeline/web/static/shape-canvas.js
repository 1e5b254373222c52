// The set-up page's shapes on the camera's picture: placing corners, and dragging them.

import { nudged, pointable, reachPx } from "./canvas.js";
import { pointerAt, svg } from "./dom.js";
import { KINDS, titleOf } from "./shapes.js";

const DRAG_FROM_PX = 4;
const OVERSHOOT_PX = 45;

function crossesItself(points) {
  const side = (a, b, c) => Math.sign((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]));
  const edges = points.map((point, n) => [point, points[(n + 1) % points.length]]);
  return edges.some(([a, b]) => edges.some(([c, d]) => side(a, b, c) * side(a, b, d) < 0 && side(c, d, a) * side(c, d, b) < 0));
}

/**
 * `state()` gives `{ shapes, draft, kind }`, with places as fractions of the picture.
 * `onCorner` gets a place for the draft, and `onMove` is called when a corner has been moved.
 */
export function shapeCanvas(state, { onCorner, onClose, onMove }) {
  const canvas = pointable((point) => place(fractions(point)), draw);
  const [grid, outlines, handles] = [svg("path", { class: "grid" }), svg("g"), svg("g")];
  canvas.layer.append(grid, outlines, handles);
  const pixels = (point) => point.map((value, axis) => value * canvas.size[axis]);
  const fractions = (point) => point.map((value, axis) => Number((value / canvas.size[axis]).toFixed(4)));
  const apartPx = (a, b) => Math.hypot(...pixels([a[0] - b[0], a[1] - b[1]])) / canvas.unit();
  let [pieces, highlighted, isDragging] = [[], null, false];

  function place(point) {
    const { shapes, draft, kind } = state();
    if (!canvas.hasPicture || (draft.length && apartPx(point, draft.at(-1)) < DRAG_FROM_PX)) return;
    // The reach shrinks with the shape, or a small one could never get a fourth corner.
    if (draft.length >= 3 && apartPx(point, draft[0]) < Math.min(2 * reachPx(), apartPx(draft[0], draft[1]) / 3)) return onClose();
    const corners = shapes.flatMap((shape) => shape.points);
    const shared = kind !== "mark" && corners.find((corner) => apartPx(corner, point) < 7);
    onCorner([...(shared || point)]);
  }

  /** The draft without a last corner that was meant to close it, and went a little too far. */
  function tidied(draft) {
    const isNear = draft.length > 3 && apartPx(draft[0], draft.at(-1)) < OVERSHOOT_PX;
    return isNear && crossesItself(draft) && !crossesItself(draft.slice(0, -1)) ? draft.slice(0, -1) : draft;
  }

  function outline(shape, shapes, unit) {
    const [[x, y], end] = shape.points.map(pixels);
    const isOnTheRight = x > 0.75 * canvas.size[0];
    const title = titleOf(shape, shapes);
    return svg("g", { class: `${shape.kind} ${shape === highlighted ? "highlighted" : ""}` },
      svg("polygon", { points: shape.points.map(pixels).join(" ") }),
      shape.kind === "line" && svg("path", {
        d: "M0,0V26l-6,-8m6,8l6,-8",
        transform: `translate(${(x + end[0]) / 2},${(y + end[1]) / 2}) rotate(${Math.atan2(end[1] - y, end[0] - x) * 180 / Math.PI}) scale(${unit})`,
      }),
      svg("text", {
        x: x + (isOnTheRight ? -10 : 10) * unit, y: y + (y < 28 * unit ? 22 : -10) * unit,
        "font-size": 14 * unit, "text-anchor": isOnTheRight && "end",
      }, shape.kind === "mark" ? title.split(" ").at(-1) : title));
  }

  function drawOutlines() {
    const [{ shapes, draft }, unit] = [state(), canvas.unit()];
    outlines.replaceChildren(
      ...shapes.map((shape) => outline(shape, shapes, unit)),
      svg("polyline", { class: "draft", points: draft.map(pixels).join(" ") }),
      ...draft.map(pixels).map(([cx, cy], n) => svg("circle", { class: "draft", cx, cy, r: (n ? 4 : 9) * unit })));
  }

  function setGrid(lines) {
    pieces = lines;
    grid.setAttribute("d", pieces.map(([a, b]) => `M${pixels(a)}L${pixels(b)}`).join(""));
  }

  function draw() {
    const { shapes, draft } = state();
    drawOutlines();
    setGrid(pieces);
    const movable = canvas.hasPicture ? shapes : [];
    handles.replaceChildren(...movable.flatMap((shape) => shape.points.map((_, n) => handle(shape, n, shapes))));
    handles.classList.toggle("idle", draft.length > 0);
  }

  function handle(shape, n, shapes) {
    const [cx, cy] = pixels(shape.points[n]);
    let pressedAt = null;
    function move(to) {
      const [x, y] = pixels(shape.points[n] = fractions(to));
      dot.setAttribute("cx", x);
      dot.setAttribute("cy", y);
      drawOutlines();
    }
    function release(isClick) {
      if (isDragging) onMove();
      else if (pressedAt && isClick && !(shape.kind === "mark" && state().kind === "mark")) onCorner([...shape.points[n]]);
      [pressedAt, isDragging] = [null, false];
    }
    const dot = svg("circle", {
      class: `handle ${shape.kind}`, cx, cy, r: reachPx() * canvas.unit() * 0.8, tabindex: 0,
      "aria-label": `${titleOf(shape, shapes)}, point ${n + 1}`,
      onpointerdown(event) {
        if (event.button !== 0) return;
        dot.setPointerCapture(event.pointerId);
        pressedAt = [event.clientX, event.clientY];
      },
      onpointermove(event) {
        if (!pressedAt) return;
        isDragging ||= Math.hypot(event.clientX - pressedAt[0], event.clientY - pressedAt[1]) > DRAG_FROM_PX;
        if (isDragging) move(pointerAt(event, canvas.element));
      },
      onpointerup: () => release(true),
      onpointercancel: () => release(false),
      onkeydown(event) {
        const to = nudged(event, pixels(shape.points[n]), canvas.size);
        if (to) {
          move(to);
          onMove(dot);
        } else if (["Delete", "Backspace"].includes(event.key) && shape.points.length > KINDS[shape.kind].fewest) {
          shape.points.splice(n, 1);
          draw();
          onMove();
        }
      },
    });
    return dot;
  }

  return {
    element: canvas.element, show: canvas.show, draw, setGrid, tidied,
    hasPicture: () => canvas.hasPicture,
    isDragging: () => isDragging,
    highlight: (shape) => ((highlighted = shape), drawOutlines()),
  };
}
