// Shows the page that the address names.
//
// A page is a function from the name in the address to `{ element, update, hasUnsavedWork }`.
// `update(site)` gets the site's state whenever that changes. While `hasUnsavedWork()` is true,
// leaving the page needs a confirmation. Both are optional.

import { addCameraPage } from "./add-camera.js";
import { alertsPage } from "./alerts.js";
import { cameraDetail } from "./camera.js";
import { checkPage } from "./check.js";
import { groupPage } from "./group.js";
import { reportPage } from "./report.js";
import { rulesPage } from "./rules.js";
import { setupPage } from "./setup.js";
import { wallPage } from "./wall.js";

const PAGES = {
  alerts: alertsPage, camera: cameraDetail, group: groupPage, report: reportPage,
  setup: setupPage, rules: rulesPage, check: checkPage, add: addCameraPage,
};

/** Calls `onPage` with each page that is shown. */
export function startRouter(onPage) {
  let [page, shownHash] = [null, null];

  function route() {
    if (location.hash === shownHash) return;
    if (page?.hasUnsavedWork?.() && !confirm("Leave this page, and lose the work that is not saved?")) {
      history.pushState(null, "", shownHash);
      return;
    }
    shownHash = location.hash;
    const [, kind, name = ""] = shownHash.split("/");
    page = (Object.hasOwn(PAGES, kind) ? PAGES[kind] : wallPage)(decodeURIComponent(name));
    document.querySelector("main").replaceChildren(page.element);
    document.querySelector("main").scrollTo(0, 0);
    for (const link of document.querySelectorAll("header nav a")) {
      link.setAttribute("aria-current", link.hash === (shownHash || "#/") ? "page" : "false");
    }
    onPage(page);
  }

  addEventListener("hashchange", route);
  addEventListener("beforeunload", (event) => page.hasUnsavedWork?.() && event.preventDefault());
  route();
}
