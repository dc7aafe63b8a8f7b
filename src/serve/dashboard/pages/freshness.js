// Says whether what the page shows is up to date: in the button Live, and in a notice.

import { h, patch } from "./dom.js";
import { preciseClock } from "./format.js";

const PATIENCE_MS = 2500;

const button = document.getElementById("live");
const notice = document.getElementById("trouble");

let paused = false;
let trouble = null; // "Stale" under old figures, and "Offline" if there are none.
let drawnAt = null; // When the figures that show were drawn.
let watchdog = null;

function drawButton() {
  const state = paused ? "Paused" : (trouble ?? "Live");
  button.textContent = state;
  button.className = state.toLowerCase();
}

function setTrouble(state, text) {
  clearTimeout(watchdog);
  watchdog = null;
  trouble = state;
  patch(notice, text ? h("p", text) : []);
  document.body.classList.toggle("stale", state === "Stale");
  drawButton();
}

export const isPaused = () => paused;

export function togglePause() {
  paused = !paused;
  drawButton();
}

export function markFresh() {
  drawnAt = Date.now();
  setTrouble(null);
}

/** An error page shows in place of figures. */
export function markProblem(isOutage) {
  drawnAt = null;
  setTrouble(isOutage ? "Offline" : null);
}

export function markStale(cause) {
  if (drawnAt) setTrouble("Stale", `Stale: not updated since ${preciseClock(drawnAt)}. ${cause}`);
  else setTrouble("Offline", cause);
}

/** Marks the page as stale unless one of the calls above comes soon.  A request to a server that
 * hangs takes much longer to fail.  Calling this again does not put the moment off. */
export function expectUpdate() {
  if (!trouble) watchdog ??= setTimeout(markStale, PATIENCE_MS, "The server has not answered.");
}
