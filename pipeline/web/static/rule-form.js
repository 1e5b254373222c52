// The form for one alert rule.

import { el } from "./dom.js";

const option = (value, text, more = {}) => el("option", { value, ...more }, text);
const number = (value, more = {}) => el("input", { type: "number", step: "any", min: 0, value, ...more });
const labelled = (text, input, note) => el("div", { class: "field" }, el("label", {}, text, input), note && el("small", {}, note));

/** `onSave` gets the rule as cameras.yaml has it, and may throw the reason why it is refused. */
export function ruleForm(title, rule, { places, site_time }, onSave, onCancel) {
  const placeName = ({ kind, name }) => ({ picture: "The whole picture", zone: `Zone: ${name}`, line: `Line: ${name}` })[kind];
  const place = el("select", { onchange: () => showMeasures(metric.value) }, places.map((each, n) =>
    option(n, placeName(each), { selected: rule[each.kind] === each.name })));
  const metric = el("select", { onchange: chooseMeasure });
  const side = el("select", { onchange: () => showUnit() }, option("above", "Above"), option("below", "Below", { selected: "below" in rule }));
  const [level, unit] = [number(rule.above ?? rule.below, { required: true }), el("span")];
  const severity = el("select", {}, ["info", "warning", "critical"].map((each) =>
    option(each, each[0].toUpperCase() + each.slice(1), { selected: each === (rule.severity ?? "warning") })));
  const hours = el("input", { type: "text", value: rule.during?.join("; "), placeholder: "Always" });
  const clearLevel = number(rule.clear_below ?? rule.clear_above);
  const [riseS, clearS] = [number(rule.for, { placeholder: 2 }), number(rule.clear_for, { placeholder: 5 })];
  const refusal = el("p", { class: "error", role: "alert" });

  function showMeasures(chosen) {
    metric.replaceChildren(...places[place.value].measures.map(({ metric: key, label, needs }) =>
      option(key, needs ? `${label} (needs ${needs})` : label, { selected: key === chosen })));
    showUnit();
  }

  function showUnit() {
    unit.textContent = places[place.value].measures.find((each) => each.metric === metric.value).unit || "people";
    clearLevel.placeholder = side.value === "above" ? "80% of the level" : "125% of the level";
  }

  function chooseMeasure() {
    side.value = ["time_to_limit", "speed"].includes(metric.value) ? "below" : "above";
    showUnit();
  }

  function read() {
    const { kind, name } = places[place.value];
    const typed = (input) => (input.value === "" ? null : Number(input.value));
    return {
      ...rule, zone: null, line: null, above: null, below: null, clear_above: null, clear_below: null,
      ...(name === null ? {} : { [kind]: name }),
      metric: metric.value,
      [side.value]: typed(level),
      [side.value === "above" ? "clear_below" : "clear_above"]: typed(clearLevel),
      for: typed(riseS),
      clear_for: typed(clearS),
      severity: severity.value,
      during: hours.value.split(";").map((part) => part.trim()).filter(Boolean),
    };
  }

  async function onsubmit(event) {
    event.preventDefault();
    saveButton.disabled = true;
    await onSave(read()).catch((error) => (refusal.textContent = error.message));
    saveButton.disabled = false;
  }

  showMeasures(rule.metric ?? "count");
  const untouched = JSON.stringify(read());
  const saveButton = el("button", { class: "primary" }, "Save and apply");
  const element = el("form", { class: "form", onsubmit, "aria-label": title }, el("h2", {}, title),
    labelled("Where", place), labelled("Measure", metric),
    labelled("Alert when it is", side), labelled(el("span", {}, "Level (", unit, ")"), level),
    labelled("Severity", severity), labelled("Clearing level", clearLevel),
    labelled("Seconds to rise", riseS), labelled("Seconds to clear", clearS),
    labelled("Hours", hours, `Such as Mon-Fri 23:30-05:00; Sat,Sun. At the site it is now ${site_time}.`),
    refusal, el("div", { class: "controls" }, saveButton, el("button", { type: "button", onclick: onCancel }, "Cancel")));
  return { element, focus: () => place.focus(), hasUnsavedWork: () => JSON.stringify(read()) !== untouched };
}
