// What runs and what is forecast to start, as bars on one time axis.

import { now, view } from "./api.js";
import { h } from "./dom.js";
import { HOUR, MINUTE, moment, number, percent, requestList, timeTicks } from "./format.js";
import { choice, empty, filters, heading, legend, section } from "./parts.js";
import { queueChoice } from "./tree.js";
import { keyOf, workloadLink } from "./workloads.js";

const LIMIT = 100;
const HORIZONS = [
  ["", "To fit"],
  ["1", "1 hour"],
  ["6", "6 hours"],
  ["24", "1 day"],
  ["168", "1 week"],
];

/** Times that are not known are NaN. */
function spanOf(workload) {
  const { startedAt, estimate = {}, expectedEnd } = workload;
  const times = [startedAt ?? estimate.start, expectedEnd, estimate.earliest, estimate.latest];
  const [start, end, earliest, latest] = times.map(Date.parse);
  return { workload, isForecast: !startedAt, start, end, earliest, latest };
}

/** The past gets at most a third of the axis.  Lengths are rounded, so the axis rarely changes. */
function axisFor(spans, hours) {
  const present = now();
  const times = spans.flatMap((each) => [each.start, each.end]).filter(Number.isFinite);
  const roundUp = (ms) => MINUTE * 1.25 ** Math.ceil(Math.log(ms / MINUTE) / Math.log(1.25));
  const past = Math.max(MINUTE, ...times.map((time) => present - time));
  const fit = Math.max(5 * MINUTE, past / 2, ...times.map((time) => 1.05 * (time - present)));
  const ahead = hours > 0 ? Math.min(hours, 24 * 366) * HOUR : roundUp(fit);
  const from = present - Math.min(Math.max(roundUp(past), ahead / 20), ahead / 2);
  const to = present + ahead;
  const at = (time) => Math.max(0, Math.min((time - from) / (to - from), 1));
  return { from, to, present, at };
}

function describe({ isForecast, start, end, earliest, latest }) {
  return [
    `${isForecast ? "Should start" : "Started"} ${moment(start)}`,
    earliest < latest && `between ${moment(earliest)} and ${moment(latest)}`,
    end ? `should end ${moment(end)}` : "end unknown",
  ]
    .filter(Boolean)
    .join(", ");
}

function row(span, axis) {
  const { workload, isForecast, start, end, earliest, latest } = span;
  const piece = (selector, from, to) => {
    const style = { left: percent(axis.at(from)), width: percent(axis.at(to) - axis.at(from)) };
    return from < axis.to && h(selector, { style });
  };
  const known = end || Math.max(start, axis.present);
  const text = describe(span);
  return h(
    "li",
    { key: keyOf(workload), class: isForecast ? "forecast" : "running" },
    h("span.label", workloadLink(workload), h("small", workload.namespace)),
    h("span.label.muted", requestList(workload.requests)[0]),
    h(
      "span.track",
      { role: "img", title: text, "aria-label": text },
      piece("span.bar", start, known),
      !end && piece("span.open", known, known + (axis.to - axis.from) / 6),
      earliest < latest && piece("span.range", earliest, latest),
    ),
  );
}

function chart(spans, hours) {
  const axis = axisFor(spans, hours);
  const rule = (selector, time, label) =>
    h(selector, { style: { left: percent(axis.at(time)) } }, h("span", label));
  const isClear = ({ time }) => Math.abs(axis.at(time) - axis.at(axis.present)) > 0.05;
  const ticks = timeTicks(axis.from, axis.to).filter(isClear);
  const rules = h(
    "div.rules",
    { "aria-hidden": "true" },
    ticks.map(({ time, label }) => rule("div", time, label)),
    rule("div.now", axis.present, "Now"),
  );
  return h(
    "div.scroller",
    h(
      "div.timeline",
      rules,
      h(
        "ol",
        spans.map((span) => row(span, axis)),
      ),
    ),
  );
}

export async function timelinePage(route) {
  const { clusterQueue, hours } = route.parameters;
  const [tree, { running, forecast, totalRunning, totalForecast }] = await Promise.all([
    view("tree"),
    view("timeline", { clusterQueue, limit: LIMIT }),
  ]);
  const spans = [...running, ...forecast].map(spanOf).filter((span) => span.start);
  const part = (items, total) => `${number(items.length)} of ${number(total)}`;
  const body = [
    spans.length ? chart(spans, Number(hours)) : empty("Nothing runs, and no start is forecast."),
    running.length + forecast.length < totalRunning + totalForecast &&
      h(
        "p.footnote",
        `Shown: ${part(running, totalRunning)} running, and ${part(forecast, totalForecast)} forecast.`,
      ),
  ];
  const tools = filters(queueChoice(tree, clusterQueue), choice("Ahead", "hours", HORIZONS, hours));
  const key = legend(
    ["own", "Running"],
    ["forecast", "Forecast"],
    ["range", "Likely start"],
    ["open", "End unknown"],
  );
  return [heading("Timeline", { tools }), section("Running and forecast", body, key)];
}
