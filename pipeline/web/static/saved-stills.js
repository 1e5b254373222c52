// The model's error on one camera's saved stills, and the list of those.

import { json, repeat } from "./api.js";
import { ask } from "./ask.js";
import { el, fixed, table } from "./dom.js";

const WHEN = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };

export function savedStills(url) {
  const [figures, rows, command] = [el("div", { class: "error-figures" }), el("tbody"), el("code")];
  const details = el("details", { hidden: true }, el("summary", {}, "Saved stills"),
    table(["Saved", "Marked", "Found", ""], rows), el("p", { class: "muted" }, "This gives the same error:"), command);
  const element = el("section", {}, el("h2", {}, "This camera's error"), figures, details);
  const tell = (text, className = "muted") => figures.replaceChildren(el("p", { class: className }, text));
  const fail = (error) => tell(error.message, "error");
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  let [isOutdated, shownModel, turn] = [true, null, 0];

  function row({ id, saved_at, labelled, found }) {
    const when = new Date(1000 * saved_at).toLocaleString([], WHEN);
    async function remove() {
      if (await ask(`Delete the still of ${when}, with its labels?`, [], { delete: "Delete it" })) {
        await json(`${url}/${encodeURIComponent(id)}`, "DELETE").then(show, fail);
      }
    }
    const cells = [when, labelled, found, el("button", { onclick: remove }, "Delete")];
    return el("tr", {}, cells.map((cell) => el("td", {}, cell)));
  }

  function show({ stills, people, mae, bias, folder, model, pending, saved }) {
    [isOutdated, shownModel, turn, details.hidden] = [pending > 0, model, turn + 1, !stills];
    rows.replaceChildren(...saved.toReversed().map(row));
    command.textContent = `crowdwatch eval ${quoted(folder)} --model ${quoted(model)}`;
    if (!stills) return tell("No still is saved yet.");
    if (pending) return tell(`Counting the saved stills: ${stills - pending} of ${stills}.`);
    const learnt = saved.filter((still) => still.was_trained_on).length;
    figures.replaceChildren(
      el("p", {}, "The count is off by ", el("b", {}, fixed(mae)), ` on average, with a bias of ${fixed(bias)}.`),
      el("p", { class: "muted" }, `Saved stills: ${stills}, with ${fixed(people / stills)} people on average.`),
      el("p", { class: "error" }, learnt ? `The model was trained on ${learnt} of them, so its error on new pictures is likely to be larger.` : ""));
  }

  function outdate() {
    [isOutdated, turn] = [true, turn + 1];
    if (!details.hidden) tell("Counting the saved stills.");
  }

  repeat(element, 500, async () => {
    const mine = turn;
    const answer = isOutdated && await json(url, "GET", undefined, 60000);
    if (answer && mine === turn) show(answer);
  }, fail);
  return { element, show, outdate, followModel: (model) => !isOutdated && model !== shownModel && outdate() };
}
