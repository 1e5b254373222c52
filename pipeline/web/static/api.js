// Talking to the server.

import { sleep } from "./clock.js";

export const cameraUrl = (name) => `/api/cameras/${encodeURIComponent(name)}`;
export const groupUrl = (name) => `/api/groups/${encodeURIComponent(name)}`;
export const cameraPage = (name, page = "camera") => `#/${page}/${encodeURIComponent(name)}`;

/** The browser's own words for a failed request, such as "Failed to fetch", tell a user nothing. */
function explain(error) {
  throw new Error(error.name === "TimeoutError" ? "The server did not answer in time." : "The server cannot be reached.");
}

/** Throws an error with a message for the user, and with the `status` if the server answered. */
export async function request(url, method = "GET", body = undefined, timeout = 20000) {
  const response = await fetch(url, {
    method,
    headers: body ? { "Content-Type": "application/json" } : {},
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(timeout),
  }).catch(explain);
  if (!response.ok) {
    const { detail } = await response.json().catch(() => ({}));
    const message = Array.isArray(detail) ? detail[0].msg : detail ?? `The server answered ${response.status}.`;
    throw Object.assign(new Error(message), { status: response.status });
  }
  return response;
}

export const json = async (...options) => (await request(...options)).json().catch(explain);

/**
 * Runs `work` again and again, for as long as `element` is on the page. `pause` is in
 * milliseconds, or a function that gives them. Returns a function that cuts the pause short.
 */
export function repeat(element, pause, work, onError = () => {}) {
  let wake = () => {};
  const hurry = () => wake();
  queueMicrotask(async () => {
    document.addEventListener("visibilitychange", hurry);
    while (element.isConnected) {
      const woken = new Promise((resolve) => (wake = resolve));
      await work().catch(onError);
      await Promise.race([woken, sleep(typeof pause === "function" ? pause() : pause)]);
    }
    document.removeEventListener("visibilitychange", hurry);
  });
  return hurry;
}

/** Like `repeat`, for what nobody needs while the tab is hidden. */
export const repeatInView = (element, pause, work, onError) =>
  repeat(element, pause, async () => document.hidden || work(), onError);
