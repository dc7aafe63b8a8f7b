// Plots of usage and effective weight over time.

import { now, slowView } from "./api.js";
import { h } from "./dom.js";
import { resourceNames, sum } from "./format.js";
import { choice, cohortLink, empty, pager, queueLink, whenAnswered } from "./parts.js";
import { plot } from "./plot.js";

const SERIES_PER_PAGE = 8;
const PERIODS = [
  ["", "Whole window"],
  ["1h", "Last hour"],
  ["6h", "Last 6 hours"],
  ["24h", "Last day"],
  ["168h", "Last week"],
];

function seriesOf(item, valueOf) {
  const name = item.namespace ? `${item.namespace} / ${item.name}` : item.name;
  const label = { Cohort: cohortLink, ClusterQueue: queueLink }[item.kind]?.(name) ?? name;
  const points = item.points.map((each) => ({ time: Date.parse(each.time), value: valueOf(each) }));
  return { name: `${item.kind} ${name}`, label, points };
}

function plots(items, resource) {
  const used = ({ usage }) => sum(usage, (each) => (each.resource === resource ? each.used : 0));
  const usage = items.map((item) => seriesOf(item, used));
  const weights = items.map((item) =>
    seriesOf(item, (each) => each.effectiveWeight ?? item.weight),
  );
  return h(
    "div.plots",
    plot(`Use of ${resource}`, usage, { to: now(), resource }),
    plot("Effective weight", weights, { to: now() }),
  );
}

/** Returns the plots, the fields that choose what they show, and the resource that is chosen.
 * Usher has the data only with the setting `usageHistory`. */
export function usagePlots(route, filter) {
  const { since, resource: wanted } = route.parameters;
  const offset = route.offset("series");
  const result = slowView("history", { ...filter, since, offset, limit: SERIES_PER_PAGE });
  const items = result.answer?.items ?? [];
  const resources = resourceNames(items.flatMap((item) => item.points.flatMap((p) => p.usage)));
  const resource = resources.includes(wanted) ? wanted : resources[0];
  const body = whenAnswered(result, ({ total }) => [
    resource ? plots(items, resource) : empty("Nothing has been used yet."),
    pager(route, "series", SERIES_PER_PAGE, total),
  ]);
  const fields = [
    resource && choice("Resource", "resource", resources, resource),
    choice("Period", "since", PERIODS, since),
  ];
  return { body, fields, resource };
}
