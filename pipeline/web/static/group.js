// A group's total, and its page.

import { groupUrl, request } from "./api.js";
import { el, setClass, setText } from "./dom.js";
import { historyPanel } from "./history.js";
import { severityLabel, worstSeverity } from "./severity.js";
import { refreshSite, site } from "./site.js";
import { duration, secondsBetween } from "./times.js";

const hasDoors = (group) => group.in_today != null;

function doubtOf(group) {
  const missing = group.missing.join(", ");
  if (!hasDoors(group)) return group.partial ? `◆ PARTIAL: no count from ${missing}` : "";
  if (!group.uncertain) return "";
  if (missing) return `◆ UNCERTAIN: ${missing} not watched`;
  return `◆ UNCERTAIN for ${duration(secondsBetween(group.uncertain_since, site.now))}`;
}

export function groupTotal(name, href) {
  const [state, count, detail, doubt] = [el("b", { class: "state" }), el("b", { class: "total" }), el("span"), el("b", { class: "doubt" })];
  const element = el(href ? "a" : "div", { href, "data-group": name }, state, el("span", {}, name), count, detail, doubt);

  function update(group) {
    const severity = !site.lost && worstSeverity(site.alerts.filter((alert) => alert.group === name));
    const unit = `${group.capacity ? `of ${group.capacity}` : "people"}${hasDoors(group) ? " inside" : ""}`;
    const doors = hasDoors(group) ? ` · ${group.in_today} in, ${group.out_today} out` : "";
    setClass(element, `group ${site.lost ? "stale" : severity ?? ""}`);
    setText(state, severity ? severityLabel(severity) : "");
    setText(count, site.lost ? "–" : group.count ?? `at least ${group.at_least}`);
    setText(detail, site.lost ? "" : unit + doors);
    setText(doubt, site.lost ? "" : doubtOf(group));
  }
  return { element, update };
}

function correctionForm(name) {
  const input = el("input", { type: "number", min: 0, step: 1, required: true });
  const outcome = el("p", { role: "status" });
  async function onsubmit(event) {
    event.preventDefault();
    const count = input.valueAsNumber;
    try {
      await request(`${groupUrl(name)}/occupancy`, "PUT", { count });
      Object.assign(outcome, { textContent: `Set to ${count}.`, className: "" });
      input.value = "";
      refreshSite();
    } catch (error) {
      Object.assign(outcome, { textContent: `Not set. ${error.message}`, className: "error" });
    }
  }
  return el("section", { class: "wide", hidden: true }, el("h2", {}, "Correct the number inside"),
    el("p", { class: "muted" }, "The number is uncertain from the moment that a door is not watched, until it is corrected or reset."),
    el("form", { class: "controls", onsubmit }, el("label", {}, "People inside now", input), el("button", {}, "Correct")), outcome);
}

export function groupPage(name) {
  const [total, correction, history] = [groupTotal(name), correctionForm(name), historyPanel(groupUrl(name))];
  const missing = el("p", { class: "error wide" });
  const element = el("div", { class: "page" }, el("div", { class: "heading" }, el("h1", {}, name)),
    el("div", { class: "columns" }, missing, el("div", { class: "groups wide" }, total.element), correction, history.element));

  function update() {
    const group = site.groups.find((each) => each.group === name);
    setText(missing, group ? "" : "There is no such group, or it has no total yet.");
    total.element.hidden = !group;
    correction.hidden = !group || !hasDoors(group);
    if (group) total.update(group);
  }
  return { element, update };
}
