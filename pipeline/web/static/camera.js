// One camera in detail.

import { cameraPage, cameraUrl, json, repeat } from "./api.js";
import { drawChart } from "./chart.js";
import { el, fixed, table } from "./dom.js";
import { drawPlan } from "./plan.js";
import { cameraTile } from "./tile.js";

const options = (pairs) => pairs.map(([value, text]) => el("option", { value }, text));
const row = (...cells) => el("tr", {}, cells.map((cell) => el("td", {}, cell)));

export function cameraTabs(name, current) {
  const pages = { camera: "Live", setup: "Set up", rules: "Alert rules", check: "Check the count" };
  return el("div", { class: "heading" }, el("h1", {}, name),
    el("nav", { "aria-label": "This camera" }, Object.entries(pages).map(([page, text]) =>
      el("a", { href: cameraPage(name, page), "aria-current": page === current && "page" }, text))));
}

function historyPanel(name) {
  const chart = el("div");
  const download = el("a", { class: "button" }, "Download CSV");
  const zone = el("select", { "aria-label": "Zone", onchange: load });
  const metric = el("select", { "aria-label": "Measure", onchange: load },
    options([["count", "People"], ["density", "Mean density"], ["peak_density", "Peak density"]]));
  const minutes = el("select", { "aria-label": "Period", onchange: load },
    options([[10, "10 minutes"], [60, "Hour"], [1440, "Day"], [10080, "Week"]]));
  const element = el("section", { class: "wide" },
    el("div", { class: "controls" }, el("h2", {}, "History"), zone, metric, minutes, download), chart);

  async function load() {
    const query = new URLSearchParams({ zone: zone.value, minutes: minutes.value });
    download.href = `${cameraUrl(name)}/history.csv?${query}`;
    const history = await json(`${cameraUrl(name)}/history?${query}`);
    chart.replaceChildren(drawChart(history, metric.value, chart.clientWidth));
  }
  repeat(element, 4000, load);
  function setZones(zones) {
    const wanted = [["", "Whole picture"], ...zones.map((each) => [each, each])];
    if (wanted.length !== zone.length) zone.replaceChildren(...options(wanted));
  }
  return { element, setZones };
}

export function cameraDetail(name) {
  const tile = cameraTile(name, { pause: 150 });
  const history = historyPanel(name);
  const [reason, plan] = [el("p", { class: "error wide" }), el("div", { class: "plan-box" })];
  const [zones, lines] = [el("tbody"), el("tbody")];
  const lineTable = table(["Line", "In", "Out", "In a minute", "Out a minute"], lines);
  const element = el("div", { class: "page" }, cameraTabs(name, "camera"),
    el("div", { class: "columns" }, reason, tile.element, el("section", {}, el("h2", {}, "Floor"), plan),
      el("section", { class: "wide" },
        table(["Zone", "People", "Mean /m²", "Peak /m²", "Level", "Speed m/s", "Limit in"], zones), lineTable),
      history.element));
  let isCalibrated = null;
  repeat(element, 400, async () => {
    if (isCalibrated) plan.replaceChildren(drawPlan(await json(`${cameraUrl(name)}/plan`)));
    else if (isCalibrated === false) plan.replaceChildren("Place floor marks under Set up to get a plan and densities.");
  }, () => plan.replaceChildren("No plan to show."));

  function update(site) {
    const camera = site.cameras.find((each) => each.camera === name);
    reason.textContent = camera ? camera.reason ?? "" : "There is no such camera.";
    tile.update(camera ?? { camera: name, state: "unknown" }, site);
    const latest = site.lost ? null : camera?.latest;
    isCalibrated = camera?.calibrated;
    history.setZones(camera?.zones ?? []);
    zones.replaceChildren(...(camera?.zones ?? []).map((zone) => {
      const z = latest?.zones[zone] ?? {};
      return row(zone, z.count ?? "–", fixed(z.density), fixed(z.peak_density), z.level ?? "–", fixed(z.speed),
        z.time_to_limit == null ? "–" : `${Math.round(z.time_to_limit)} s`);
    }));
    lines.replaceChildren(...Object.entries(latest?.lines ?? {}).map(([line, l]) =>
      row(line, l.in, l.out, fixed(l.in_per_min, 0), fixed(l.out_per_min, 0))));
    lineTable.hidden = !lines.children.length;
  }
  return { element, update };
}
