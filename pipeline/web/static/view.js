// What has been learned of a camera's view, and the points in it that have not moved for hours.

import { cameraUrl, json, repeatInView, request } from "./api.js";
import { el, keyedList, setText } from "./dom.js";
import { duration } from "./times.js";

/** `mark` is given the still points, to number them on the picture. */
export function viewPanels(name, mark) {
  const [description, list, error] = [el("p", { class: "muted" }), el("div"), el("p", { class: "error", role: "alert" })];
  const fit = el("section", { class: "wide fit", hidden: true }, el("h2", {}, "How this view is counted"), description);
  const stillPoints = el("section", { class: "wide still-points", hidden: true }, el("h2", {}, "Points that have not moved"),
    el("p", { class: "muted" }, "Each may be a thing, such as a tripod or a poster, or a person who needs help. Look first. "
      + "An ignored point is counted again whenever it looks different."),
    list, error);

  const show = keyedList(list, (point) => {
    const [number, text, button] = [el("b"), el("span"), el("button", { onclick: toggle })];
    async function toggle(event) {
      if (event.detail > 1) return;
      await request(`${cameraUrl(name)}/still-points/${point.id}`, "PUT", { ignored: !point.ignored })
        .then(() => setText(error, ""), (failure) => setText(error, `Not changed. ${failure.message}`));
      reload();
    }
    function update(newest) {
      point = newest;
      setText(number, `Point ${point.number}`);
      setText(text, `${point.ignored ? "Ignored" : "Counted"}, and still for ${duration(point.still_s)}`);
      setText(button, point.ignored ? "Count it again" : "Ignore it");
    }
    return { element: el("div", { class: "controls" }, number, text, button), update };
  });

  // A point keeps its number when another goes, so that the one on the picture is the one that is ignored.
  const numbers = new Map();
  const numberOf = (id) => numbers.get(id) ?? numbers.set(id, numbers.size + 1).get(id);

  function showView(view) {
    const points = (view?.still_points ?? []).map((point) => ({ ...point, number: numberOf(point.id) }));
    setText(description, view?.description.join("\n") ?? "");
    [fit.hidden, stillPoints.hidden] = [!view, !points.length];
    show(points.map((point) => [point.id, point]));
    mark(points);
  }
  const reload = repeatInView(fit, 3000, async () => showView(await json(`${cameraUrl(name)}/view`)), () => showView(null));
  return { fit, stillPoints };
}
