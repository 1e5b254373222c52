// Fine-tuning the site's model on its saved stills, and changing to the result or back.

import { json, repeat } from "./api.js";
import { ask } from "./ask.js";
import { el, fixed, table } from "./dom.js";

const URL = "/api/fine-tuning";
const STAGES = {
  starting: "Starting",
  before: "Measuring the weights in use",
  training: "Training",
  quantising: "Making the weights quick",
  after: "Measuring the new weights",
  cancelling: "Cancelling",
};

/** `onModel` gets the name of the model in use, again and again. */
export function fineTuningPanel(onModel) {
  const [news, refusal, result] = [el("p", { role: "status" }), el("p", { class: "error", role: "alert" }), el("div")];
  const bar = el("progress", { hidden: true, "aria-label": "Fine-tuning" });
  let [turn, outcome, shownResult] = [0, null, null];
  const action = (text, path, method, isWanted = async () => true) => el("button", {
    hidden: true,
    async onclick() {
      if (!await isWanted()) return;
      [turn, refusal.textContent] = [turn + 1, ""];
      await json(URL + path, method, undefined, 60000).then(show, (error) => (refusal.textContent = error.message));
    },
  }, text);
  const start = action("Fine-tune", "", "POST");
  const cancel = action("Cancel", "", "DELETE");
  const use = action("Use the new weights", "/use", "POST", async () => outcome.after <= outcome.before
    || ask("The new weights count worse than those that they started from.", [], { use: "Use them anyway" }));
  const goBack = action("Go back", "/go-back", "POST");
  const element = el("section", { class: "fine-tuning" }, el("h2", {}, "Fine-tuning"),
    el("p", { class: "muted" }, "All cameras share one model, which learns from all their saved stills. Live counting goes first, so this takes longer on a busy machine."),
    news, bar, result, refusal, el("div", { class: "controls" }, use, goBack, start, cancel));

  function describeResult({ start: from, trained_on, outcome: { overall, cameras }, unmeasured, is_in_use }, model) {
    const others = unmeasured.length > 3 ? `${unmeasured.length} cameras` : unmeasured.join(", ");
    const row = ([camera, { stills, before, after }]) =>
      el("tr", {}, [camera, stills, fixed(before), fixed(after)].map((cell) => el("td", {}, cell)));
    return [
      el("p", {}, `The new weights learnt from ${trained_on} stills. On ${overall.stills} others, the error went from `,
        el("b", {}, fixed(overall.before)), " to ", el("b", {}, fixed(overall.after)), "."),
      Object.keys(cameras).length > 1 ? table(["Camera", "Stills", "Before", "After"], el("tbody", {}, Object.entries(cameras).map(row))) : "",
      el("p", { class: "error" }, others && `Their effect on ${others} is not known. Save stills there to see it.`),
      el("p", { class: "error" }, is_in_use || from === model ? "" : "They were compared with another model than the one in use."),
      el("p", {}, is_in_use ? "They are in use, on every camera." : "They are not in use."),
    ];
  }

  function show(status) {
    const { is_running, progress: { stage, share, error }, obstacle } = status;
    const percent = stage === "training" ? `: ${Math.floor(100 * share)}%` : "";
    const ending = { failed: `Fine-tuning failed: ${error}.`, cancelled: "Fine-tuning was cancelled." }[stage];
    [turn, outcome] = [turn + 1, status.result?.outcome.overall];
    news.textContent = is_running ? `${STAGES[stage]}${percent}. You can leave this page.` : [ending, obstacle].filter(Boolean).join("\n");
    if (percent) bar.value = share;
    else bar.removeAttribute("value");
    if (shownResult !== (shownResult = JSON.stringify([status.result, status.model]))) {
      result.replaceChildren(...(status.result ? describeResult(status.result, status.model) : []));
    }
    [bar.hidden, cancel.hidden, start.hidden, start.disabled] = [!is_running, !is_running, is_running, Boolean(obstacle)];
    [use.hidden, goBack.hidden] = [!status.result || status.result.is_in_use, !status.can_go_back];
    use.classList.toggle("primary", outcome?.after < outcome?.before);
    onModel(status.model);
  }

  repeat(element, 1500, async () => {
    const mine = turn;
    const status = await json(URL);
    if (mine === turn) show(status);
  }, (error) => (news.textContent = error.message));
  return element;
}
