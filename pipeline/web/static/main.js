// Starts the dashboard, and keeps what is on every page up to date.

import { startAlarm } from "./alarm.js";
import { request } from "./api.js";
import { alertBanner } from "./banner.js";
import { el, setText } from "./dom.js";
import { startRouter } from "./router.js";
import { announce, onSiteChange, site } from "./site.js";
import { dateAndTime, timeOfDay } from "./times.js";

const LOSSES = { 401: "SIGNED OUT", 503: "COUNTING HAS STALLED" };
const byId = (id) => document.getElementById(id);
const showBanner = alertBanner(byId("banner"), byId("more"));
const [lostText, signInLink] = [el("span"), el("a", {}, "Sign in again")];
let page;

function showLoss() {
  const status = site.failure?.status;
  byId("lost").hidden = !site.lost;
  document.body.classList.toggle("lost", site.lost);
  if (!site.lost) return;
  const since = site.now ? ` Nothing here is newer than ${dateAndTime(site.now)}.` : "";
  setText(lostText, `✕ ${LOSSES[status] ?? "NO CONNECTION"}.${since} `);
  signInLink.hidden = status !== 401;
  signInLink.href = `/signin${location.hash}`;
}

function render() {
  const title = `${site.lost ? "✕ " : site.alerts.length ? `▲ ${site.alerts.length} ` : ""}crowdwatch`;
  if (document.title !== title) document.title = title;
  showLoss();
  setText(byId("open"), site.alerts.length || "");
  setText(byId("clock"), site.now ? timeOfDay(site.now) : "");
  setText(byId("faults"), site.faults.map((fault) => `◆ ${fault}`).join("\n"));
  byId("heat").hidden = !site.cameras.some((camera) => camera.calibrated);
  byId("signout").hidden = !site.has_password;
  showBanner(site);
  if (site.now) page.update?.(site);
}

async function signOut({ target }) {
  try {
    await request("/signout", "POST");
    location.assign(`/signin${location.hash}`);
  } catch {
    target.textContent = "Not signed out: try again";
  }
}

byId("lost").append(lostText, signInLink);
byId("signout").addEventListener("click", signOut);
byId("heat").addEventListener("click", ({ target }) => target.setAttribute("aria-pressed", (site.heat = !site.heat)));
startAlarm(byId("sound"));
onSiteChange(render);
startRouter((shown) => {
  page = shown;
  announce();
});
