// The floor from above, with the camera at the bottom.

import { cameraUrl, json, repeatInView } from "./api.js";
import { now } from "./clock.js";
import { el, setText, svg } from "./dom.js";

const CURRENT_MS = 3000;

function drawPlan({ zones, marks, people, camera_at: camera }) {
  const corners = [...Object.values(zones).flat(2), ...marks];
  const range = (axis) => [
    Math.floor(Math.min(...corners.map((point) => point[axis]))) - 1,
    Math.ceil(Math.max(...corners.map((point) => point[axis]))) + 1,
  ];
  const [[left, right], [bottom, top]] = [range(0), range(1)];
  const [width, height] = [right - left, top - bottom];
  const isTurned = camera[1] > (bottom + top) / 2;
  const place = ([x, y]) => (isTurned ? [right - x, y - bottom] : [x - left, top - y]);
  const step = Math.max(width, height) > 40 ? 5 : 1;
  const steps = (length) => Array.from({ length: Math.floor(length / step) + 1 }, (_, n) => n * step);
  const grid = steps(width).map((x) => `M${x},0V${height}`).join("") + steps(height).map((y) => `M0,${y}H${width}`).join("");
  const size = Math.max(width, height) / 26;
  return svg("svg", { class: "plan", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Plan of the floor" },
    svg("path", { class: "rule", d: grid }),
    Object.values(zones).flat().map((ring) => svg("polygon", { points: ring.map(place).join(" ") })),
    people.map(([x, y, density]) => {
      const [cx, cy] = place([x, y]);
      const kind = density > 5 ? "critical" : density > 4 ? "warning" : "calm";
      return svg("circle", { class: kind, cx, cy, r: kind === "calm" ? 0.13 : 0.2 });
    }),
    Object.entries(zones).map(([name, [ring]]) => {
      const [x, y] = ring.map(place).sort((a, b) => a[0] + a[1] - b[0] - b[1])[0];
      return svg("text", { x, y: y - size / 3, "font-size": size }, name);
    }),
    svg("text", { x: size / 3, y: height - size / 3, "font-size": size }, `squares of ${step} m`));
}

/** It is shown for a camera with floor marks. Its people are taken off it when they may be old. */
export function planPanel(name) {
  const [box, remark] = [el("div", { class: "plan-box" }), el("p", { class: "muted" })];
  const element = el("section", { hidden: true }, el("h2", {}, "Floor"), box, remark);
  let [askedAt, isCounting] = [-Infinity, false];

  function showAge() {
    const isOld = !isCounting || now() - askedAt > CURRENT_MS;
    box.classList.toggle("old", isOld);
    if (isOld) box.querySelectorAll("circle").forEach((person) => person.remove());
    setText(remark, isOld ? "Where people are now is not known." : "");
  }

  const reload = repeatInView(element, 400, async () => {
    if (element.hidden) return;
    const at = now();
    box.replaceChildren(drawPlan(await json(`${cameraUrl(name)}/plan`, "GET", undefined, CURRENT_MS)));
    askedAt = at;
    showAge();
  });

  function update(camera, site) {
    if (element.hidden && camera.calibrated) reload();
    element.hidden = !camera.calibrated;
    isCounting = !site.lost && camera.count != null;
    showAge();
  }
  return { element, update };
}
