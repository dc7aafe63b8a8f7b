// The cohort tree, with use against quota: all of it, or from one cohort down.

import { view, ViewError } from "./api.js";
import { borrowingSection } from "./borrowing.js";
import { h } from "./dom.js";
import { amount, amountsOf, number, resourceNames, share, sum } from "./format.js";
import * as ui from "./parts.js";
import { recentPreemptions } from "./preemptions.js";
import { nodeNotices, quotaSection } from "./quota.js";
import { COUNT_COLUMNS, runningFigure, waitingCount, waitingFigure } from "./states.js";
import { flatten, queueBadge, trailTo, weightOf } from "./tree.js";
import { usagePlots } from "./usage-plots.js";

const PAGE_SIZE = 100;
const MAX_RESOURCES = 3;
const NO_QUEUES = [
  "There is no ClusterQueue yet. ",
  h("code", "config/examples"),
  " has some to start from.",
];

/** The totals of `resource` over the cohorts and ClusterQueues in `nodes`, in all flavors. */
function totals(nodes, resource) {
  const entries = nodes.flatMap(({ resources, isCohort }) =>
    resources
      .filter((each) => each.resource === resource)
      .map((each) => ({ ...each, quota: isCohort ? each.capacity : each.nominal })),
  );
  const total = (field) => sum(entries, (each) => each[field] ?? 0);
  return (
    entries.length > 0 && {
      used: total("used"),
      borrowed: total("borrowed"),
      quota: total("quota"),
    }
  );
}

function usageCell(node, resource) {
  const total = totals([node], resource);
  if (!total) return ui.muted("–");
  const format = amountsOf(resource, [total.used, total.quota]);
  const text = [format(total.used), ui.muted(` / ${format(total.quota)}`)];
  const borrowed =
    total.borrowed > 0 && h("span.extra", `${amount(resource, total.borrowed)} borrowed`);
  return [h("span.reading", h("span", text), borrowed), ui.meter(total)];
}

function nameCell(node) {
  const name = node.isCohort
    ? [ui.cohortLink(node.name), ui.muted("cohort")]
    : ui.queueLink(node.name);
  return h("span.node", { class: node.isCohort && "cohort" }, name, queueBadge(node));
}

function summary(counts, rows, resources) {
  const roots = rows.filter((each) => !each.depth);
  const use = (resource) => {
    const { used, quota } = totals(roots, resource);
    const format = amountsOf(resource, [used, quota]);
    const part = quota ? ` · ${share(used, quota)}` : "";
    return [resource, format(used), `of ${format(quota)}${part}`];
  };
  return ui.figures([...counts, ...resources.filter((each) => totals(roots, each)).map(use)]);
}

function treeSection(route, tree, rows, resources) {
  const { name = "" } = route.parameters;
  const found = name
    ? rows.filter((each) => each.name.includes(name.trim())).map((each) => ({ ...each, depth: 0 }))
    : rows;
  const offset = route.offset("row");
  const columns = [
    ["Name", "name", nameCell],
    ...resources.map((resource) => [resource, "usage", (node) => usageCell(node, resource)]),
    ...COUNT_COLUMNS,
    tree.fairSharing && [tree.usageHistory ? "Effective weight" : "Weight", "number", weightOf],
  ];
  const keyOf = (node) => `${node.isCohort} ${node.name}`;
  const body = [
    found.length
      ? ui.table(columns, found.slice(offset, offset + PAGE_SIZE), keyOf)
      : ui.empty(rows.length ? `No name contains “${name}”.` : NO_QUEUES),
    ui.pager(route, "row", PAGE_SIZE, found.length),
  ];
  const search = ui.filters(ui.textField("Find", "name", name, { type: "search" }));
  return ui.section("Cohorts and ClusterQueues", body, rows.length > 0 && search);
}

function contents(route, tree, rows, counts) {
  const resources = resourceNames(rows.flatMap((each) => each.resources)).slice(0, MAX_RESOURCES);
  return [
    summary(counts, rows, resources),
    nodeNotices(tree, rows),
    treeSection(route, tree, rows, resources),
  ];
}

export async function overviewPage(route) {
  const [tree, { pools }, preemptions] = await Promise.all([
    view("tree"),
    view("borrowing"),
    recentPreemptions(),
  ]);
  const strays = waitingCount(tree) - sum(tree.clusterQueues, waitingCount);
  const remark = strays > 0 && `${number(strays)}\u00a0whose queue is missing`;
  return [
    ui.heading("Overview"),
    contents(route, tree, flatten(tree), [runningFigure(tree), waitingFigure(tree, remark)]),
    tree.cohorts.length > 0 && borrowingSection(route, pools),
    tree.clusterQueues.length > 0 && preemptions,
  ];
}

export async function cohortPage(route) {
  const [, name = ""] = route.path;
  const [tree, { pools }] = await Promise.all([view("tree"), view("borrowing")]);
  const rows = name ? flatten(tree, name) : [];
  if (!rows.length) throw new ViewError(404, `There is no cohort “${name}”.`);
  const [cohort] = rows;
  const below = new Set(rows.filter((each) => each.isCohort).map((each) => each.name));
  const poolsBelow = pools.filter((each) => below.has(each.cohort));
  const past = tree.usageHistory && usagePlots(route, { cohort: name });
  return [
    ui.heading(name, { trail: trailTo(tree, cohort), badges: ui.badge("Cohort") }),
    cohort.message && ui.notice("bad", cohort.message),
    contents(route, tree, rows, [runningFigure(cohort), waitingFigure(cohort)]),
    borrowingSection(route, poolsBelow),
    past && ui.section("Use over time", past.body, ui.filters(past.fields)),
    quotaSection(cohort),
  ];
}
