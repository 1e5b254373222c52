// History as a line, with thresholds, alerts and gaps.

import { svg } from "./dom.js";

const COLUMN = { count: 1, density: 3, peak_density: 4 };
const [HEIGHT, LEFT, TOP, BOTTOM] = [240, 44, 18, 26];

function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 4, 6, 8, 10].find((step) => step * unit >= value);
}

export function drawChart({ rows, step_s: step, thresholds, alerts }, metric, width) {
  const levels = thresholds.filter((rule) => rule.metric === metric).map((rule) => rule.level);
  const values = rows.map((row) => row[COLUMN[metric]]);
  const highest = roundUp(1.05 * Math.max(1, ...levels, ...values));
  const [start, end] = [rows[0][0], rows.at(-1)[0] + step];
  const x = (time) => LEFT + ((time - start) / (end - start)) * (width - LEFT - 6);
  const y = (value) => HEIGHT - BOTTOM - (value / highest) * (HEIGHT - BOTTOM - TOP);
  const band = (from, to, kind, label) => [
    svg("rect", { class: kind, x: x(from), width: Math.max(1.5, x(to) - x(from)), y: TOP, height: y(0) - TOP },
      svg("title", {}, label)),
    x(to) - x(from) > 60 && svg("text", { x: x(from) + 4, y: TOP - 5 }, kind === "gap" ? label : "▲ alert"),
  ];
  const across = (value, kind) => svg("line", { class: kind, x1: LEFT, x2: x(end), y1: y(value), y2: y(value) });

  let path = "";
  const gaps = [];
  values.forEach((value, index) => {
    const time = rows[index][0];
    if (value != null) path += `${values[index - 1] == null ? "M" : "L"}${x(time)},${y(value)}H${x(time + step)}`;
    else if (gaps.at(-1)?.[1] === time) gaps.at(-1)[1] += step;
    else gaps.push([time, time + step]);
  });
  const format = end - start > 86400 ? { month: "short", day: "numeric" } : { timeStyle: "short" };
  const shares = width < 500 ? [0, 0.5, 1] : [0, 0.2, 0.4, 0.6, 0.8, 1];
  return svg("svg", { class: "chart", viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": "History" },
    gaps.map(([from, to]) => band(from, to, "gap", "no data")),
    alerts.filter((a) => a.metric !== "health").map((a) => band(a.start, a.end, "span", a.severity)),
    [0, highest / 2, highest].map((value) => [
      across(value, "rule"), svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, value)]),
    levels.map((level) => [
      across(level, "threshold"), svg("text", { x: LEFT + 4, y: y(level) - 4 }, `alert at ${level}`)]),
    shares.map((share) => {
      const time = start + share * (end - start);
      return svg("text", { x: x(time), y: HEIGHT - 6, "text-anchor": { 0: "start", 1: "end" }[share] ?? "middle" },
        new Date(1000 * time).toLocaleString([], format));
    }),
    svg("path", { d: path }));
}
