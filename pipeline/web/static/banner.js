// The open alerts, which stay in view above every page.

import { askToAcceptView } from "./accept-view.js";
import { cameraPage, cameraUrl } from "./api.js";
import { now, sleep } from "./clock.js";
import { el, keyedList, setClass, setText } from "./dom.js";
import { hasUnsentNote, noteForm } from "./note-form.js";
import { SEVERITIES, severityLabel } from "./severity.js";

const VIEW_FAULTS = ["dark", "covered", "blurred", "moved"];
const SETTLE_MS = 800;
const REST_MS = 20000;

/** Those that sound the alarm come first. After them, an acknowledged alert still outranks a milder one. */
const ORDER = ["new critical", "new warning", "critical", "warning", "new info", "info"];
const rank = (alert) => ORDER.indexOf(`${alert.event === "raised" ? "new " : ""}${alert.severity}`);

function statusOf(alert) {
  if (!alert.open) return "This alert has closed. Your note is not sent yet.";
  const notes = alert.steps.map((step) => step.note).filter(Boolean).join(" · ");
  return alert.event === "raised" ? notes : `✓ acknowledged${notes && `: ${notes}`}`;
}

function alertRow(first) {
  const form = noteForm(first);
  const href = first.camera ? cameraPage(first.camera) : cameraPage(first.group, "group");
  const [text, status] = [el("a", { href, class: "text", "aria-live": "off" }), el("span", { class: "status" })];
  const accept = () => askToAcceptView(first.camera, () => form.send(`${cameraUrl(first.camera)}/accept-view`));
  const acceptButton = el("button", { type: "button", onclick: accept }, "Accept the new view");
  const element = el("div", { "data-id": first.id },
    el("div", { class: "what" }, el("b", {}, severityLabel(first.severity)), " ", text, " ", status), form.element);
  form.element.lastChild.before(acceptButton);

  function update(alert) {
    const isNew = alert.event === "raised";
    setClass(element, `alert ${alert.severity}${isNew ? " new" : ""}${alert.open ? "" : " closed"}`);
    setText(text, alert.text_now ?? (alert.metric === "health" ? alert.text : `${alert.text} when it rose`));
    setText(status, statusOf(alert));
    // Acknowledging a moved camera's alert accepts its view, so that needs no second button.
    acceptButton.hidden = !alert.open || !VIEW_FAULTS.includes(alert.fault) || (alert.fault === "moved" && isNew);
    form.update(alert);
  }
  return { element, update };
}

/** A click that was aimed at one alert must not land on another that has just taken its place. */
function guardAgainstSlips(list) {
  const heldAt = new WeakMap();
  let places = new Map();
  list.addEventListener("click", (event) => {
    const isSlip = event.detail > 1 || (event.detail === 1 && event.target.ariaDisabled);
    if (event.target.matches("button") && isSlip) {
      event.preventDefault();
      event.stopPropagation();
    }
  }, true);

  async function hold(row) {
    const buttons = row.querySelectorAll("button");
    const mine = now();
    heldAt.set(row, mine);
    buttons.forEach((button) => (button.ariaDisabled = "true"));
    await sleep(SETTLE_MS);
    if (heldAt.get(row) === mine) buttons.forEach((button) => (button.ariaDisabled = null));
  }

  return (hasScrolled) => {
    const before = places;
    places = new Map([...list.children].map((row) => [row, `${row.offsetLeft} ${list.offsetTop + row.offsetTop}`]));
    const taken = new Set(before.values());
    for (const [row, place] of places) {
      const hasMoved = before.has(row) ? before.get(row) !== place : taken.has(place);
      if (hasMoved || hasScrolled) hold(row);
    }
  };
}

/** Says on `button` how many alerts are scrolled out of sight, and goes to them. */
function cueHiddenRows(list, button) {
  const hiddenRows = () => [...list.children].filter((row) => {
    const slack = row.offsetHeight / 4;
    return row.offsetTop + slack < list.scrollTop || row.offsetTop + row.offsetHeight - slack > list.scrollTop + list.clientHeight;
  });
  const nextRow = (rows) => rows.find((row) => row.offsetTop > list.scrollTop) ?? rows[0];
  function show() {
    const rows = hiddenRows();
    button.hidden = !rows.length;
    if (!rows.length) return;
    const counts = SEVERITIES.map((severity) => [rows.filter((row) => row.matches(`.${severity}`)).length, severity]);
    const detail = counts.filter(([count]) => count).map((pair) => pair.join(" ")).join(", ");
    setText(button, `${nextRow(rows).offsetTop > list.scrollTop ? "↓" : "↑"} ${rows.length} more: ${detail}`);
    setClass(button, SEVERITIES.find((severity) => rows.some((row) => row.matches(`.new.${severity}`))) ?? "");
  }
  button.addEventListener("click", () => (list.scrollTop = nextRow(hiddenRows()).offsetTop));
  list.addEventListener("scroll", show);
  return show;
}

/** Returns a function that shows the site's open alerts in `list`. */
export function alertBanner(list, moreButton) {
  const [show, holdMovedRows, showCue] = [keyedList(list, alertRow), guardAgainstSlips(list), cueHiddenRows(list, moreButton)];
  let [shown, usedAt] = [new Map(), now()];
  for (const type of ["scroll", "pointermove", "keydown"]) list.addEventListener(type, () => (usedAt = now()));

  return (site) => {
    const before = shown;
    const noted = [...list.children].filter(hasUnsentNote).map((row) => before.get(row.dataset.id));
    shown = new Map(site.alerts.map((alert) =>
      [alert.id, { ...alert, rank: rank(alert), text_now: site.lost ? null : alert.text_now }]));
    // While someone writes a note on an alert, it keeps its place, even if it closes.
    for (const old of noted) {
      shown.set(old.id, { ...shown.get(old.id) ?? { ...old, open: false, event: "cleared", text_now: null }, rank: old.rank });
    }
    if (!shown.size && !before.size) return;
    const worstFirst = [...shown.values()].sort((a, b) => a.rank - b.rank || b.raised_at.localeCompare(a.raised_at));
    show(worstFirst.map((alert) => [alert.id, alert]));

    const scrolledTo = list.scrollTop;
    const hasNewWorst = worstFirst.some((alert) => alert.rank === worstFirst[0].rank && !before.has(alert.id));
    if (hasNewWorst || (now() - usedAt > REST_MS && !noted.length)) list.scrollTop = 0;
    holdMovedRows(list.scrollTop !== scrolledTo);
    showCue();
  };
}
