// Drawing zones, lines, areas and floor marks on a still.

import { cameraUrl, json, request } from "./api.js";
import { cameraTabs } from "./camera.js";
import { nudged, pointable } from "./canvas.js";
import { el, pointerAt, svg } from "./dom.js";
import { KINDS, fromSettings, toSettings } from "./shapes.js";

export function setupPage(name) {
  const body = el("div", { class: "editor" }, "Loading…");
  open(name, body).catch((error) => body.replaceChildren(el("p", { class: "error" }, error.message)));
  return { element: el("div", { class: "page" }, cameraTabs(name, "setup"), body) };
}

async function open(name, body) {
  const url = `${cameraUrl(name)}/setup`;
  let { version, shapes: settings } = await json(url);
  const blob = await (await request(`${cameraUrl(name)}/picture.jpg?view=plain&size=1920`)).blob();
  const { width, height } = await createImageBitmap(blob);
  const size = [width, height];
  const model = fromSettings(settings);
  const pixels = (point) => point.map((value, axis) => value * size[axis]);
  const fractions = (point) => point.map((value, axis) => Number((value / size[axis]).toFixed(4)));
  let [kind, draft, edits] = ["zone", [], 0];

  const canvas = pointable(URL.createObjectURL(blob), size, (point) => {
    draft.push(fractions(point));
    if (draft.length === KINDS[kind].most) finish();
    else draw();
  });
  const [grid, outlines, handles] = [svg("path", { class: "grid" }), svg("g"), svg("g")];
  canvas.layer.append(grid, outlines, handles);
  const [hint, list, verdict] = [el("p", { class: "muted" }), el("div", { class: "shapes" }), el("p", { role: "status" })];
  const tools = Object.entries(KINDS).map(([key, { label }]) => el("button", { value: key, onclick: () => choose(key) }, label));
  const finishButton = el("button", { onclick: finish }, "Finish");
  const undoButton = el("button", { onclick: () => (draft.pop(), draw()) }, "Undo point");
  body.replaceChildren(
    el("div", {}, el("div", { class: "controls" }, tools, finishButton, undoButton), hint, canvas.element),
    el("section", {}, list, el("button", { class: "primary", onclick: save }, "Save and apply"), verdict));
  choose("zone");
  showList();
  preview("");

  function choose(key) {
    [kind, draft] = [key, []];
    hint.textContent = KINDS[kind].hint;
    tools.forEach((tool) => tool.setAttribute("aria-pressed", tool.value === kind));
    draw();
  }

  function finish() {
    let number = 1;
    while (model.shapes.some((shape) => shape.name === `${kind} ${number}`)) number += 1;
    const shapeName = ["zone", "line"].includes(kind) ? `${kind} ${number}` : undefined;
    model.shapes.push({ kind, name: shapeName, points: draft, rest: {} });
    draft = [];
    draw();
    showList();
    preview();
  }

  function drawOutlines() {
    const unit = canvas.unit();
    const marks = model.shapes.filter((shape) => shape.kind === "mark");
    outlines.replaceChildren(
      svg("polyline", { class: "draft", points: draft.map(pixels).join(" ") }),
      ...draft.map(pixels).map(([cx, cy]) => svg("circle", { class: "draft", cx, cy, r: 4 * unit })),
      ...model.shapes.map((shape) => {
        const [[x, y], end] = shape.points.map(pixels);
        const text = shape.name ?? (shape.kind === "mark" ? marks.indexOf(shape) + 1 : shape.kind);
        const turn = shape.kind === "line" && Math.atan2(end[1] - y, end[0] - x) * 180 / Math.PI;
        return svg("g", { class: shape.kind },
          svg("polygon", { points: shape.points.map(pixels).join(" ") }),
          shape.kind === "line" && svg("path", {
            d: "M0,0V26l-6,-8m6,8l6,-8",
            transform: `translate(${(x + end[0]) / 2},${(y + end[1]) / 2}) rotate(${turn}) scale(${unit})`,
          }),
          svg("text", { x: x + 10 * unit, y: y - 10 * unit, "font-size": 16 * unit }, text));
      }));
  }

  function draw() {
    drawOutlines();
    handles.replaceChildren(...model.shapes.flatMap((shape) => shape.points.map((_, n) => handle(shape, n))));
    handles.classList.toggle("idle", draft.length > 0);
    finishButton.disabled = !(draft.length >= KINDS[kind].fewest);
    undoButton.disabled = !draft.length;
  }

  function handle(shape, n) {
    const [cx, cy] = pixels(shape.points[n]);
    function move([x, y]) {
      shape.points[n] = fractions([x, y]);
      dot.setAttribute("cx", x);
      dot.setAttribute("cy", y);
      drawOutlines();
    }
    const dot = svg("circle", {
      class: `handle ${shape.kind}`, cx, cy, r: 7 * canvas.unit(), tabindex: 0,
      "aria-label": `${shape.name ?? KINDS[shape.kind].label}, point ${n + 1}`,
      onpointerdown: (event) => dot.setPointerCapture(event.pointerId),
      onpointermove: (event) => dot.hasPointerCapture(event.pointerId) && move(pointerAt(event, canvas.element)),
      onpointerup: () => preview(),
      onkeydown: (event) => move(nudged(event, pixels(shape.points[n]), size) ?? pixels(shape.points[n])),
      onkeyup: (event) => event.key.startsWith("Arrow") && preview(),
    });
    return dot;
  }

  function field(label, holder, key, type = "number") {
    function onchange({ target }) {
      const value = { number: target.value && Number(target.value), checkbox: target.checked || "" }[type] ?? target.value;
      if (value === "" && type !== "text") delete holder[key];
      else holder[key] = value;
      drawOutlines();
      preview();
    }
    const state = type === "checkbox" ? { checked: Boolean(holder[key]) } : { value: holder[key], step: "any" };
    return el("label", {}, label, el("input", { type, onchange, ...state }));
  }

  function showList() {
    const marks = model.shapes.filter((shape) => shape.kind === "mark");
    list.replaceChildren(...model.shapes.map((shape) => {
      function remove() {
        model.shapes.splice(model.shapes.indexOf(shape), 1);
        draw();
        showList();
        preview();
      }
      const label = shape.kind === "mark" ? `Mark ${marks.indexOf(shape) + 1}` : KINDS[shape.kind].label;
      return el("div", {},
        shape.name === undefined ? el("span", {}, label) : field(`${label} name`, shape, "name", "text"),
        shape.kind === "zone" && [field("Area m²", shape.rest, "area_m2"), field("Safety alerts", shape.rest, "safety", "checkbox")],
        shape.kind === "mark" && [field("x m", shape.rest, "x"), field("y m", shape.rest, "y")],
        el("button", { onclick: remove }, "Delete"));
    }));
    if (marks.length) list.append(el("div", {}, field("Camera height m", model.camera, "camera_height_m")));
  }

  async function report(work) {
    const mine = ++edits;
    let [text, className] = ["", ""];
    try {
      text = await work(() => mine === edits);
    } catch (error) {
      [text, className] = [error.message, "error"];
      if (mine === edits) grid.setAttribute("d", "");
    }
    if (mine === edits) Object.assign(verdict, { textContent: text, className });
  }

  function preview(headline = "Not saved yet.") {
    return report(async (isLatest) => {
      const answer = await json(`${url}/preview`, "POST", { version, shapes: toSettings(model) });
      if (isLatest()) grid.setAttribute("d", answer.grid.map(([a, b]) => `M${pixels(a)}L${pixels(b)}`).join(""));
      return [headline, ...answer.description].join("\n").trim();
    });
  }

  function save() {
    if (!finishButton.disabled) finish();
    return report(async () => {
      ({ version } = await json(url, "PUT", { version, shapes: toSettings(model) }));
      preview("Saved and applied.");
      return "Saved and applied.";
    });
  }
}
