// The page for adding a camera, with a test of its address.

import { cameraPage, json } from "./api.js";
import { ask } from "./ask.js";
import { el } from "./dom.js";

const URL = "/api/new-camera";
const TIMEOUT_MS = 90000;

export function addCameraPage() {
  const field = (text, attributes, note) => el("div", { class: "field" },
    el("label", {}, text, el("input", { type: "text", autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes })),
    note && el("small", {}, note));
  const verdict = el("p", { role: "status" });
  const say = (textContent, className = "") => Object.assign(verdict, { textContent, className });
  const buttons = [
    el("button", { type: "button", onclick: () => form.reportValidity() && run(test) }, "Test the address"),
    el("button", { class: "primary" }, "Add the camera"),
  ];
  const form = el("form", { class: "form", oninput: () => say(""), onsubmit: (event) => (event.preventDefault(), run(add)) },
    field("Name", { name: "name", required: true, maxlength: 64 }),
    field("Address", { name: "source", required: true, placeholder: "rtsp://192.0.2.10/stream1" },
      "Or onvif:// and the camera's host, or an http, rtmp or srt address."),
    field("Username", { name: "username" }),
    field("Password", { name: "password", type: "password", autocomplete: "new-password" },
      "It is written into cameras.yaml as you type it, and no page shows it again."),
    verdict, el("div", { class: "controls" }, buttons));
  const typed = () => Object.fromEntries(new FormData(form));
  let lastTest = null;

  async function run(work) {
    buttons.forEach((button) => (button.disabled = true));
    await work(typed()).catch((error) => say(error.message, "error"));
    buttons.forEach((button) => (button.disabled = false));
  }

  async function test(camera) {
    say("Waiting for a picture…");
    const { size, reason } = await json(`${URL}/test`, "POST", camera, TIMEOUT_MS);
    lastTest = { camera: JSON.stringify(camera), reason };
    if (size) say(`The camera sends a picture of ${size[0]} by ${size[1]}.`);
    else say(`No picture: ${reason}.`, "error");
  }

  async function add(camera) {
    if (lastTest?.camera !== JSON.stringify(camera)) await test(camera);
    if (!form.isConnected) return;
    if (lastTest.reason && !await ask("This camera sends no picture.", [lastTest.reason], { add: "Add it anyway" })) return;
    const { name } = await json(URL, "POST", camera, TIMEOUT_MS);
    form.reset();
    location.hash = cameraPage(name, "setup");
  }

  return {
    element: el("div", { class: "page narrow" }, el("div", { class: "heading" }, el("h1", {}, "Add a camera")), el("section", {}, form)),
    hasUnsavedWork: () => Object.values(typed()).some(Boolean),
  };
}
