// What holds quota and what is forecast to start, on one time axis, and what has no estimate.

import { view } from "./api.js";
import { number } from "./format.js";
import * as ui from "./parts.js";
import { runningFigure, waitingFigure } from "./states.js";
import { axisFor, timeline } from "./timeline.js";
import { queueChoice } from "./tree.js";
import { otherTeams, waitingTable } from "./workloads.js";

const PAGE_SIZE = 50;
const LISTS = ["running", "forecast", "unestimated"];
const HORIZONS = [
  ["", "To fit"],
  ["1", "1 hour"],
  ["6", "6 hours"],
  ["24", "1 day"],
  ["168", "1 week"],
];
const RUNNING_KEY = [
  ["running", "Running"],
  ["reserved", "Reserved"],
  ["starting", "Starting"],
  ["evicting", "Evicting"],
  ["ending", "Ending"],
  ["open", "End unknown"],
];
const FORECAST_KEY = [
  ["forecast", "Forecast"],
  ["range", "Likely start"],
  ["open", "End unknown"],
];

/** An answer for each of LISTS.  The view has one offset for all, so most often one serves. */
function readLists(route, filter) {
  const answers = {};
  const read = (offset) =>
    (answers[offset] ??= view("timeline", { ...filter, offset, limit: PAGE_SIZE }));
  return Promise.all(LISTS.map((name) => read(route.offset(name))));
}

function unestimatedFigure({ totalUnestimated, unestimatedCounts }) {
  const kinds = Object.entries(unestimatedCounts).filter(([, n]) => n);
  const remark = kinds.map(([kind, n]) => `${number(n)}\u00a0${kind}`).join(", ");
  return ["No estimate", number(totalUnestimated), remark];
}

export async function timelinePage(route) {
  const { clusterQueue, hours } = route.parameters;
  const [tree, [holding, coming, rest]] = await Promise.all([
    view("tree"),
    readLists(route, { clusterQueue }),
  ]);
  const counted = tree.clusterQueues.find((each) => each.name === clusterQueue) ?? tree;
  const axis = axisFor([...holding.running, ...coming.forecast], Number(hours));
  const chart = (workloads, key) =>
    workloads.length > 0 && [timeline(workloads, axis), ui.legend(...key)];
  const section = (title, name, total, body) =>
    ui.section(title, body, ui.pager(route, name, PAGE_SIZE, total));
  const tools = ui.filters(
    queueChoice(tree, clusterQueue),
    ui.choice("Ahead", "hours", HORIZONS, hours),
  );
  return [
    ui.heading("Timeline", { tools }),
    ui.figures([
      runningFigure(counted),
      waitingFigure(counted),
      ["Forecast", number(coming.totalForecast)],
      unestimatedFigure(rest),
    ]),
    section("Running", "running", holding.totalRunning, [
      chart(holding.running, RUNNING_KEY),
      otherTeams(holding.othersRunning) || (!holding.totalRunning && ui.empty("Nothing runs.")),
    ]),
    section("Forecast", "forecast", coming.totalForecast, [
      chart(coming.forecast, FORECAST_KEY),
      otherTeams(coming.othersPending) ||
        (!coming.totalForecast && ui.empty("No start is forecast.")),
    ]),
    rest.totalUnestimated > 0 &&
      section(
        "No estimate",
        "unestimated",
        rest.totalUnestimated,
        waitingTable(rest.unestimated, { clusterQueue }),
      ),
  ];
}
