// Draws the page that the address names, and keeps it up to date.

import { forgetSlowViews, slowViews, viewer, ViewError } from "./api.js";
import { h, patch } from "./dom.js";
import { drawTabs, drawViewer, setUpTheme } from "./frame.js";
import * as freshness from "./freshness.js";
import { remember } from "./storage.js";
import { historyPage } from "./page-history.js";
import { jobsPage } from "./page-jobs.js";
import { lifePage } from "./page-life.js";
import { cohortPage, overviewPage } from "./page-overview.js";
import { policiesPage } from "./page-policies.js";
import { preemptionsPage } from "./page-preemptions.js";
import { problemPage } from "./page-problem.js";
import { queuePage } from "./page-queue.js";
import { timelinePage } from "./page-timeline.js";
import { topologyPage } from "./page-topology.js";
import { usagePage } from "./page-usage.js";
import { workloadPage } from "./page-workload.js";
import { currentRoute, href } from "./route.js";

const INTERVAL_MS = 2000;
const PAGES = new Map([
  [undefined, overviewPage],
  ["cohort", cohortPage],
  ["queue", queuePage],
  ["jobs", jobsPage],
  ["workload", workloadPage],
  ["timeline", timelinePage],
  ["policies", policiesPage],
  ["preemptions", preemptionsPage],
  ["history", (route) => (route.path.length > 1 ? lifePage(route) : historyPage(route))],
  ["usage", usagePage],
  ["topology", topologyPage],
]);

// The fields that a change of another clears.  A new namespace may lack the LocalQueue that was
// chosen, and a period is given either by its length or by its days.
const CLEARED_BY = {
  namespace: ["localQueue"],
  since: ["from", "to"],
  from: ["since"],
  to: ["since"],
};

const main = document.querySelector("main");

let timer;
let latestRefresh = 0; // The serial number of the only refresh() that may draw.
let drawnPath;
let drawnHash; // The address of the page that is drawn, or null for an error page.

function draw(route, content) {
  const path = href(route.path);
  patch(main, h("div.page", { key: path }, content));
  document.title = `${main.querySelector("h1").textContent} · Usher`;
  if (drawnPath && path !== drawnPath) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
  drawnPath = path;
}

/** During an outage the last page stays, marked stale.  After a refusal an error replaces it. */
function drawFailure(route, error) {
  if (!(error instanceof ViewError)) console.error(error);
  const isRefusal = [400, 401, 403, 404].includes(error.status);
  if (!isRefusal && drawnHash === location.hash) {
    freshness.markStale(error.message);
  } else {
    drawnHash = null;
    freshness.markProblem(!isRefusal);
    draw(route, problemPage(error));
  }
}

async function refresh() {
  clearTimeout(timer);
  const serial = ++latestRefresh;
  const began = performance.now();
  const route = currentRoute();
  drawTabs(route.path);
  freshness.expectUpdate();
  try {
    const page = PAGES.get(route.path[0]);
    if (!page) throw new ViewError(400, `There is no page “${route.path[0]}”.`);
    drawViewer(await viewer());
    const content = await page(route);
    if (serial !== latestRefresh) return;
    draw(route, content);
    drawnHash = location.hash;
    freshness.markFresh();
  } catch (error) {
    if (serial !== latestRefresh) return;
    drawFailure(route, error);
  }
  main.removeAttribute("aria-busy");
  // A slow server is asked less often, but often enough that a hang is soon noticed.
  const delay = Math.min(INTERVAL_MS + 4 * (performance.now() - began), 1.5 * INTERVAL_MS);
  timer = setTimeout(refreshIfLive, delay);
}

function refreshIfLive() {
  if (!freshness.isPaused() && !document.hidden) refresh();
}

/** A form's fields replace the page's parameters, so that every list starts from its top.
 * A form of the class `direct` acts only when it is submitted. */
function applyFilters() {
  const forms = [...main.querySelectorAll("form:not(.direct)")];
  const fields = Object.fromEntries(forms.flatMap((form) => [...new FormData(form)]));
  location.hash = href(currentRoute().path, fields);
}

main.addEventListener("change", ({ target }) => {
  // A date changes with each digit, and is not valid until its year is whole.
  if (target.closest(".direct") || !target.validity.valid) return;
  for (const name of CLEARED_BY[target.name] ?? []) {
    const field = target.form.elements[name];
    if (field) field.value = "";
  }
  applyFilters();
});
main.addEventListener("submit", (event) => {
  event.preventDefault();
  const { job, policy, home } = event.target.elements;
  if (job) {
    location.hash = href(["workload", ...job.value.trim().split("/")]);
  } else if (policy) {
    location.hash = href(["policies", policy.value.trim()]);
  } else if (home) {
    remember("namespace", home.value);
    refresh();
  } else {
    applyFilters();
  }
});
document.getElementById("live").addEventListener("click", () => {
  freshness.togglePause();
  refreshIfLive();
});
addEventListener("hashchange", () => {
  if (href(currentRoute().path) !== drawnPath) forgetSlowViews();
  main.setAttribute("aria-busy", "true");
  refresh();
});
document.getElementById("skip").addEventListener("click", () => main.focus());
document.addEventListener("visibilitychange", refreshIfLive);
slowViews.addEventListener("answer", refresh);

setUpTheme();
refresh();
