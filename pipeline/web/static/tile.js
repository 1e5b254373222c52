// One camera: its live picture and its headline figures.

import { el, fixed, setClass, setText } from "./dom.js";
import { livePicture } from "./pictures.js";
import { severityLabel, worstSeverity } from "./severity.js";
import { duration } from "./times.js";

const zoneValues = (camera, key) =>
  Object.values(camera.latest?.zones ?? {}).map((zone) => zone[key]).filter((value) => value != null);

export const worstLevel = (camera) => zoneValues(camera, "level").sort().at(-1);

/** A rank for sorting, a class for colour, and a symbol with a word for those who see no colour. */
export function condition(camera, site) {
  if (site.lost) return { rank: 0, kind: "stale", text: "✕ NO CONNECTION" };
  const severity = worstSeverity(site.alerts.filter((a) => a.camera === camera.camera && a.metric !== "health"));
  const alerted = (rank) => ({ rank, kind: severity, text: severityLabel(severity) });
  if (severity === "critical") return alerted(5);
  if (severity === "warning") return alerted(4);
  if (camera.state === "ended") return { rank: -1, kind: "stale", text: "■ ENDED" };
  if (camera.count == null) return { rank: 3, kind: "stale", text: `✕ ${blindWord(camera)}` };
  if (camera.state === "degraded") return { rank: 2, kind: "warning", text: "◆ DEGRADED" };
  if (severity) return alerted(1);
  return { rank: 0, kind: "calm", text: camera.overloaded ? "● SLOWED" : "● LIVE" };
}

const blindWord = (camera) =>
  ["online", "degraded"].includes(camera.state) ? "CANNOT SEE" : camera.state.toUpperCase();

function trend(rise) {
  const rounded = Math.round(rise);
  return Math.abs(rounded) < 3 ? "→ 0" : `${rounded > 0 ? "↑" : "↓"} ${Math.abs(rounded)}`;
}

/** Each figure has a label, and a function that gives its text, or nothing if the camera lacks it. */
const FIGURES = {
  count: ["people", (camera) => camera.count ?? "–"],
  peak: ["peak /m²", (camera) => {
    const peaks = zoneValues(camera, "peak_density");
    return peaks.length ? fixed(Math.max(...peaks)) : null;
  }],
  level: ["level", worstLevel],
  trend: ["a minute", ({ latest }) => (latest?.rise_per_min == null ? null : trend(latest.rise_per_min))],
};

function waitsAndDoors({ latest }) {
  const waits = Object.entries(latest?.zones ?? {}).filter(([, zone]) => zone.wait_s != null)
    .map(([name, zone]) => `${name}: wait ${duration(zone.wait_s)}`);
  const doors = Object.entries(latest?.lines ?? {}).map(([name, line]) => `${name}: ${line.in_today} in, ${line.out_today} out today`);
  return [...waits, ...doors].join(" · ");
}

export function cameraTile(name, addToFeed, href) {
  const picture = livePicture(name, addToFeed);
  const [caption, state, footer] = ["caption", "state", "footer"].map((kind) => el("span", { class: kind }));
  const figures = Object.entries(FIGURES).map(([key, [label, read]]) => {
    const value = el("b", { class: key });
    return { read, value, box: el("span", {}, value, el("small", {}, label)) };
  });
  picture.element.append(caption);
  const element = el(href ? "a" : "div", { href, class: "tile", "data-camera": name },
    el("div", { class: "title" }, el("h2", { title: name }, name), state), picture.element,
    el("div", { class: "figures" }, figures.map(({ box }) => box)), footer);

  function update(camera, site) {
    const shown = site.lost ? { ...camera, count: null, latest: null } : camera;
    const { kind, text } = condition(camera, site);
    setClass(element, `tile ${kind}`);
    setText(state, text);
    setText(caption, camera.caption ?? "");
    setText(footer, waitsAndDoors(shown));
    const why = shown.state === "degraded" && !site.lost ? `: ${camera.reason}` : "";
    if (shown.count != null) picture.explain();
    else picture.explain(site.lost ? "NO CONNECTION" : blindWord(camera), `No count${why}`);
    if (element.title !== (camera.reason ?? "")) element.title = camera.reason ?? "";
    for (const { read, value, box } of figures) {
      const figure = read(shown);
      box.toggleAttribute("hidden", figure == null);
      setText(value, figure ?? "");
    }
  }
  return { element, update, mark: picture.mark };
}
