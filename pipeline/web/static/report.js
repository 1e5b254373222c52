// Choosing the period of a report.

import { el, setOptions, setText } from "./dom.js";
import { onSiteClock } from "./times.js";

/** The first day and the day after the last, counted from today. */
const PERIODS = { Today: [0, 1], Yesterday: [-1, 0], "Last 7 days": [-7, 0], "Last 30 days": [-30, 0] };

export function reportPage() {
  const [from, to] = [0, 1].map(() => el("input", { type: "datetime-local", oninput: link }));
  const camera = el("select", { onchange: link });
  // The report opens in a tab of its own, so that this one goes on sounding alerts.
  const open = el("a", { class: "button primary", target: "_blank" }, "Open the report");
  const download = el("a", { class: "button", download: true }, "Download");
  const error = el("p", { class: "error", role: "alert" });
  let siteNow;

  function choose(days) {
    const midnight = (day) => `${new Date(onSiteClock(siteNow) + day * 86400000).toISOString().slice(0, 10)}T00:00`;
    [from.value, to.value] = days.map(midnight);
    link();
  }

  function link() {
    const query = new URLSearchParams(Object.entries({ from: from.value, to: to.value, camera: camera.value }).filter(([, value]) => value));
    const isBackwards = from.value && to.value && from.value >= to.value;
    setText(error, isBackwards ? "The end must be after the start." : "");
    open.hidden = download.hidden = isBackwards;
    open.href = `/report.html?${query}`;
    query.set("download", "true");
    download.href = `/report.html?${query}`;
  }

  const element = el("div", { class: "page" }, el("div", { class: "heading" }, el("h1", {}, "Report")),
    el("section", { class: "report" },
      el("p", { class: "muted" }, "One page to forward: footfall, peaks, waits, alerts and downtime. Times are the site's. "
        + "With no period, it covers today, or the whole of a site's recordings."),
      el("div", { class: "controls" }, Object.entries(PERIODS).map(([text, days]) => el("button", { onclick: () => choose(days) }, text))),
      el("div", { class: "controls" }, el("label", {}, "From", from), el("label", {}, "To", to), el("label", {}, "Camera", camera)),
      error, el("div", { class: "controls" }, open, download)));

  function update(site) {
    siteNow = site.now;
    setOptions(camera, [["", "Whole site"], ...site.cameras.map((each) => [each.camera, each.camera])]);
  }
  link();
  return { element, update };
}
