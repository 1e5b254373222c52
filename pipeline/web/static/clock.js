// Time that keeps running in a background tab, and over a machine's sleep.

const timer = new Worker("/static/timer.js");
const sleepers = new Map();
let lastId = 0;
timer.onmessage = ({ data: id }) => {
  sleepers.get(id)();
  sleepers.delete(id);
};

/** Browsers slow a hidden page's own timers to one a minute, but not a worker's. */
export const sleep = (ms) => new Promise((resolve) => {
  sleepers.set(++lastId, resolve);
  timer.postMessage([lastId, ms]);
});

let [missedMs, lead] = [0, Date.now() - performance.now()];

/** Milliseconds that never go back. `performance.now` alone stands still while the machine sleeps. */
export function now() {
  const jump = Date.now() - performance.now() - lead;
  lead += jump;
  if (jump > 1000) missedMs += jump;
  return performance.now() + missedMs;
}
