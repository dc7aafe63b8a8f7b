// What teams have used: resource-hours by LocalQueue, and use and effective weight over time.

import { slowView, view } from "./api.js";
import { h } from "./dom.js";
import { amountsOf, resourceNames, sum } from "./format.js";
import { historyIsOff, warnings } from "./job-history.js";
import * as ui from "./parts.js";
import { href } from "./route.js";
import { usagePlots } from "./usage-plots.js";

const PAGE_SIZE = 50;
const DAYS = [
  ["", "7 days"],
  ["1d", "1 day"],
  ["30d", "30 days"],
  ["90d", "90 days"],
];

function hoursTable(route, { enabled, items, others = [], from, to }, wanted) {
  if (!enabled) return historyIsOff();
  const entries = [...items, ...others];
  if (!entries.length) return ui.empty("Nothing was used in this period.");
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

function useOverTime(route, tree) {
  if (!tree.usageHistory) return {};
  const { cohort } = route.parameters;
  const { body, fields, resource } = usagePlots(route, { cohort });
  const cohorts = tree.cohorts.map(({ name }) => [name, `Members of ${name}`]);
  const show = ui.choice("Show", "cohort", [["", "Everything"], ...cohorts], cohort);
  return { plots: ui.section("Use over time", body, ui.filters(show, fields)), resource };
}

export async function usagePage(route) {
  const { days, resource: wanted } = route.parameters;
  const { plots, resource = wanted } = useOverTime(route, await view("tree"));
  const usage = slowView("usage", { since: days });
  const hours = ui.whenAnswered(usage, (answer) => hoursTable(route, answer, resource));
  const perPerson = href(["history"], { since: days || "7d", resource });
  return [
    ui.heading("Usage", { tools: h("a.button", { href: perPerson }, "Use per person") }),
    warnings(usage.answer),
    plots,
    ui.section("Resource-hours", hours, ui.filters(ui.choice("Over", "days", DAYS, days))),
    !plots &&
      ui.footnote(
        "With the setting ",
        h("code", "usageHistory"),
        ", which makes past use count in scheduling, this page also plots use over time.",
      ),
  ];
}
