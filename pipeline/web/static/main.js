// Follows the site's state, sounds the alarm, and shows the page that the address names.

import { alertBanner } from "./alerts.js";
import { json, repeat } from "./api.js";
import { el } from "./dom.js";
import { startRouter } from "./router.js";

const LOST_AFTER_MS = 3000;
const byId = (id) => document.getElementById(id);
const showBanner = alertBanner(byId("banner"));
const audio = new AudioContext();
const site = { cameras: [], groups: [], alerts: [], faults: [], lost: false, heat: false };
let [page, heardAt, heardClock, isSignedOut] = [null, performance.now(), null, false];

function render() {
  const lost = performance.now() - heardAt > LOST_AFTER_MS;
  if (lost !== site.lost || (isSignedOut && !byId("lost").querySelector("a"))) {
    const since = heardClock ? ` Nothing here is newer than ${heardClock}.` : "";
    byId("lost").replaceChildren(`✕ NO CONNECTION.${since} `, isSignedOut ? el("a", { href: "/signin" }, "Sign in again") : "");
    byId("lost").hidden = !lost;
  }
  site.lost = lost;
  document.title = `${lost ? "✕ " : site.alerts.length ? `▲ ${site.alerts.length} ` : ""}crowdwatch`;
  byId("open").textContent = site.alerts.length || "";
  byId("clock").textContent = heardClock ?? "";
  byId("sound").hidden = audio.state === "running";
  byId("faults").textContent = site.faults.map((fault) => `◆ ${fault}`).join("\n");
  showBanner(site.alerts);
  if (heardClock) page.update?.(site);
}

function sound() {
  const unheeded = site.alerts.filter((alert) => alert.event === "raised" && alert.severity !== "info");
  if (audio.state !== "running" || !(site.lost || unheeded.length)) return;
  const tones = unheeded.some((alert) => alert.severity === "critical") ? [988, 740, 988, 740] : [660, 660];
  tones.forEach((frequency, n) => {
    const oscillator = new OscillatorNode(audio, { frequency, type: "triangle" });
    oscillator.connect(new GainNode(audio, { gain: 0.3 })).connect(audio.destination);
    oscillator.start(audio.currentTime + 0.2 * n);
    oscillator.stop(audio.currentTime + 0.2 * n + 0.15);
  });
}

repeat(document.body, 400, async () => {
  const paths = ["cameras", "groups", "alerts?only_open=true", "faults"];
  [site.cameras, site.groups, site.alerts, site.faults] =
    await Promise.all(paths.map((path) => json(`/api/${path}`, "GET", undefined, LOST_AFTER_MS)));
  [heardAt, heardClock, isSignedOut] = [performance.now(), new Date().toLocaleTimeString(), false];
  render();
}, (error) => (isSignedOut = error.status === 401));

byId("heat").addEventListener("click", ({ target }) => target.setAttribute("aria-pressed", (site.heat = !site.heat)));
// Browsers keep a page silent until someone has touched it.
for (const type of ["click", "keydown"]) addEventListener(type, () => audio.resume());
setInterval(render, 1000);
setInterval(sound, 2500);
startRouter((shown) => {
  page = shown;
  render();
});
