// Usage and effective weight over time, and resource-hours by team.

import { slowView, view } from "./api.js";
import { amountsOf, resourceNames, sum } from "./format.js";
import { history, historyIsOff } from "./history.js";
import * as ui from "./parts.js";

const PAGE_SIZE = 50;
const DAYS = [
  ["", "7 days"],
  ["1d", "1 day"],
  ["30d", "30 days"],
  ["90d", "90 days"],
];

function hoursTable(route, { items, others = [], from, to }, wanted) {
  const entries = [...items, ...others];
  if (!entries.length) return ui.empty("Nothing has been used yet.");
  const resources = resourceNames(entries);
  const first = resources.includes(wanted) ? wanted : resources[0];
  const keyOf = (each) => `${each.namespace}/${each.localQueue}/${each.clusterQueue}`;
  const hours = (group, resource) =>
    sum(group, (each) => (each.resource === resource ? each.hours : 0));
  const rows = [...Map.groupBy(entries, keyOf).values()]
    .map((group) => ({ ...group[0], group, size: hours(group, first) }))
    .sort((a, b) => b.size - a.size);
  const offset = route.offset("row");
  const shown = rows.slice(offset, offset + PAGE_SIZE);
  const column = (resource) => {
    const valueOf = (row) => hours(row.group, resource);
    const format = amountsOf(resource, shown.map(valueOf));
    return [`${resource} hours`, "number", (row) => format(valueOf(row))];
  };
  const columns = [
    ["Namespace", "name", (row) => row.namespace ?? ui.muted("Other teams")],
    ["LocalQueue", "name", (row) => row.localQueue],
    ["ClusterQueue", "name", (row) => ui.queueLink(row.clusterQueue)],
    [`${from} to ${to}`, "wide", (row) => ui.meter({ used: row.size, quota: rows[0].size })],
    ...[...new Set([first, ...resources])].slice(0, 4).map(column),
  ];
  return [ui.table(columns, shown, keyOf), ui.pager(route, "row", PAGE_SIZE, rows.length)];
}

export async function usagePage(route) {
  const tree = await view("tree");
  if (!tree.usageHistory) return [ui.heading("Usage"), ui.section("History", historyIsOff())];
  const { cohort, days } = route.parameters;
  const past = history(route, { cohort });
  const cohorts = tree.cohorts.map(({ name }) => [name, `Members of ${name}`]);
  const show = ui.choice("Show", "cohort", [["", "Everything"], ...cohorts], cohort);
  const hours = ui.whenAnswered(slowView("usage", { since: days }), (answer) =>
    hoursTable(route, answer, past.resource),
  );
  return [
    ui.heading("Usage"),
    ui.section("History", past.body, ui.filters(show, past.fields)),
    ui.section("Resource-hours", hours, ui.filters(ui.choice("Over", "days", DAYS, days))),
  ];
}
