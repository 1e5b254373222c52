// One camera in detail.

import { cameraPage, cameraUrl } from "./api.js";
import { el, setText } from "./dom.js";
import { historyPanel } from "./history.js";
import { pictureFeed } from "./pictures.js";
import { planPanel } from "./plan.js";
import { LINE_COLUMNS, ZONE_COLUMNS, readingsTable } from "./readings.js";
import { cameraTile } from "./tile.js";
import { viewPanels } from "./view.js";

export function cameraTabs(name, current) {
  const pages = { camera: "Live", setup: "Set up", rules: "Alert rules", check: "Check the count" };
  return el("div", { class: "heading" }, el("h1", {}, name),
    el("nav", { "aria-label": "This camera" }, Object.entries(pages).map(([page, text]) =>
      el("a", { href: cameraPage(name, page), "aria-current": page === current && "page" }, text))));
}

export function cameraDetail(name) {
  const columns = el("div", { class: "columns" });
  const [tile, plan, history] = [cameraTile(name, pictureFeed(columns)), planPanel(name), historyPanel(cameraUrl(name))];
  const [zones, lines] = [readingsTable("Zone", ZONE_COLUMNS), readingsTable("Line", LINE_COLUMNS)];
  const reason = el("p", { class: "error wide" });
  const readings = el("section", { class: "wide", hidden: true }, zones.element, lines.element);
  const { fit, stillPoints } = viewPanels(name, tile.mark);
  columns.append(reason, tile.element, plan.element, stillPoints, readings, history.element, fit);

  function update(site) {
    const camera = site.cameras.find((each) => each.camera === name)
      ?? { camera: name, state: "unknown", reason: "There is no such camera.", zones: [] };
    const latest = site.lost ? null : camera.latest;
    setText(reason, camera.reason ?? "");
    tile.update(camera, site);
    plan.update(camera, site);
    history.setZones(camera.zones);
    zones.update(camera.zones.map((zone) => [zone, latest?.zones[zone]]));
    lines.update(site.lines.filter((each) => each.camera === name)
      .map((today) => [today.line, site.lost ? null : latest?.lines[today.line] ?? today]));
    readings.hidden = zones.element.hidden && lines.element.hidden;
  }
  return { element: el("div", { class: "page" }, cameraTabs(name, "camera"), columns), update };
}
