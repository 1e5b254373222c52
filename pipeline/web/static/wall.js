// Every camera at once, the worst first.

import { cameraPage } from "./api.js";
import { el, keyedList } from "./dom.js";
import { cameraTile, condition, worstLevel } from "./tile.js";

// Levels flicker at their borders, and tiles must not jump about under a reader's eye.
const LEVELS_HELD_MS = 5000;

export function wallPage() {
  const groups = el("div", { class: "groups" });
  const grid = el("div", { class: "wall" });
  let pause = 200;
  let levels = new Map();
  let levelsAt = -Infinity;
  const show = keyedList(grid, ([camera]) => {
    const tile = cameraTile(camera.camera, { href: cameraPage(camera.camera), pause });
    return { element: tile.element, update: (both) => tile.update(...both) };
  });

  function update(site) {
    const count = site.cameras.length;
    pause = Math.min(1000, Math.max(200, 50 * count));
    const columns = Math.min(6, Math.ceil(Math.sqrt(count)));
    grid.style.setProperty("--columns", columns);
    grid.style.setProperty("--rows", Math.min(5, Math.ceil(count / columns)));
    grid.classList.toggle("many", count > 6);
    if (performance.now() - levelsAt > LEVELS_HELD_MS && site.cameras.some((c) => c.latest)) {
      levels = new Map(site.cameras.map((camera) => [camera.camera, worstLevel(camera)]));
      levelsAt = performance.now();
    }
    const level = (camera) => levels.get(camera.camera) ?? "";
    const worstFirst = [...site.cameras].sort((a, b) =>
      condition(b, site).rank - condition(a, site).rank || level(b).localeCompare(level(a)));
    show(worstFirst.map((camera) => [camera.camera, [camera, site]]));
    groups.replaceChildren(...site.groups.map((group) => {
      const partial = `at least ${group.at_least} (partial: no ${group.missing.join(", ")})`;
      return el("span", {}, `${group.group} `, el("b", {}, site.lost ? "–" : group.count ?? partial));
    }));
  }
  return { element: el("div", { class: "wall-page" }, groups, grid), update };
}
