// One workload: where it stands, why it waits, and what would start it.

import { slowView, view } from "./api.js";
import { h } from "./dom.js";
import { amount, count, number, requests } from "./format.js";
import * as ui from "./parts.js";
import { href } from "./route.js";
import { estimatedStart, keyOf, nameOf, stateBadge, workloadLink } from "./workloads.js";

function standing(workload) {
  const { state, position, estimate, startedAt, expectedEnd } = workload;
  const isInLine = state === "Pending" && position != null;
  const range = estimate?.earliest < estimate?.latest && [
    "likely ",
    ui.until(estimate.earliest),
    " to ",
    ui.until(estimate.latest, ""),
  ];
  return ui.figures([
    isInLine && [
      "Place in line",
      number(position + 1),
      ["in ", ui.queueLink(workload.clusterQueue)],
    ],
    state === "Pending" && ["Starts", estimatedStart(workload), range || estimate?.message],
    !startedAt && state !== "Finished" && ["Waited", ui.since(workload.queuedAt)],
    startedAt && ["Has run", ui.since(startedAt)],
    startedAt && ["Ends", expectedEnd ? ui.until(expectedEnd) : ui.muted("Unknown")],
    ["Priority", number(workload.priority ?? 0)],
    ["Pods", number(workload.pods), requests(workload.requests)],
  ]);
}

function needsTable(needs) {
  const column = (title, field) => [title, "number", (row) => amount(row.resource, row[field])];
  const verdict = ({ resource, requested, available, capacity }) => {
    if (requested > capacity) return ui.badge("More than the queue can hold", "bad");
    if (requested <= available) return ui.badge("Fits", "good");
    return ui.badge(`${amount(resource, requested - available)} short`, "warn");
  };
  const columns = [
    ["Flavor", "name", (row) => row.flavor],
    ["Resource", "name", (row) => row.resource],
    column("Needs", "requested"),
    column("Available", "available"),
    column("At most", "capacity"),
    ["Quota", "name", verdict],
  ];
  return ui.table(columns, needs, (row) => `${row.flavor} ${row.resource}`);
}

function holdersTable(holders) {
  const held = ({ holds }) =>
    [...Map.groupBy(holds, (each) => each.flavor)].map(([flavor, entries]) => {
      const amounts = Object.fromEntries(entries.map((each) => [each.resource, each.used]));
      return h("div", requests(amounts), ui.muted(` in ${flavor}`));
    });
  const jobs = ({ workloads, count: all }) => [
    workloads.map((each) => h("span", { key: keyOf(each) }, workloadLink(each))),
    all > workloads.length &&
      ui.muted(count(all - workloads.length, workloads.length ? "other" : "workload")),
  ];
  const columns = [
    ["ClusterQueue", "name", (row) => ui.queueLink(row.clusterQueue)],
    ["Holds", "asks", held],
    ["Jobs", "list", jobs],
  ];
  return ui.table(columns, holders, (row) => row.clusterQueue);
}

function remedyList({ remedies = [], complete }) {
  const remedy = ({ summary, by, verified, changes }) =>
    h(
      "li",
      { key: summary },
      h(
        "p",
        h("b", summary),
        ui.badge(by === "admin" ? "For an administrator" : "For its owner"),
        verified ? ui.badge("Verified", "good") : ui.badge("Not verified", "warn"),
      ),
      changes.map(({ command }) => command && h("pre", command)),
    );
  return [
    remedies.length
      ? h("ul.remedies", remedies.map(remedy))
      : ui.empty("No small change was found."),
    complete === false && h("p.footnote", "The search ran out of time, so there may be others."),
  ];
}

function podSetTable(podSets) {
  const topology = ({ topology: { mode, level, slices = [] } = {} }) => [
    mode ? [mode, level && ` ${level}`] : ui.muted("–"),
    slices.map((slice) => h("small", `Slices of ${slice.size} per ${slice.level}`)),
  ];
  const placement = ({ flavors = {}, domains = [] }) => [
    [...new Set(Object.values(flavors))].join(", ") || ui.muted("–"),
    h("small", domains.map((each) => `${each.values.join("/")} ×\u00a0${each.count}`).join(", ")),
  ];
  const columns = [
    ["Name", "name", (set) => set.name],
    [
      "Pods",
      "number",
      (set) => [number(set.count), set.minCount && h("small", `at least ${set.minCount}`)],
    ],
    ["Each requests", "asks", (set) => requests(set.requests)],
    ["Topology", "name", topology],
    ["Placed on", "text", placement],
  ];
  return ui.table(columns, podSets, (set) => set.name);
}

const CHECK_COLUMNS = [
  ["Check", "name", (row) => row.name],
  [
    "State",
    "name",
    ({ state }) => ui.badge(state, { Ready: "good", Rejected: "bad" }[state] ?? "warn"),
  ],
  ["Message", "text", (row) => row.message],
];

const CONDITION_COLUMNS = [
  ["Type", "name", (row) => row.type],
  ["Status", "name", (row) => row.status],
  ["For", "time", (row) => ui.since(row.since)],
  ["Reason", "name", (row) => row.reason],
  ["Message", "text", (row) => row.message],
];

export async function workloadPage(route) {
  const [, namespace, ...names] = route.path;
  const target = { namespace, name: names.join("/") };
  const {
    workload,
    podSets,
    conditions,
    checks,
    needs = [],
    holders = [],
  } = await view("workload", target);
  const { state, message, clusterQueue, localQueue } = workload;
  const waits = state === "Pending" || state === "Inactive" || state === "Reserved";
  const trail = [
    ui.link("#/jobs", "Jobs"),
    ui.link(href(["jobs"], { namespace }), namespace),
    localQueue && ui.link(href(["jobs"], { namespace, localQueue }), localQueue),
  ];
  const badges = [ui.badge(workload.job?.kind ?? "Workload"), stateBadge(workload)];
  const tools =
    clusterQueue && h("a.button", { href: href(["queue", clusterQueue]) }, "Its ClusterQueue");
  const why = [message && h("p.verdict", message), needs.length > 0 && needsTable(needs)];
  const remedies = () =>
    ui.whenAnswered(slowView("explain", target, state + workload.reason), remedyList);
  return [
    ui.heading(nameOf(workload), { trail: trail.filter(Boolean), badges, tools }),
    standing(workload),
    waits && ui.section("Why it waits", why),
    waits && ui.section("What would start it now", remedies()),
    holders.length > 0 && ui.section("Who holds what it needs", holdersTable(holders)),
    checks.length > 0 &&
      ui.section(
        "Admission checks",
        ui.table(CHECK_COLUMNS, checks, (row) => row.name),
      ),
    ui.section("Pod sets", podSetTable(podSets), ui.muted(`Workload ${workload.name}`)),
    conditions.length > 0 &&
      ui.section(
        "Conditions",
        ui.table(CONDITION_COLUMNS, conditions, (row) => row.type),
      ),
  ];
}
