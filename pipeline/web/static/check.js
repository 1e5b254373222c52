// Correcting the model's points on stills, to learn its error here and to fine-tune it.

import { cameraUrl, json, repeat, request } from "./api.js";
import { ask } from "./ask.js";
import { cameraTabs } from "./camera.js";
import { pointable, reachPx } from "./canvas.js";
import { el, svg } from "./dom.js";
import { fineTuningPanel } from "./fine-tuning.js";
import { savedStills } from "./saved-stills.js";
import { undoHistory } from "./undo.js";

export function checkPage(name) {
  const url = `${cameraUrl(name)}/stills`;
  let [still, points, savedPoints, leftOut, knownAreas, isSaved] = [null, [], "[]", [], null, false];
  const canvas = pointable(toggle, draw);
  const [areas, heads] = [svg("g", { class: "ignore" }), svg("g")];
  canvas.layer.append(areas, heads);
  const history = undoHistory(() => points, (earlier) => ((points = earlier), draw()));
  const tally = el("p", { role: "status" });
  const fail = (error) => Object.assign(tally, { textContent: error.message, className: "error" });
  const summary = savedStills(url);
  const saveButton = el("button", { class: "primary", disabled: true, onclick: () => save().catch(fail) }, "Save as a label");
  const zoom = el("input", {
    type: "range", min: 1, max: 6, step: 0.5, value: 1, oninput: () => canvas.element.style.setProperty("--zoom", zoom.value),
  });
  const hasUnsavedWork = () => JSON.stringify(points) !== savedPoints;
  const isLeftOut = ([x, y]) => [...areas.querySelectorAll("polygon")].some((area) => area.isPointInFill(new DOMPoint(x, y)));

  function toggle(at) {
    if (!canvas.hasPicture || isLeftOut(at)) return;
    const distances = points.map(([x, y]) => Math.hypot(x - at[0], y - at[1]));
    const nearest = Math.min(...distances);
    if (nearest < reachPx() * canvas.unit()) points.splice(distances.indexOf(nearest), 1);
    else points.push(at);
    history.note();
    draw();
  }

  function draw() {
    saveButton.disabled = !canvas.hasPicture;
    if (!canvas.hasPicture) return heads.replaceChildren();
    const [unit, [width, height]] = [canvas.unit(), canvas.size];
    const outlines = [...still.left_out, ...leftOut].map((corners) => corners.map(([x, y]) => [x * width, y * height]).join(" "));
    areas.replaceChildren(...[...new Set(outlines)].map((outline) => svg("polygon", { points: outline })));
    const [found, marked] = [still.points, points].map((each) => each.filter((point) => !isLeftOut(point)));
    heads.replaceChildren(...marked.map(([cx, cy]) => svg("circle", { class: "head", cx, cy, r: 4 * unit })));
    const ending = hasUnsavedWork() ? " Not saved yet." : isSaved ? " Saved." : "";
    Object.assign(tally, { textContent: `The model found ${found.length}. You have marked ${marked.length}.${ending}`, className: "" });
  }

  const fetchPicture = async ({ id }) => (await request(`${url}/${id}.jpg`)).blob();

  async function take() {
    const taken = await json(url, "POST", undefined, 60000);
    const picture = await fetchPicture(taken);
    [still, points, savedPoints, isSaved] = [taken, [...taken.points], JSON.stringify(taken.points), false];
    history.reset();
    await canvas.show(picture);
  }

  async function takeAnother() {
    const question = "Your corrections to this still are not saved.";
    const answer = hasUnsavedWork() ? await ask(question, [], { discard: "Discard them", save: "Save them first" }) : "discard";
    if (answer === "save") await save();
    if (answer) await take();
  }

  async function save() {
    const sent = JSON.stringify(points);
    const answer = await json(`${url}/${still.id}`, "PUT", { points }, 60000);
    [savedPoints, isSaved] = [sent, true];
    summary.show(answer);
    draw();
  }

  /** An area may be hidden or ignored in another tab while a still is open here. */
  async function followShapes() {
    const { hidden, ignored } = await json(`${cameraUrl(name)}/setup`);
    const areasNow = JSON.stringify([hidden, ignored]);
    if (areasNow === knownAreas) return;
    leftOut = [...ignored, ...hidden];
    if (knownAreas) summary.outdate();
    knownAreas = areasNow;
    if (still) await canvas.show(null);
  }

  const element = el("div", { class: "page" }, cameraTabs(name, "check"),
    el("div", { class: "editor" },
      el("div", { class: "stage" },
        el("div", { class: "controls" },
          el("button", { onclick: () => takeAnother().catch(fail) }, "New still"), el("label", {}, "Zoom", zoom)),
        el("p", { class: "muted hint" }, "Click a missed head to add it, and a wrong point to remove it. Shaded areas are left out."),
        el("div", { class: "scroll zoom" }, canvas.element)),
      el("div", { class: "panels" }, summary.element, fineTuningPanel(summary.followModel))),
    el("div", { class: "action-bar" }, tally, history.buttons, saveButton));
  repeat(element, 2000, async () => {
    await followShapes().catch(() => {});
    if (!still) await take();
    else if (!canvas.hasPicture) await canvas.show(await fetchPicture(still));
  }, fail);
  return { element, hasUnsavedWork };
}
