// What holds quota and what is forecast to start, on one time axis, and what has no estimate.

import { view } from "./api.js";
import { number, sum } from "./format.js";
import * as ui from "./parts.js";
import { pressingStarts, reservationList, reservedWorkloads, windowsOver } from "./reservations.js";
import { runningFigure, waitingFigure } from "./states.js";
import { axisFor, timeline } from "./timeline.js";
import { queueChoice } from "./tree.js";
import { otherTeams, waitingTable } from "./workloads.js";

const PAGE_SIZE = 50;
const RESERVATIONS_PER_PAGE = 3;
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
    (answers[offset] ??= view("timeline", { ...filter, fold: true, offset, limit: PAGE_SIZE }));
  return Promise.all(LISTS.map((name) => read(route.offset(name))));
}

function unestimatedFigure({ unestimatedCounts }) {
  const kinds = Object.entries(unestimatedCounts).filter(([, n]) => n);
  const remark = kinds.map(([kind, n]) => `${number(n)}\u00a0${kind}`).join(", ");
  return ["No estimate", number(sum(kinds, ([, n]) => n)), remark];
}

export async function timelinePage(route) {
  const { clusterQueue, hours } = route.parameters;
  const [tree, [holding, coming, rest], policies] = await Promise.all([
    view("tree"),
    readLists(route, { clusterQueue }),
    view("policies", {
      clusterQueue,
      kind: "Reservation",
      active: true,
      fold: true,
      offset: route.offset("reservations"),
      limit: RESERVATIONS_PER_PAGE,
    }),
  ]);
  const counted = tree.clusterQueues.find((each) => each.name === clusterQueue) ?? tree;
  const { reservations, totalReservations } = policies;
  const workloads = [...holding.running, ...coming.forecast, ...reservedWorkloads(reservations)];
  const axis = axisFor(workloads, Number(hours), pressingStarts(reservations));
  const chart = (rows, key) =>
    rows.length > 0 && [
      timeline(rows, axis, windowsOver(reservations, rows, tree)),
      ui.legend(...key),
    ];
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
      ["Forecast", number(coming.forecastCount)],
      unestimatedFigure(rest),
    ]),
    totalReservations > 0 &&
      ui.section(
        "Reservations",
        reservationList(reservations, axis),
        ui.pager(route, "reservations", RESERVATIONS_PER_PAGE, totalReservations),
      ),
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
