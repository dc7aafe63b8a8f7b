// The lists of what waits and what runs.

import { view } from "./api.js";
import { h } from "./dom.js";
import { count, number, requestList, requests, sum } from "./format.js";
import {
  ago,
  badge,
  empty,
  footnote,
  link,
  muted,
  pager,
  queueLink,
  section,
  since,
  table,
  until,
} from "./parts.js";
import { href } from "./route.js";
import { hasNotStarted, isStopping, stateBadge } from "./states.js";
import { userLink } from "./users.js";

const PAGE_SIZE = 50;

export const keyOf = (workload) => `${workload.namespace}/${workload.name}`;
export const nameOf = (workload) => workload.job?.name ?? workload.name;

export const workloadLink = (workload) =>
  link(href(["workload", workload.namespace, workload.name ?? nameOf(workload)]), nameOf(workload));

/** A row with `folded` is the first of that many jobs of one sweep, and stands for them all. */
export function rowLink(workload) {
  const { folded, namespace, sweep } = workload;
  return folded ? link(href(["jobs"], { namespace, sweep }), sweep) : workloadLink(workload);
}

export const sweepSize = ({ folded }) => folded > 0 && count(folded, "job");

export function estimatedStart({ state, estimate }) {
  if (state === "Inactive") return muted("Once resumed");
  if (estimate?.state === "Known") return until(estimate.start, estimate);
  const title = estimate?.message;
  if (estimate?.state === "Never") return h("span.badge.bad", { title }, "Never");
  return [
    h("span.muted", { title }, "Unknown"),
    estimate?.quotaAt && h("small", "gets quota ", until(estimate.quotaAt)),
  ];
}

export function expectedEnd(workload) {
  if (isStopping(workload)) return muted("Stopping");
  return workload.expectedEnd ? until(workload.expectedEnd) : muted("Unknown");
}

function jobCell(workload) {
  const isUnusual = workload.state !== "Pending" && workload.state !== "Running";
  const place = [workload.namespace, workload.localQueue].filter(Boolean).join(" / ");
  return [
    rowLink(workload),
    workload.folded && badge(sweepSize(workload)),
    isUnusual && stateBadge(workload),
    h("small", place, workload.folded && [" · first is ", workloadLink(workload)]),
  ];
}

export function requestsCell({ requests: amounts, pods }) {
  const [scarcest = "Nothing", ...others] = requestList(amounts);
  return [scarcest, muted(` in ${count(pods, "pod")}`), h("small", others.join("\u00a0· "))];
}

/** A line like "8 gpu · 32 cpu in a100" for each flavor.  `field` has an entry's amount. */
export const byFlavor = (entries, field) =>
  [...Map.groupBy(entries, (each) => each.flavor)].map(([flavor, own]) => {
    const amounts = Object.fromEntries(own.map((each) => [each.resource, each[field]]));
    return h("div", requests(amounts), muted(` in ${flavor}`));
  });

/** A row's message, with a line for each shortage.  That of a preemption is mostly UIDs. */
export function causeOf({ state, reason, message = "" }) {
  const isPreempted = state === "Evicting" && reason === "Preempted";
  return isPreempted
    ? "It was preempted, and holds its quota until its pods have stopped"
    : message.replaceAll(", insufficient ", ",\ninsufficient ");
}

/** A wide table shows two lines, so the opening that nearly all reasons share is left out. */
function reasonCell(workload) {
  const cause = causeOf(workload);
  const gist = cause.replace(/^couldn't assign flavors to pod set main: /, "");
  return gist ? h("span", { title: cause }, gist) : null;
}

const commonColumns = (filter) => [
  ["Job", "job", jobCell],
  ["User", "name", (each) => userLink(each.user)],
  !filter.clusterQueue && ["ClusterQueue", "name", (each) => queueLink(each.clusterQueue)],
  ["Priority", "number", (each) => number(each.priority ?? 0)],
  ["Requests", "asks", requestsCell],
];

export function waitingTable(workloads, filter) {
  const columns = [
    ["#", "number position", ({ position }) => (position == null ? "–" : number(position + 1))],
    ...commonColumns(filter),
    ["Queued", "time", (each) => ago(each.queuedAt)],
    ["Starts", "time", estimatedStart],
    ["Why it waits", "reason", reasonCell],
  ];
  return workloads.length > 0 && table(columns, workloads, keyOf);
}

function runningTable(workloads, filter) {
  const columns = [
    ...commonColumns(filter),
    ["Flavors", "name", (each) => [...new Set(Object.values(each.flavors ?? {}))].join(", ")],
    ["Has run", "time", (each) => (hasNotStarted(each) ? muted("–") : since(each.startedAt))],
    ["Ends", "time", expectedEnd],
    workloads.some((each) => each.message) && ["Note", "reason", reasonCell],
  ];
  return workloads.length > 0 && table(columns, workloads, keyOf);
}

/** Says how many items a list leaves out, given its `others`.  False if there are none. */
export function otherTeams(others = [], noun = "workload") {
  const hidden = sum(others, (each) => each.count);
  return hidden > 0 && footnote(`Not shown: ${count(hidden, noun)} of other teams.`);
}

async function list(route, filter, { name, title, draw, none }) {
  const query = { ...filter, fold: !filter.sweep, offset: route.offset(name), limit: PAGE_SIZE };
  const page = await view(name, query);
  const body = [draw(page.items, filter), otherTeams(page.others) || (!page.total && empty(none))];
  return section(title, body, pager(route, name, PAGE_SIZE, page.total));
}

/** The Waiting and Running sections, for the workloads that `filter` chooses.  The latter lists all
 * that hold quota, and marks those that do not run. */
export function workloadLists(route, filter) {
  const lists = [
    { name: "pending", title: "Waiting", draw: waitingTable, none: "Nothing is waiting." },
    { name: "running", title: "Running", draw: runningTable, none: "Nothing is running." },
  ];
  return Promise.all(lists.map((each) => list(route, filter, each)));
}
