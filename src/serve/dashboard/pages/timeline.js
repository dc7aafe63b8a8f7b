// Draws workloads as bars on a time axis.

import { now } from "./api.js";
import { h } from "./dom.js";
import { duration, HOUR, MINUTE, moment, percent, requestList, timeTicks } from "./format.js";
import { hasNotStarted, isStopping, stateBadge } from "./states.js";
import { causeOf, keyOf, rowLink, sweepSize } from "./workloads.js";

/** Times that are not known are NaN.  A workload that is stopping will not run to its end. */
function timesOf(workload) {
  const { startedAt, estimate = {}, expectedEnd } = workload;
  return {
    start: Date.parse(startedAt ?? estimate.start),
    end: isStopping(workload) ? NaN : Date.parse(expectedEnd),
    earliest: Date.parse(estimate.earliest),
    latest: Date.parse(estimate.latest),
  };
}

/** `at(time)` goes from 0 to 1.  `present`, if it is given, is marked "Now". */
export function axisBetween(from, to, present) {
  const at = (time) => Math.max(0, Math.min((time - from) / (to - from), 1));
  return { from, to, present, at };
}

/** An axis that reaches `hours` ahead, or else fits `workloads` and the times `also`.  The past
 * gets at most a third of it.  Lengths are rounded, so the axis rarely changes. */
export function axisFor(workloads, hours, also = []) {
  const present = now();
  const times = workloads
    .map(timesOf)
    .flatMap((each) => [each.start, each.end])
    .concat(also)
    .filter(Number.isFinite);
  const roundUp = (ms) => MINUTE * 1.25 ** Math.ceil(Math.log(ms / MINUTE) / Math.log(1.25));
  const past = Math.max(MINUTE, ...times.map((time) => present - time));
  const fit = Math.max(5 * MINUTE, past / 2, ...times.map((time) => 1.05 * (time - present)));
  const ahead = hours > 0 ? Math.min(hours, 24 * 366) * HOUR : roundUp(fit);
  const from = present - Math.min(Math.max(roundUp(past), ahead / 20), ahead / 2);
  return axisBetween(from, present + ahead, present);
}

function extent(axis, from, to) {
  const width = Math.max(0, axis.at(to) - axis.at(from));
  return { left: percent(axis.at(from)), width: percent(width) };
}

export const bar = (axis, kind, from, to) =>
  h(`span.${kind}`, { style: extent(axis, from, to), class: to > axis.to && "cut" });

function describe(workload, { start, end, earliest, latest }) {
  const { state, estimate } = workload;
  if (!start) return `No estimate: ${estimate?.message ?? "its start is unknown"}`;
  const verb = { Pending: "Should start", Running: "Started" }[state];
  return [
    `${verb ?? `${state}, with quota since`} ${moment(start)}`,
    earliest < latest && `between ${moment(earliest)} and ${moment(latest)}`,
    end ? `should end ${moment(end)}` : !isStopping(workload) && "end unknown",
    estimate?.message && `based on ${estimate.message}`,
    !verb && causeOf(workload),
  ]
    .filter(Boolean)
    .join(", ");
}

/** Only a workload that runs has a solid bar.  The others that hold quota have their state's
 * pattern up to now, and a run that is still to come is drawn as a forecast. */
function pieces(workload, { start, end, earliest, latest }, axis) {
  if (!start) return h("span.beyond", "no estimate");
  const piece = (kind, from, to) => from < axis.to && bar(axis, kind, from, to);
  const kind = workload.state === "Pending" ? "forecast" : workload.state.toLowerCase();
  const known = Math.max(start, axis.present);
  const open = !end && piece("open", known, known + (axis.to - axis.from) / 6);
  if (isStopping(workload)) return piece(kind, start, known);
  if (hasNotStarted(workload)) {
    return [piece(kind, start, known), end ? piece("forecast", known, end) : open];
  }
  return [
    piece(kind, start, end || known),
    open,
    earliest < latest && piece("range", earliest, latest),
    start >= axis.to && h("span.beyond", `starts in ${duration(start - axis.present)} →`),
  ];
}

export const track = (text, content) =>
  h("span.track", { role: "img", title: text, "aria-label": text }, content);

/** `badge` takes the place of that of an unusual state. */
export function workloadRow(workload, axis, badge = null) {
  const times = timesOf(workload);
  const isUnusual = hasNotStarted(workload) || isStopping(workload);
  return h(
    "li",
    { key: keyOf(workload) },
    h("span.label", rowLink(workload), h("small", sweepSize(workload) || workload.namespace)),
    h("span", badge ?? (isUnusual && stateBadge(workload))),
    h("span.label", h("span.muted", requestList(workload.requests)[0])),
    track(describe(workload, times), pieces(workload, times, axis)),
  );
}

/** Draws `rows`, each an `li` that ends in a track(), under the times of `axis`.  Each of `windows`
 * is the {start, end} of a Reservation, and is shaded behind the rows. */
export function onAxis(axis, rows, windows = []) {
  const rule = (selector, time, label) =>
    h(selector, { style: { left: percent(axis.at(time)) } }, h("span", label));
  const isClear = ({ time }) =>
    !axis.present || Math.abs(axis.at(time) - axis.at(axis.present)) > 0.11;
  const ticks = timeTicks(axis.from, axis.to).filter(isClear);
  const rules = h(
    "div.rules",
    { "aria-hidden": "true" },
    windows
      .filter(({ start, end }) => start < axis.to && end > axis.from)
      .map(({ start, end }) => h("i", { style: extent(axis, start, end) })),
    ticks.map(({ time, label }) => rule("div", time, label)),
    axis.present && rule("div.now", axis.present, "Now"),
  );
  return h("div.timeline", rules, h("ol", rows));
}

export function timeline(workloads, axis, windows) {
  const rows = workloads.map((each) => workloadRow(each, axis));
  return onAxis(axis, rows, windows);
}
