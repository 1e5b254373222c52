// One camera: its live picture and its headline figures.

import { cameraUrl, repeat, request } from "./api.js";
import { el, fixed } from "./dom.js";

const PICTURE_STALE_MS = 4000;

const zoneValues = (camera, key) =>
  Object.values(camera.latest?.zones ?? {}).map((zone) => zone[key]).filter((value) => value != null);

export const worstLevel = (camera) => zoneValues(camera, "level").sort().at(-1);

/** A rank for sorting, a class for colour, and a symbol with a word for those who see no colour. */
export function condition(camera, site) {
  if (site.lost) return { rank: 0, kind: "stale", text: "✕ NO CONNECTION" };
  const alerts = site.alerts.filter((a) => a.camera === camera.camera && a.metric !== "health");
  const has = (severity) => alerts.some((alert) => alert.severity === severity);
  if (has("critical")) return { rank: 5, kind: "critical", text: "▲▲ CRITICAL" };
  if (alerts.length) return { rank: 4, kind: "warning", text: has("warning") ? "▲ WARNING" : "▲ NOTICE" };
  if (camera.state === "ended") return { rank: -1, kind: "stale", text: "■ ENDED" };
  if (camera.count == null) return { rank: 3, kind: "stale", text: `✕ ${blindWord(camera)}` };
  if (camera.state === "degraded") return { rank: 2, kind: "warning", text: "◆ DEGRADED" };
  return { rank: 0, kind: "calm", text: camera.overloaded ? "● LIVE, SLOWED" : "● LIVE" };
}

const blindWord = (camera) =>
  ["online", "degraded"].includes(camera.state) ? "CANNOT SEE" : camera.state.toUpperCase();

function trend(rise) {
  if (rise == null) return "–";
  const rounded = Math.round(rise);
  return Math.abs(rounded) < 3 ? "→ 0" : `${rounded > 0 ? "↑" : "↓"} ${Math.abs(rounded)}`;
}

export function cameraTile(name, { href, pause }) {
  const picture = el("img", { alt: "" });
  const cover = el("div", { class: "cover" });
  const caption = el("span", { class: "caption" });
  const state = el("span", { class: "state" });
  const labels = { count: "people", peak: "peak /m²", level: "level", trend: "/min" };
  const values = Object.fromEntries(Object.keys(labels).map((key) => [key, el("b", { class: key })]));
  const element = el(href ? "a" : "div", { href, class: "tile", "data-camera": name },
    el("div", { class: "title" }, el("h2", { title: name }, name), state),
    el("div", { class: "view" }, picture, caption, cover),
    el("div", { class: "figures" },
      Object.entries(labels).map(([key, label]) => el("span", {}, values[key], el("small", {}, label)))));
  let view = "points";
  let isBlind = false;
  let pictureAt = performance.now();

  repeat(element, pause, async () => {
    const { top, bottom, width } = element.getBoundingClientRect();
    if (document.hidden || bottom < 0 || top > innerHeight || (isBlind && picture.src)) {
      pictureAt = performance.now();
      return;
    }
    const size = Math.min(1600, Math.max(320, Math.round(width * Math.min(devicePixelRatio, 1.5))));
    const url = `${cameraUrl(name)}/picture.jpg?view=${view}&size=${size}`;
    const blob = await (await request(url, "GET", undefined, PICTURE_STALE_MS)).blob();
    URL.revokeObjectURL(picture.src);
    picture.src = URL.createObjectURL(blob);
    pictureAt = performance.now();
  });

  function update(camera, site) {
    const shown = site.lost ? { ...camera, count: null, latest: null } : camera;
    const { kind, text } = condition(camera, site);
    view = site.heat ? "heat" : "points";
    isBlind = shown.count == null;
    const isLate = performance.now() - pictureAt > PICTURE_STALE_MS;
    element.className = `tile ${kind}${isBlind || isLate ? " blind" : ""}`;
    state.textContent = text;
    caption.textContent = camera.caption ?? "";
    cover.replaceChildren(
      el("strong", {}, site.lost ? "NO CONNECTION" : isBlind ? blindWord(camera) : "OLD PICTURE"),
      el("span", {}, isBlind ? "No count" : ""));
    cover.title = camera.reason ?? "";
    const peaks = zoneValues(shown, "peak_density");
    values.count.textContent = shown.count ?? "–";
    values.peak.textContent = fixed(peaks.length ? Math.max(...peaks) : null);
    values.level.textContent = worstLevel(shown) ?? "–";
    values.trend.textContent = trend(shown.latest?.rise_per_min);
  }
  return { element, update };
}
