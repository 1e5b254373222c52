// The banner of open alerts, and the log.

import { cameraUrl, json, repeat, request } from "./api.js";
import { el, keyedList } from "./dom.js";

const ORDER = ["critical", "warning", "info"];
const VIEW_FAULTS = ["dark", "covered", "blurred", "moved"];
const heading = (alert) => `${alert.severity === "critical" ? "▲▲" : "▲"} ${alert.severity.toUpperCase()}`;

function acknowledgeForm(alert) {
  const note = el("input", { placeholder: "Note", "aria-label": "Note", maxlength: 2000 });
  const error = el("span", { role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    await request(`/api/alerts/${alert.id}/acknowledge`, "POST", { note: note.value })
      .catch((failure) => (error.textContent = failure.message));
  }
  const label = alert.fault === "moved" ? "Accept the new view" : "Acknowledge";
  return el("form", { onsubmit }, note, el("button", {}, label), error);
}

function acceptViewButton(alert) {
  // Acknowledging a moved camera's alert accepts its view, so that needs no second button.
  if (!VIEW_FAULTS.includes(alert.fault) || (alert.fault === "moved" && alert.event === "raised")) return null;
  const error = el("span", { role: "alert" });
  async function onclick() {
    if (!confirm(`Does ${alert.camera} show all that it should? Its crowd alerts can then clear.`)) return;
    await request(`${cameraUrl(alert.camera)}/accept-view`, "POST")
      .catch((failure) => (error.textContent = failure.message));
  }
  return el("span", {}, el("button", { type: "button", onclick }, "Accept the new view"), error);
}

export function alertBanner(parent) {
  const show = keyedList(parent, (alert) => {
    const isNew = alert.event === "raised";
    return {
      element: el("div", { class: `alert ${alert.severity}${isNew ? " new" : ""}` },
        el("b", {}, heading(alert)), el("span", { class: "text" }, alert.text),
        isNew ? acknowledgeForm(alert) : el("span", {}, "✓ acknowledged", alert.note && `: ${alert.note}`),
        acceptViewButton(alert)),
    };
  });
  const rank = (alert) => (alert.event === "raised" ? 0 : 10) + ORDER.indexOf(alert.severity);
  return (alerts) => show([...alerts].sort((a, b) => rank(a) - rank(b)).map((a) => [a.id + a.event, a]));
}

function logEntry(first) {
  const [evidence, outcome] = [el("div", { class: "evidence" }), el("p", { class: "muted" })];
  const element = el("article", { class: `entry ${first.severity}` }, evidence,
    el("div", {},
      el("h2", {}, el("b", {}, heading(first)), " ", first.text),
      el("p", {}, `Raised ${new Date(first.raised_at).toLocaleString()}`), outcome));
  let shown;
  function update(alert) {
    const closed = `${alert.event === "cleared" ? "Cleared" : "Ended, not cleared,"} at `;
    outcome.textContent = (alert.open ? "Still open." : `${closed}${new Date(alert.at).toLocaleTimeString()}.`)
      + (alert.note == null ? "" : ` Acknowledged${alert.note ? `: ${alert.note}` : "."}`);
    if (shown === `${alert.snapshot} ${alert.clip}`) return;
    shown = `${alert.snapshot} ${alert.clip}`;
    evidence.replaceChildren(
      alert.clip ? el("video", { src: alert.clip, poster: alert.snapshot, controls: true, preload: "none" })
        : alert.snapshot ? el("img", { src: alert.snapshot, alt: "The picture when it was raised" })
          : el("span", { class: "muted" }, "No picture"));
  }
  return { element, update };
}

export function alertsPage() {
  const [list, empty] = [el("div", { class: "log" }), el("p", { class: "muted" })];
  const element = el("div", { class: "page" }, el("h1", {}, "Alert log"), empty, list);
  const show = keyedList(list, logEntry);
  repeat(element, 1500, async () => {
    const alerts = await json("/api/alerts");
    empty.textContent = alerts.length ? "" : "No alert has been raised.";
    show(alerts.map((alert) => [alert.id, alert]));
  });
  return { element };
}
