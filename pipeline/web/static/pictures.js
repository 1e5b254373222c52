// Live pictures. One request fetches all that are on screen, and none is shown as current once it is old.

import { json, repeatInView } from "./api.js";
import { now } from "./clock.js";
import { el, setClass, setText } from "./dom.js";
import { site } from "./site.js";

// The pause grows with the number of pictures, so that a large wall costs no more than a small one.
const [PAUSE_PER_PICTURE_MS, SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS] = [25, 150, 1600];
const TIMEOUT_MS = 3000;
const MOST_PICTURES = 256;

/** Fetches the pictures that are added to it and in view, for as long as `parent` is on the page. */
export function pictureFeed(parent) {
  const [pictures, inView] = [new WeakMap(), new Set()];
  const pause = () => Math.min(LONGEST_PAUSE_MS, Math.max(SHORTEST_PAUSE_MS, PAUSE_PER_PICTURE_MS * inView.size));
  const hurry = repeatInView(parent, pause, async () => {
    const shown = [...inView].slice(0, MOST_PICTURES);
    if (!shown.length) return;
    const [askedAt, wanted] = [now(), shown.map((picture) => picture.wanted())];
    const replies = new Map(Object.entries(await json("/api/pictures", "POST", { pictures: wanted }, TIMEOUT_MS)));
    await Promise.all(shown.map((picture, n) => picture.receive(replies.get(wanted[n].camera), wanted[n], askedAt)));
  }, () => inView.forEach((picture) => picture.showAge()));

  const observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      const picture = pictures.get(target);
      picture.showAge();
      inView[isIntersecting ? "add" : "delete"](picture);
    }
    if (entries.some((entry) => entry.isIntersecting)) hurry();
  });
  return (element, picture) => {
    pictures.set(element, picture);
    observer.observe(element);
  };
}

function placed(element, [x, y]) {
  element.style.setProperty("--x", x);
  element.style.setProperty("--y", y);
  return element;
}

/**
 * `explain(headline, detail)` lays the reason that there is no count over the picture.
 * `mark(points)` rings and numbers places in it.
 */
export function livePicture(camera, addToFeed) {
  const image = el("img", { alt: "" });
  const [headline, detail] = [el("strong"), el("span")];
  const [labels, rings, cue] = [el("div", { class: "labels" }), el("div"), el("span", { class: "cue" })];
  const marks = el("div", {}, labels, rings);
  const element = el("div", { class: "view" }, image, el("div", { class: "marks" }, marks), cue, el("div", { class: "cover" }, headline, detail));
  let [shown, currentUntil, reason] = [null, -Infinity, null];

  function showAge() {
    const isOld = site.lost || now() > currentUntil;
    setClass(element, `view${isOld ? " old" : reason ? " uncounted" : ""}`);
    const [first, second] = reason ?? [shown ? "OLD PICTURE" : "NO PICTURE YET", ""];
    setText(headline, first);
    setText(detail, second);
  }

  function wanted() {
    const side = Math.max(element.clientWidth, element.clientHeight) * Math.min(devicePixelRatio, 2);
    const [view, size] = [site.heat ? "heat" : "points", Math.min(1600, Math.max(160, Math.round(side)))];
    return { camera, view, size, has_frame: shown?.view === view && shown.size === size ? shown.frame : null };
  }

  /** `reply` is null if the camera has no picture, and undefined if it did not come in time. */
  async function receive(reply, { view, size }, askedAt) {
    if (reply === null) {
      image.removeAttribute("src");
      [shown, currentUntil] = [null, -Infinity];
    } else if (reply) {
      if (reply.jpeg) {
        await new Promise((onload, onerror) => Object.assign(image, { onload, onerror, src: `data:image/jpeg;base64,${reply.jpeg}` }));
        marks.style.setProperty("--shape", image.naturalWidth / image.naturalHeight);
        labels.replaceChildren(...reply.labels.map(({ text, at }) => placed(el("span", {}, text), at)));
      }
      setText(cue, reply.still_points ? `◆ ${reply.still_points} not moving` : "");
      [shown, currentUntil] = [{ view, size, frame: reply.frame }, askedAt + 1000 * reply.current_s];
    }
    showAge();
  }

  const mark = (points) => rings.replaceChildren(...points.map(({ at, number, ignored }) =>
    placed(el("i", { class: ignored && "ignored" }, el("b", {}, number)), at)));

  function explain(...words) {
    reason = words.length ? words : null;
    showAge();
  }

  addToFeed(element, { wanted, receive, showAge });
  showAge();
  return { element, explain, mark };
}
