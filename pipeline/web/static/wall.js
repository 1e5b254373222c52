// Every camera at once, the worst first.

import { cameraPage } from "./api.js";
import { now } from "./clock.js";
import { el, keyedList } from "./dom.js";
import { groupTotal } from "./group.js";
import { pictureFeed } from "./pictures.js";
import { cameraTile, condition, worstLevel } from "./tile.js";

// Levels flicker at their borders, and tiles must not jump about under a reader's eye.
const LEVELS_HELD_MS = 5000;
const TILE_SHAPE = 1.8;
const SMALLEST_TILE_PX = [195, 112];

/** The columns and rows that make the tiles largest. If they would be too small, the rest scroll. */
function layOut(count, width, height) {
  const [mostColumns, mostRows] = [width, height].map((side, axis) => Math.max(1, Math.floor(side / SMALLEST_TILE_PX[axis])));
  const size = ([columns, rows]) => Math.min(width / columns, TILE_SHAPE * height / rows);
  const fitting = Array.from({ length: mostColumns }, (_, n) => [n + 1, Math.ceil(count / (n + 1))])
    .filter(([, rows]) => rows <= mostRows);
  // Half a row shows that there are more.
  return fitting.sort((a, b) => size(b) - size(a))[0] ?? [mostColumns, Math.max(1, mostRows - 0.5)];
}

export function wallPage() {
  const [groups, grid] = [el("div", { class: "groups" }), el("div", { class: "wall" })];
  const feed = pictureFeed(grid);
  let [levels, levelsAt] = [new Map(), -Infinity];
  const showGroups = keyedList(groups, ({ group }) => groupTotal(group, cameraPage(group, "group")));
  const showTiles = keyedList(grid, ([{ camera }]) => {
    const tile = cameraTile(camera, feed, cameraPage(camera));
    return { element: tile.element, update: (both) => tile.update(...both) };
  });

  function fit() {
    const [columns, rows] = layOut(Math.max(1, grid.children.length), grid.offsetWidth, grid.offsetHeight);
    grid.style.setProperty("--columns", columns);
    grid.style.setProperty("--rows", rows);
    grid.classList.toggle("many", grid.children.length > 6);
  }
  new ResizeObserver(fit).observe(grid);

  function update(site) {
    if (now() - levelsAt > LEVELS_HELD_MS && site.cameras.some((camera) => camera.latest)) {
      levels = new Map(site.cameras.map((camera) => [camera.camera, worstLevel(camera)]));
      levelsAt = now();
    }
    const level = (camera) => levels.get(camera.camera) ?? "";
    const ranks = new Map(site.cameras.map((camera) => [camera, condition(camera, site).rank]));
    const worstFirst = [...site.cameras].sort((a, b) => ranks.get(b) - ranks.get(a) || level(b).localeCompare(level(a)));
    const before = grid.children.length;
    showGroups(site.groups.map((group) => [group.group, group]));
    showTiles(worstFirst.map((camera) => [camera.camera, [camera, site]]));
    if (grid.children.length !== before) fit();
  }
  return { element: el("div", { class: "wall-page" }, groups, grid), update };
}
