// The cohort tree, with use against quota: all of it, or from one cohort down.

import { view, ViewError } from "./api.js";
import { h } from "./dom.js";
import { amount, number, percent, resourceNames, sum } from "./format.js";
import { history } from "./history.js";
import * as ui from "./parts.js";
import { quotaSection } from "./quota.js";
import { flatten, queueBadge, trailTo, weightOf } from "./tree.js";

const PAGE_SIZE = 100;
const MAX_RESOURCES = 3;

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
  const text = [amount(resource, total.used), ui.muted(` / ${amount(resource, total.quota)}`)];
  const borrowed =
    total.borrowed > 0 && h("span.extra", `${amount(resource, total.borrowed)} borrowed`);
  return [h("span.reading", h("span", text), borrowed), ui.meter(total)];
}

function nameCell(node) {
  const name = node.isCohort
    ? [ui.cohortLink(node.name), ui.muted("cohort")]
    : ui.queueLink(node.name);
  const properties = { class: node.isCohort && "cohort", style: { "--depth": node.depth } };
  return h("span.node", properties, name, queueBadge(node));
}

function summary(rows, resources) {
  const roots = rows.filter((each) => !each.depth);
  const use = (resource) => {
    const { used, quota } = totals(roots, resource);
    const share = quota ? ` · ${percent(used / quota, 0)}` : "";
    return [resource, amount(resource, used), `of ${amount(resource, quota)}${share}`];
  };
  return ui.figures([
    ["Running", number(sum(roots, (each) => each.reserving))],
    ["Waiting", number(sum(roots, (each) => each.pending))],
    ...resources.filter((each) => totals(roots, each)).map(use),
  ]);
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
    ["Running", "number", (node) => number(node.reserving)],
    ["Waiting", "number", (node) => number(node.pending)],
    tree.fairSharing && [tree.usageHistory ? "Effective weight" : "Weight", "number", weightOf],
  ];
  const keyOf = (node) => `${node.isCohort} ${node.name}`;
  const body = [
    found.length
      ? ui.table(columns, found.slice(offset, offset + PAGE_SIZE), keyOf)
      : ui.empty(`No name contains “${name}”.`),
    ui.pager(route, "row", PAGE_SIZE, found.length),
  ];
  const search = ui.filters(ui.textField("Find", "name", name, { type: "search" }));
  return ui.section("Cohorts and ClusterQueues", body, search);
}

function contents(route, tree, rows) {
  const resources = resourceNames(rows.flatMap((each) => each.resources)).slice(0, MAX_RESOURCES);
  return [summary(rows, resources), treeSection(route, tree, rows, resources)];
}

export async function overviewPage(route) {
  const tree = await view("tree");
  const rows = flatten(tree);
  const none = () =>
    ui.section(
      "Cohorts and ClusterQueues",
      ui.empty(
        "There is no ClusterQueue yet. ",
        h("code", "config/examples"),
        " has some to start from.",
      ),
    );
  return [ui.heading("Overview"), rows.length ? contents(route, tree, rows) : none()];
}

export async function cohortPage(route) {
  const [, name = ""] = route.path;
  const tree = await view("tree");
  const rows = name ? flatten(tree, name) : [];
  if (!rows.length) throw new ViewError(404, `There is no cohort “${name}”.`);
  const [cohort] = rows;
  const past = tree.usageHistory && history(route, { cohort: name });
  return [
    ui.heading(name, { trail: trailTo(tree, cohort), badges: ui.badge("Cohort") }),
    cohort.message && ui.notice("bad", cohort.message),
    contents(route, tree, rows),
    past && ui.section("History", past.body, ui.filters(past.fields)),
    quotaSection(cohort),
  ];
}
