// The lists of what waits and what runs.

import { view } from "./api.js";
import { h } from "./dom.js";
import { count, number, requestList, sum } from "./format.js";
import {
  badge,
  empty,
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

const PAGE_SIZE = 50;
const TONES = { Running: "good", Pending: "warn", Reserved: "warn", Evicting: "bad", Ending: "warn" };

export const keyOf = (workload) => `${workload.namespace}/${workload.name}`;
export const nameOf = (workload) => workload.job?.name ?? workload.name;
export const stateBadge = ({ state }) => badge(state, TONES[state]);

export const workloadLink = (workload) =>
  link(href(["workload", workload.namespace, workload.name]), nameOf(workload));

export function estimatedStart({ estimate }) {
  if (estimate?.state === "Known") return until(estimate.start);
  const title = estimate?.message;
  return estimate?.state === "Never"
    ? h("span.badge.bad", { title }, "Never")
    : h("span.muted", { title }, "Unknown");
}

function jobCell(workload) {
  const isUnusual = workload.state !== "Pending" && workload.state !== "Running";
  const place = [workload.namespace, workload.localQueue].filter(Boolean).join(" / ");
  return [workloadLink(workload), isUnusual && stateBadge(workload), h("small", place)];
}

function requestsCell({ requests, pods }) {
  const [scarcest = "Nothing", ...others] = requestList(requests);
  return [scarcest, muted(` in ${count(pods, "pod")}`), h("small", others.join("\u00a0· "))];
}

/** The cell shows two lines, so the opening words that nearly all reasons share are left out. */
function reasonCell({ message = "" }) {
  const gist = message.replace(/^couldn't assign flavors to pod set main: /, "");
  return h("span", { title: message }, gist);
}

const commonColumns = (filter) => [
  ["Job", "job", jobCell],
  !filter.clusterQueue && ["ClusterQueue", "name", (each) => queueLink(each.clusterQueue)],
  ["Priority", "number", (each) => number(each.priority ?? 0)],
  ["Requests", "asks", requestsCell],
];

const waitingColumns = (filter) => [
  ["#", "number position", ({ position }) => (position == null ? "–" : number(position + 1))],
  ...commonColumns(filter),
  ["Waited", "time", (each) => since(each.queuedAt)],
  ["Starts", "time", estimatedStart],
  ["Why it waits", "reason", reasonCell],
];

const runningColumns = (filter) => [
  ...commonColumns(filter),
  ["Flavors", "name", (each) => [...new Set(Object.values(each.flavors ?? {}))].join(", ")],
  ["Has run", "time", (each) => since(each.startedAt)],
  ["Ends", "time", (each) => (each.expectedEnd ? until(each.expectedEnd) : muted("Unknown"))],
];

async function list(route, filter, { name, title, columns, none }) {
  const page = await view(name, { ...filter, offset: route.offset(name), limit: PAGE_SIZE });
  const hidden = sum(page.others ?? [], (each) => each.count);
  const body = [
    page.items.length > 0 && table(columns(filter), page.items, keyOf),
    !page.total && !hidden && empty(none),
    hidden > 0 && h("p.footnote", `Not shown: ${count(hidden, "workload")} of other teams.`),
  ];
  return section(title, body, pager(route, name, PAGE_SIZE, page.total));
}

/** The Waiting and Running sections, for the workloads that `filter` chooses. */
export function workloadLists(route, filter) {
  const lists = [
    { name: "pending", title: "Waiting", columns: waitingColumns, none: "Nothing is waiting." },
    { name: "running", title: "Running", columns: runningColumns, none: "Nothing is running." },
  ];
  return Promise.all(lists.map((each) => list(route, filter, each)));
}
