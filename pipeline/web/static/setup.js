// The page for drawing zones, lines, areas and floor marks, and saving them.

import { cameraUrl, json, repeat, request } from "./api.js";
import { ask } from "./ask.js";
import { cameraTabs } from "./camera.js";
import { el } from "./dom.js";
import { shapeCanvas } from "./shape-canvas.js";
import { shapeList } from "./shape-list.js";
import { KINDS, fromSettings, isAlike, merged, newShape, renames, toSettings } from "./shapes.js";
import { undoHistory } from "./undo.js";

const SAVING = "Saving…";
const NO_PICTURE = "The camera has sent no picture, so its shapes cannot be drawn or moved. The rest can be changed.";

function describeDoubt({ typed_m2: typed, measured_m2: measured }) {
  const effect = typed < measured ? `${(measured / typed).toFixed(1)} times too high` : `${Math.round(100 * (1 - measured / typed))}% too low`;
  return `the floor marks give ${measured} m², not ${typed}. If they are right, the mean density reads ${effect}.`;
}

export function setupPage(name) {
  const body = el("div", {}, "Loading…");
  const element = el("div", { class: "page" }, cameraTabs(name, "setup"), body);
  let editor = null;
  repeat(element, 2000, async () => {
    if (!editor) {
      editor = shapeEditor(name, await json(`${cameraUrl(name)}/setup`));
      body.replaceChildren(...editor.elements);
    }
    await editor.refresh();
  }, (error) => editor || body.replaceChildren(el("p", { class: "error" }, error.message)));
  return { element, hasUnsavedWork: () => Boolean(editor?.hasUnsavedWork()) };
}

function shapeEditor(name, setup) {
  const url = `${cameraUrl(name)}/setup`;
  let [version, saved] = [setup.version, fromSettings(setup.shapes)];
  let state = { ...structuredClone(saved), draft: [], kind: "zone" };
  let [turn, saves, isSaving, previewTimer, pictureHides] = [0, 0, false, null, null];
  const acceptedDoubts = new Set();

  const history = undoHistory(() => state, (earlier) => ((state = earlier), changed()));
  const canvas = shapeCanvas(() => state, { onCorner: addCorner, onClose: finish, onMove: edited });
  const list = shapeList({
    onEdit: (field) => (canvas.draw(), edited(field)),
    onDelete: (shape) => (state.shapes.splice(state.shapes.indexOf(shape), 1), changed()),
    onFocus: canvas.highlight,
  });
  const [hint, geometry] = [el("p", { class: "muted hint" }), el("p", { class: "muted geometry" })];
  const verdict = el("p", { role: "status" });
  const tools = Object.entries(KINDS).map(([kind, { label }]) => el("button", { value: kind, onclick: () => choose(kind) }, label));
  const finishButton = el("button", { onclick: finish }, "Finish");
  const saveButton = el("button", { class: "primary", onclick: save }, "Save and apply");
  const elements = [
    el("div", { class: "editor" },
      el("div", { class: "stage" },
        el("div", { class: "controls" }, tools, finishButton,
          el("button", { onclick: () => loadPicture().catch(fail) }, "New picture")),
        hint, canvas.element),
      el("section", {}, el("h2", {}, "Shapes"), list.element, geometry)),
    el("div", { class: "action-bar" }, verdict, history.buttons, saveButton),
  ];
  const hasUnsavedWork = () => state.draft.length > 0 || !isAlike(state, saved);
  const say = (textContent, className = "") => Object.assign(verdict, { textContent, className });
  const fail = (error) => say(error.message, "error");
  const change = () => ({ version, shapes: toSettings(state), renamed: renames(saved, state) });
  changed();

  function showTools() {
    hint.textContent = canvas.hasPicture() ? KINDS[state.kind].hint : pictureHides ? NO_PICTURE : "Loading the picture…";
    tools.forEach((tool) => tool.setAttribute("aria-pressed", tool.value === state.kind));
    finishButton.disabled = state.draft.length < KINDS[state.kind].fewest;
  }

  function changed() {
    showTools();
    canvas.draw();
    list.show(state);
    edited();
  }

  function edited(run = null) {
    history.note(run);
    turn += 1;
    say(hasUnsavedWork() ? "Not saved yet." : "");
    clearTimeout(previewTimer);
    previewTimer = setTimeout(preview, 200);
  }

  function addCorner(point) {
    state.draft.push(point);
    if (state.draft.length === KINDS[state.kind].most) finish();
    else changed();
  }

  function finish() {
    state.shapes.push(newShape(state.kind, canvas.tidied(state.draft), state.shapes));
    state.draft = [];
    changed();
  }

  /** Finishes the shape that is being drawn, or asks. Returns whether there is none left. */
  async function settleDraft() {
    const { draft, kind } = state;
    if (draft.length >= KINDS[kind].fewest) finish();
    else if (draft.length) {
      const question = `The ${KINDS[kind].label.toLowerCase()} has only ${draft.length} of the ${KINDS[kind].fewest} points that it needs.`;
      if (!await ask(question, [], { discard: "Discard it" }, "Go on drawing")) return false;
      state.draft = [];
      changed();
    }
    return true;
  }

  async function choose(kind) {
    if (kind === state.kind || (state.draft.length && !await settleDraft())) return;
    state.kind = kind;
    showTools();
  }

  function showPreview({ description = [], grid = [], area_doubts = [] }) {
    geometry.textContent = description.join("\n").replace(/^the camera is/, "The camera is");
    canvas.setGrid(grid);
    list.annotate((shape) => {
      const doubt = shape.kind === "zone" && area_doubts.find(({ zone }) => zone === shape.name);
      return doubt ? `Check the area: ${describeDoubt(doubt)}` : null;
    });
  }

  async function preview() {
    const mine = turn;
    try {
      const answer = await json(`${url}/preview`, "POST", change());
      if (mine === turn) showPreview(answer);
    } catch (error) {
      // After a conflict, `refresh` brings the other changes in.
      if (mine !== turn || error.status === 409) return;
      showPreview({});
      fail(error);
    }
  }

  /** Returns whether to go on saving. */
  async function confirmAreas(doubts) {
    const fresh = doubts.filter((doubt) => !acceptedDoubts.has(JSON.stringify(doubt)));
    if (!fresh.length) return true;
    const answer = await ask("An area disagrees with the floor marks.", fresh.map((each) => `"${each.zone}": ${describeDoubt(each)}`),
      { keep: "Keep the typed area", measured: "Use the floor marks' area" });
    for (const doubt of fresh) {
      if (answer === "keep") acceptedDoubts.add(JSON.stringify(doubt));
      if (answer === "measured") delete state.shapes.find((s) => s.kind === "zone" && s.name === doubt.zone).rest.area_m2;
    }
    changed();
    return Boolean(answer);
  }

  async function save() {
    if (isSaving || (state.draft.length && !await settleDraft())) return;
    [isSaving, saves] = [true, saves + 1];
    say(SAVING);
    try {
      const { area_doubts, dependants } = await json(`${url}/preview`, "POST", change());
      if (!await confirmAreas(area_doubts)) return;
      const remove = dependants.length > 0;
      if (remove && !await ask("These name a shape that you have deleted.", dependants, { remove: "Remove them and save" })) return;
      const sent = structuredClone({ shapes: state.shapes, camera: state.camera });
      const answer = await json(url, "PUT", { ...change(), remove_dependants: remove }, 60000);
      [version, saved] = [answer.version, sent];
      edited();
      if (!hasUnsavedWork()) say("Saved and applied.");
      updatePicture(answer).catch(() => {});
    } catch (error) {
      if (error.status !== 409 || !await json(url).then(bringIn, () => false)) fail(error);
    } finally {
      isSaving = false;
      if (verdict.textContent === SAVING) edited();
    }
  }

  /** Takes in what someone else has saved, and keeps the work here. Returns whether there was any. */
  function bringIn(theirs) {
    if (theirs.version === version) return false;
    const [base, mine] = merged(saved, state, theirs.shapes);
    [version, saved, state] = [theirs.version, base, { ...state, ...mine }];
    // Undoing past this point would take their shapes away unnoticed.
    history.reset();
    changed();
    say(`Someone else has changed these shapes, and their changes are now shown.${hasUnsavedWork() ? " Yours are not saved yet." : ""}`, "error");
    return true;
  }

  async function loadPicture() {
    const blob = await request(`${cameraUrl(name)}/picture.jpg?view=plain&size=1920`).then((reply) => reply.blob(), (error) => {
      if (error.status !== 404) throw error;
    });
    const isFirst = blob && !canvas.hasPicture();
    if (blob) await canvas.show(blob);
    showTools();
    if (isFirst) preview();
  }

  /** A picture is dropped as soon as what the camera hides has changed. */
  async function updatePicture({ hidden }) {
    if (JSON.stringify(hidden) !== pictureHides) await canvas.show(null);
    pictureHides = JSON.stringify(hidden);
    if (!canvas.hasPicture()) await loadPicture();
  }

  async function refresh() {
    const [savesBefore, wasSaving] = [saves, isSaving];
    const theirs = await json(url);
    if (wasSaving || saves !== savesBefore || canvas.isDragging()) return;
    bringIn(theirs);
    await updatePicture(theirs);
  }

  return { elements, refresh, hasUnsavedWork };
}
