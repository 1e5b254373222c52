// The page that lists, adds and changes a camera's alert rules.

import { cameraUrl, json } from "./api.js";
import { ask } from "./ask.js";
import { cameraTabs } from "./camera.js";
import { el } from "./dom.js";
import { ruleForm } from "./rule-form.js";

export function rulesPage(name) {
  const url = `${cameraUrl(name)}/rules`;
  const [list, automatic, holder] = [el("ol", { class: "rules" }), el("div"), el("section", { hidden: true })];
  const verdict = el("p", { role: "status" }, "Loading…");
  const addButton = el("button", { class: "primary", hidden: true, onclick: () => open("New rule", null) }, "Add a rule");
  const say = (textContent, className = "") => Object.assign(verdict, { textContent, className });
  const fail = (error) => say(error.message, "error");
  const hasUnsavedWork = () => Boolean(form?.hasUnsavedWork());
  let [current, form] = [null, null];

  function show(answer) {
    [current, addButton.hidden] = [answer, false];
    list.replaceChildren(...answer.rules.map((rule, n) => el("li", { class: rule.severity ?? "warning" },
      el("span", {}, `${n + 1}. ${answer.descriptions[n]}`),
      el("button", { onclick: () => open(`Rule ${n + 1}`, rule) }, "Change"),
      el("button", { onclick: () => remove(rule, answer.descriptions[n]).catch(fail) }, "Delete"))));
    automatic.replaceChildren(...(answer.automatic.length ? [
      el("h2", {}, "Automatic rules"),
      el("p", { class: "muted" }, "These come with a zone's safety alerts, and with rules on density."),
      el("ul", {}, answer.automatic.map((text) => el("li", {}, text))),
    ] : []));
    say(answer.rules.length + answer.automatic.length ? "" : "There is no rule, so only this camera's faults raise alerts.", "muted");
  }

  /** Puts `after` in the place of `before` among the rules as they are now. Either may be null. */
  async function replace(before, after) {
    const latest = await json(url);
    const at = before ? latest.rules.findIndex((rule) => JSON.stringify(rule) === JSON.stringify(before)) : latest.rules.length;
    show(latest);
    if (at < 0) throw new Error("Someone else has changed or deleted this rule. The list shows the rules as they are now.");
    show(await json(url, "PUT", { version: latest.version, rules: latest.rules.toSpliced(at, 1, ...(after ? [after] : [])) }, 60000));
    say("Saved and applied.");
  }

  async function remove(rule, description) {
    if (await ask("Delete this rule?", [description], { delete: "Delete it" })) await replace(rule, null);
  }

  async function open(title, rule) {
    if (hasUnsavedWork() && !await ask("The rule that is open is not saved.", [], { discard: "Discard it" })) return;
    form = ruleForm(title, rule ?? {}, current, (changed) => replace(rule, changed).then(close), close);
    holder.replaceChildren(form.element);
    holder.hidden = false;
    form.focus();
    holder.scrollIntoView({ block: "nearest" });
  }

  function close() {
    [form, holder.hidden] = [null, true];
    holder.replaceChildren();
    addButton.focus();
  }

  json(url).then(show, fail);
  const element = el("div", { class: "page" }, cameraTabs(name, "rules"),
    el("div", { class: "rules-page" },
      el("section", {}, el("div", { class: "controls" }, el("h2", {}, "Alert rules"), addButton), verdict, list, automatic),
      holder));
  return { element, hasUnsavedWork };
}
