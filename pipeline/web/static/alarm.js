// Sounds while an alert is unacknowledged, and while the server is lost.

import { repeat } from "./api.js";
import { worstSeverity } from "./severity.js";
import { site } from "./site.js";

const EVERY_MS = 2500;
const TONES_HZ = { critical: [988, 740, 988, 740], warning: [660, 660] };

/** `button` is shown for as long as the browser keeps the page silent. */
export function startAlarm(button) {
  const audio = new AudioContext();
  const showState = () => (button.hidden = audio.state === "running");
  audio.addEventListener("statechange", showState);
  showState();
  // Browsers keep a page silent until someone has touched it.
  for (const type of ["click", "keydown"]) addEventListener(type, () => audio.resume());

  repeat(document.body, EVERY_MS, async () => {
    const severity = worstSeverity(site.alerts.filter((alert) => alert.event === "raised"));
    const tones = TONES_HZ[severity] ?? (site.lost ? TONES_HZ.warning : []);
    if (audio.state !== "running") return;
    tones.forEach((frequency, n) => {
      const oscillator = new OscillatorNode(audio, { frequency, type: "triangle" });
      oscillator.connect(new GainNode(audio, { gain: 0.3 })).connect(audio.destination);
      oscillator.start(audio.currentTime + 0.2 * n);
      oscillator.stop(audio.currentTime + 0.2 * n + 0.15);
    });
  });
}
