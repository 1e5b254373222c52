// The site's present state, as last heard from the server.

import { json, repeat } from "./api.js";
import { now, sleep } from "./clock.js";

const LOST_AFTER_MS = 3000;
const CHECK_EVERY_MS = 500;

/**
 * The reply of /api/site. While it is `lost`, nothing in it may be shown as current, and
 * `failure` is the last request's error. `heat` says whether pictures are shown as heat maps.
 */
export const site = { now: null, cameras: [], groups: [], lines: [], alerts: [], faults: [], lost: false, failure: null, heat: false };

const listeners = [];
let heardAt = now();

export const onSiteChange = (listener) => listeners.push(listener);

export function announce() {
  site.lost = now() - heardAt > LOST_AFTER_MS;
  listeners.forEach((listener) => listener(site));
}

/** Asks the server at once, after something was changed there. */
export const refreshSite = repeat(document.body, () => (site.cameras.length > 16 ? 800 : 400), async () => {
  Object.assign(site, await json("/api/site", "GET", undefined, LOST_AFTER_MS), { failure: null });
  heardAt = now();
  queueMicrotask(announce);
}, (error) => (site.failure = error));

async function watchForSilence() {
  for (;;) {
    await sleep(CHECK_EVERY_MS);
    if (now() - heardAt > 2 * CHECK_EVERY_MS) queueMicrotask(announce);
  }
}

watchForSilence();
document.addEventListener("visibilitychange", announce);
