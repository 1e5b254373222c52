// The alert log.

import { json, repeatInView } from "./api.js";
import { el, keyedList, setText } from "./dom.js";
import { hasUnsentNote, noteForm } from "./note-form.js";
import { severityLabel } from "./severity.js";
import { site } from "./site.js";
import { dateAndTime, duration, secondsBetween } from "./times.js";

const [PAGE, MOST] = [50, 2000];
const STEPS = { raised: "Raised", acknowledged: "Acknowledged", note: "Note", cleared: "Cleared", ended: "Ended, not cleared" };

function stepRow(step, raised) {
  const after = duration(secondsBetween(raised.at, step.at));
  const remark = {
    acknowledged: `, after ${after}`,
    cleared: `, having lasted ${after}`,
    ended: `, when it could no longer be watched, after ${after}`,
  }[step.event];
  return [el("dt", {}, STEPS[step.event]),
    el("dd", {}, dateAndTime(step.at), remark, step.recorded_at && ` (in the recording: ${dateAndTime(step.recorded_at)})`,
      step.note && el("q", {}, step.note))];
}

function evidence({ clip, snapshot, why_no_clip: why }) {
  const reason = el("p", { class: "muted" }, why);
  const onerror = () => (reason.textContent = "The clip could not be played. It may just have expired.");
  if (clip) return [el("video", { src: clip, poster: snapshot, controls: true, preload: "none", onerror }), reason];
  return snapshot ? [el("img", { src: snapshot, alt: "The picture when it was raised" }), reason] : [reason];
}

function logEntry(first, reload) {
  const [pictures, steps, outcome] = [el("div", { class: "evidence" }), el("dl"), el("p", { class: "outcome" })];
  const form = noteForm(first, reload);
  const element = el("article", { class: `entry ${first.severity}` },
    el("div", {}, el("h2", {}, el("b", {}, severityLabel(first.severity)), " ", first.text), steps, outcome, form.element),
    pictures);
  let shownEvidence, shownSteps;

  function update(alert) {
    form.update(alert);
    const isUnheeded = !alert.steps.some((step) => step.event === "acknowledged");
    const openFor = alert.open && site.now && `Still open, after ${duration(secondsBetween(alert.raised_at, site.now))}.`;
    setText(outcome, openFor || (isUnheeded ? "Nobody acknowledged it." : ""));
    if (shownSteps !== alert.steps.length) steps.replaceChildren(...alert.steps.flatMap((step) => stepRow(step, alert.steps[0])));
    shownSteps = alert.steps.length;
    const newEvidence = `${alert.snapshot} ${alert.clip} ${alert.why_no_clip}`;
    if (shownEvidence !== newEvidence) pictures.replaceChildren(...evidence(alert));
    shownEvidence = newEvidence;
  }
  return { element, update };
}

export function alertsPage() {
  const [list, message] = [el("div", { class: "log" }), el("p", { class: "muted", role: "status" })];
  const older = el("button", { hidden: true, onclick: showOlder }, "Show older alerts");
  const element = el("div", { class: "page" }, el("h1", {}, "Alert log"), message, list, older);
  const show = keyedList(list, (alert) => logEntry(alert, reload));
  let [limit, shown] = [PAGE, []];

  const reload = repeatInView(element, 2000, async () => {
    const alerts = await json(`/api/alerts?limit=${limit}`);
    // A new alert must not push out the one that someone is writing a note on.
    const isBeingNoted = (old, n) => hasUnsentNote(list.children[n]) && !alerts.some((alert) => alert.id === old.id);
    shown = [...alerts, ...shown.filter(isBeingNoted)];
    setText(message, alerts.length ? "" : "No alert has been raised.");
    older.hidden = alerts.length < limit || limit >= MOST;
    show(shown.map((alert) => [alert.id, alert]));
  }, (error) => setText(message, `This list is not up to date. ${error.message}`));

  function showOlder() {
    limit = Math.min(MOST, limit + PAGE);
    reload();
  }
  return { element, hasUnsavedWork: () => hasUnsentNote(list) };
}
