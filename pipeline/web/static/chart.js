// History as a line of each step's highest value, with its mean, thresholds, alerts and gaps.

import { el, pointerAt, svg } from "./dom.js";
import { dateAndTime, duration, onSiteClock, shortDate, timeOfDay } from "./times.js";

const decimals = (digits) => (value) => String(Number(value.toFixed(digits)));
const perSquareMetre = (value) => `${decimals(2)(value)} /m²`;

/** For each measure, the keys of a step that hold its highest value, the time of that, and its mean. */
export const MEASURES = {
  count: { label: "People", highest: "count_max", at: "count_max_at", mean: "count_mean", write: decimals(1) },
  density: { label: "Mean density", highest: "density_max", at: "density_max_at", mean: "density", write: perSquareMetre },
  peak_density: { label: "Peak density", highest: "peak_density", at: "peak_density_at", write: perSquareMetre },
  wait_s: { label: "Wait", highest: "wait_max_s", mean: "wait_s", at: "wait_max_at", write: duration, tick: duration },
  dwell_s: { label: "Stay", highest: "dwell_s", write: duration, tick: duration },
};
const [HEIGHT, RIGHT, TOP, BOTTOM] = [240, 8, 20, 26];
const TICKS_MIN = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 10080];
const TICK_ROOM_PX = 64;
const REACH_PX = 3;

function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 4, 6, 8, 10].find((step) => step * unit >= value);
}

/** The steps that begin at round times on the site's clock, each with its label. */
function timeTicks(steps, width) {
  const leastMin = (steps.at(-1).end - steps[0].start) / 60 / (width / TICK_ROOM_PX);
  const everyMs = 60000 * (TICKS_MIN.find((minutes) => minutes >= leastMin) ?? TICKS_MIN.at(-1));
  return steps.filter(({ time }) => onSiteClock(time) % everyMs === 0)
    .map(({ start, time }) => [start, timeOfDay(time) === "00:00:00" ? shortDate(time) : timeOfDay(time).slice(0, 5)]);
}

function gapsIn(steps, key) {
  const gaps = [];
  for (const { start, end } of steps.filter((step) => step[key] == null)) {
    if (gaps.at(-1)?.[1] === start) gaps.at(-1)[1] = end;
    else gaps.push([start, end]);
  }
  return gaps;
}

function peakOf({ steps, peaks }, metric) {
  if (metric in peaks) return peaks[metric];
  const { highest: key, at = "time" } = MEASURES[metric];
  const best = steps.filter((step) => step[key] != null).sort((a, b) => b[key] - a[key])[0];
  return best && { value: best[key], at: best[at] };
}

function describeStep(step, { highest, at: atKey, mean, write }) {
  const span = `${dateAndTime(step.time)}, for ${duration(step.end - step.start)}`;
  if (step[highest] == null) return `${span}: no data`;
  const at = step[atKey];
  return `${span}: ${at ? `highest ${write(step[highest])} at ${timeOfDay(at)}` : write(step[highest])}`
    + (mean ? `, mean ${write(step[mean])}` : "") + (step.uncertain_s ? ", uncertain" : "");
}

function draw(history, metric, width) {
  const { steps, thresholds, alerts } = history;
  const { highest, mean, tick = String } = MEASURES[metric];
  const [peak, levels] = [peakOf(history, metric), thresholds.filter((rule) => rule.metric === metric).map((rule) => rule.level)];
  const top = roundUp(1.05 * Math.max(1, ...levels, peak?.value ?? 0));
  const scale = [0, top / 2, top];
  const left = 12 + 7.5 * Math.max(...scale.map((value) => tick(value).length));
  const [start, end] = [steps[0].start, steps.at(-1).end];
  const x = (time) => left + ((time - start) / (end - start)) * (width - left - RIGHT);
  const y = (value) => HEIGHT - BOTTOM - (value / top) * (HEIGHT - BOTTOM - TOP);
  const band = (from, to, kind, label) => [
    svg("rect", { class: kind, x: x(from), width: Math.max(1.5, x(to) - x(from)), y: TOP, height: y(0) - TOP }),
    label && x(to) - x(from) > 60 && svg("text", { x: x(from) + 4, y: TOP - 6 }, label),
  ];
  const across = (value, kind) => svg("line", { class: kind, x1: left, x2: x(end), y1: y(value), y2: y(value) });
  const line = (key, kind) => svg("path", {
    class: kind,
    d: steps.map((step, n) => (step[key] == null ? ""
      : `${steps[n - 1]?.[key] == null ? "M" : "L"}${x(step.start)},${y(step[key])}H${x(step.end)}`)).join(""),
  });
  const drawing = svg("g", {},
    gapsIn(steps, "count_max").map(([from, to]) => band(from, to, "gap", "no data")),
    alerts.filter((alert) => alert.metric !== "health").map((alert) => band(alert.start, alert.end, `span ${alert.severity}`)),
    scale.map((value) => [across(value, "rule"), svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, tick(value))]),
    timeTicks(steps, width - left).filter(([time]) => x(time) < width - TICK_ROOM_PX / 3).map(([time, label]) => [
      svg("path", { class: "rule", d: `M${x(time)},${TOP}V${y(0) + 4}` }),
      svg("text", { x: x(time), y: HEIGHT - 6, "text-anchor": "middle" }, label)]),
    mean && line(mean, "mean"), line(highest, "highest"),
    levels.map((level) => [across(level, "threshold"), svg("text", { x: left + 4, y: y(level) - 4 }, `alert at ${tick(level)}`)]),
    peak && svg("circle", { class: "peak", cx: x(Date.parse(peak.at) / 1000), cy: y(peak.value), r: 4.5 }));
  return { drawing, x, peak };
}

/** The pointer, a finger or the arrow keys pick a step, whose figures are written below. */
export function historyChart() {
  const [summary, readout] = [el("p", { class: "summary", role: "status" }), el("p", { class: "readout muted" })];
  const cursor = svg("path", { class: "cursor" });
  const picture = svg("svg", {
    class: "chart", height: HEIGHT, tabindex: 0, role: "img", "aria-label": "History. The arrow keys go from step to step.",
    onpointerdown: point, onpointermove: point, onkeydown: move,
  });
  const element = el("div", {}, summary, picture, readout);
  let [shown, x, pickedAt] = [null, null, null];

  function show(history, metric) {
    if (!history.steps.length) return say("Nothing is recorded in this period.");
    const width = Math.max(200, element.clientWidth);
    const drawn = draw(history, metric, width);
    [shown, x] = [{ history, metric }, drawn.x];
    picture.setAttribute("viewBox", `0 0 ${width} ${HEIGHT}`);
    picture.replaceChildren(drawn.drawing, cursor);
    summary.replaceChildren(...(drawn.peak
      ? ["Peak ", el("b", {}, MEASURES[metric].write(drawn.peak.value)), ` on ${dateAndTime(drawn.peak.at)}`]
      : ["Nothing is recorded in this period."]));
    showPicked();
  }

  function say(text) {
    shown = null;
    picture.replaceChildren();
    [summary.textContent, readout.textContent] = [text, " "];
  }

  function showPicked() {
    const measure = MEASURES[shown.metric];
    const step = shown.history.steps.find(({ start, end }) => start <= pickedAt && pickedAt < end);
    cursor.setAttribute("d", step ? `M${x((step.start + step.end) / 2)},${TOP}V${HEIGHT - BOTTOM}` : "");
    const legend = measure.mean ? "The bright line is the highest value, and the dim one the mean. " : "";
    readout.textContent = step ? describeStep(step, measure) : `${legend}Point at the chart for its figures.`;
  }

  function pick(step) {
    pickedAt = step.start;
    showPicked();
  }

  function point(event) {
    if (!shown) return;
    const [across] = pointerAt(event, picture);
    const { steps } = shown.history;
    const height = (step) => step[MEASURES[shown.metric].highest] ?? -1;
    // Several steps can share a pixel, and the one that shows is the highest.
    const near = steps.filter((step) => x(step.start) - REACH_PX <= across && across <= x(step.end) + REACH_PX);
    if (near.length) pick(near.sort((a, b) => height(b) - height(a))[0]);
  }

  function move(event) {
    if (!shown) return;
    const { steps } = shown.history;
    const at = steps.findIndex((step) => step.start === pickedAt);
    const by = event.shiftKey ? 20 : 1;
    const to = { ArrowLeft: (at < 0 ? steps.length : at) - by, ArrowRight: at + by, Home: 0, End: steps.length }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    pick(steps[Math.max(0, Math.min(steps.length - 1, to))]);
  }

  new ResizeObserver(() => shown && show(shown.history, shown.metric)).observe(picture);
  return { element, show, say };
}
