// Tables of a camera's zones and lines.

import { el, fixed, keyedList, setText } from "./dom.js";
import { duration } from "./times.js";

/** Each column has a heading, the key of a reading, and how that is written. */
export const ZONE_COLUMNS = [
  ["People", "count", String],
  ["Mean /m²", "density", fixed],
  ["Peak /m²", "peak_density", fixed],
  ["Level", "level", String],
  ["Wait", "wait_s", duration],
  ["Stay", "dwell_s", duration],
  ["Speed m/s", "speed", fixed],
  ["Limit in", "time_to_limit", duration],
];
export const LINE_COLUMNS = [
  ["In today", "in_today", String],
  ["Out today", "out_today", String],
  ["In a minute", "in_per_min", Math.round],
  ["Out a minute", "out_per_min", Math.round],
];

/** `update` takes pairs of a name and its reading. A column appears once it has had a value. */
export function readingsTable(kind, columns) {
  const used = new Set([columns[0][1]]);
  const [headings, body] = [columns.map(([heading]) => el("th", {}, heading)), el("tbody")];
  const element = el("div", { class: "scroll readings" },
    el("table", {}, el("thead", {}, el("tr", {}, el("th", {}, kind), headings)), body));
  const show = keyedList(body, ([name]) => {
    const cells = columns.map(([heading]) => el("td", { "data-heading": heading }));
    const update = ([, reading]) => columns.forEach(([, key, write], n) => {
      cells[n].hidden = !used.has(key);
      setText(cells[n], reading?.[key] == null ? "–" : write(reading[key]));
    });
    return { element: el("tr", {}, el("td", {}, name), cells), update };
  });

  function update(rows) {
    columns.forEach(([, key], n) => {
      if (rows.some(([, reading]) => reading?.[key] != null)) used.add(key);
      headings[n].hidden = !used.has(key);
    });
    show(rows.map((row) => [row[0], row]));
    element.hidden = !rows.length;
  }
  return { element, update };
}
