// Correcting the model's points on stills, to learn its error here and to fine-tune it.

import { cameraUrl, json } from "./api.js";
import { cameraTabs } from "./camera.js";
import { pointable } from "./canvas.js";
import { el, fixed, svg } from "./dom.js";

const REACH_PX = 7;

export function checkPage(name) {
  const url = `${cameraUrl(name)}/stills`;
  const [stage, tally] = [el("div", { class: "scroll zoom" }), el("p", { role: "status" })];
  const [summary, error] = [el("div"), el("p", { class: "error", role: "alert" })];
  const guarded = (work) => () => work().then(() => (error.textContent = ""), (e) => (error.textContent = e.message));
  const saveButton = el("button", { class: "primary", disabled: true, onclick: guarded(save) }, "Save as a label");
  const zoom = el("input", { type: "range", min: 1, max: 4, step: 0.5, value: 1, oninput: () => still && draw() });
  let still, canvas, points;

  async function take() {
    still = await json(url, "POST");
    points = [...still.points];
    canvas = pointable(`${url}/${still.id}.jpg`, still.size, (at) => {
      const distances = points.map(([x, y]) => Math.hypot(x - at[0], y - at[1]));
      const nearest = Math.min(...distances);
      if (nearest < REACH_PX * canvas.unit()) points.splice(distances.indexOf(nearest), 1);
      else points.push(at);
      draw();
    });
    stage.replaceChildren(canvas.element);
    saveButton.disabled = false;
    draw();
  }

  function draw() {
    canvas.element.style.width = `${100 * zoom.value}%`;
    const r = 4 * canvas.unit();
    canvas.layer.replaceChildren(...points.map(([cx, cy]) => svg("circle", { class: "head", cx, cy, r })));
    tally.textContent = `The model found ${still.points.length}. You have marked ${points.length}.`;
  }

  async function save() {
    show(await json(`${url}/${still.id}`, "PUT", { points }));
  }

  function show({ stills, people, mae, bias, folder }) {
    const quoted = `'${folder.replaceAll("'", "'\\''")}'`;
    summary.replaceChildren(...(stills ? [
      el("p", {}, `Saved stills: ${stills}, with ${fixed(people / stills)} people on average.`),
      el("p", {}, "The count is off by ", el("b", {}, fixed(mae)), ` on average, with a bias of ${fixed(bias)}.`),
      el("p", {}, "With about 20 stills from different times, fine-tune:"),
      el("code", {}, `crowdwatch train ${quoted} --from fast`),
    ] : [el("p", { class: "muted" }, "No still is saved yet.")]));
  }

  guarded(async () => {
    show(await json(url));
    await take();
  })();
  return {
    element: el("div", { class: "page" }, cameraTabs(name, "check"),
      el("div", { class: "editor" },
        el("div", {},
          el("div", { class: "controls" },
            el("button", { onclick: guarded(take) }, "New still"), el("label", {}, "Zoom", zoom), saveButton),
          el("p", { class: "muted" }, "Click a missed head to add it, and a wrong point to remove it."), stage),
        el("section", {}, el("h2", {}, "This camera's error"), tally, error, summary))),
  };
}
