// The history of a camera, a zone or a group: its chart, its peak, and its CSV.

import { json, repeatInView } from "./api.js";
import { MEASURES, historyChart } from "./chart.js";
import { el, options, setOptions } from "./dom.js";

const PERIODS = [[10, "10 minutes"], [60, "Hour"], [1440, "Day"], [10080, "Week"]];

/** `url` is the camera's or the group's. */
export function historyPanel(url) {
  const chart = historyChart();
  const download = el("a", { class: "button", download: true }, "Download CSV");
  const zone = el("select", { "aria-label": "Zone", hidden: true, onchange: load });
  const measure = el("select", { "aria-label": "Measure", onchange: () => history && chart.show(history, measure.value) },
    options([["count", MEASURES.count.label]]));
  const minutes = el("select", { "aria-label": "Period", onchange: load }, options(PERIODS));
  const element = el("section", { class: "wide history" },
    el("div", { class: "controls" }, el("h2", {}, "History"), zone, measure, minutes, download), chart.element);
  let [history, query] = [null, null];

  const reload = repeatInView(element, () => (minutes.value > 60 ? 30000 : 4000), async () => {
    const asked = query;
    const reply = await json(`${url}/history?${asked}`).catch((error) => error);
    if (asked !== query) return;
    history = reply instanceof Error ? null : reply;
    if (!history) return chart.say(`The history could not be loaded. ${reply.message}`);
    const isOffered = ([key, { highest }]) => key === "count" || key === measure.value || history.steps.some((step) => step[highest] != null);
    setOptions(measure, Object.entries(MEASURES).filter(isOffered).map(([key, { label }]) => [key, label]));
    measure.hidden = measure.length < 2;
    chart.show(history, measure.value);
  });

  function load() {
    query = new URLSearchParams({ ...(zone.value && { zone: zone.value }), minutes: minutes.value });
    download.href = `${url}/history.csv?${query}`;
    history = null;
    chart.say("Loading…");
    reload();
  }

  function setZones(zones) {
    setOptions(zone, [["", "Whole picture"], ...zones.map((each) => [each, each])]);
    zone.hidden = !zones.length;
  }
  load();
  return { element, setZones };
}
