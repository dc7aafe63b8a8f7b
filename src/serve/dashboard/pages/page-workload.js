// One workload: where it stands, why it waits, and what would start it.

import { slowView, view } from "./api.js";
import { h } from "./dom.js";
import { amount, amountsOf, count, duration, number, requests, sum } from "./format.js";
import { lifeAddress } from "./job-history.js";
import { gonePage } from "./page-life.js";
import * as ui from "./parts.js";
import { heldBy } from "./policies.js";
import { byWhom, lostWork } from "./preemptions.js";
import { provisioningSection } from "./provisioning.js";
import { href } from "./route.js";
import { hasNotStarted, stateBadge } from "./states.js";
import { userLink } from "./users.js";
import {
  byFlavor,
  causeOf,
  estimatedStart,
  expectedEnd,
  keyOf,
  nameOf,
  workloadLink,
} from "./workloads.js";

// The title over the cause of each state that has one.
const CAUSE_TITLES = {
  Pending: "Why it waits",
  Inactive: "Why it waits",
  Reserved: "Why it waits",
  Starting: "Why it does not run yet",
  Running: "Its pods",
  Evicting: "Why it is stopping",
  Ending: "Why it is stopping",
};

const andMore = (n) => n > 0 && `and ${number(n)} more`;

/** `counts` has the number of evictions for each reason. */
function whatHappened(eviction) {
  const { time, reason, message, pods, count: alike, counts, preemptor, ranSeconds } = eviction;
  const all = sum(Object.values(counts), (each) => each);
  const sentence = [
    h("b", reason === "Preempted" ? "Preempted " : "Evicted ", ui.ago(time)),
    preemptor ? byWhom(preemptor) : ` (${reason})`,
    all > 1 ? `. It has been evicted ${number(all)} times` : ". This was its first eviction",
    alike < all ? `, ${number(alike)} of them for this reason.` : ".",
  ];
  // `pods` says why they did not run, and then no work was lost.
  const [lost] = ranSeconds > 0 && !pods ? lostWork(eviction) : [];
  const loss =
    lost && `It had held quota for ${duration(1000 * ranSeconds)}, and lost up to ${lost}`;
  const details = [message, pods, loss].filter(Boolean).map((each) => h("small", each));
  return ui.section("What happened", h("p.verdict", sentence, details));
}

/** The basis of the estimate, or why there is none, unless that is why the workload waits. */
function estimateRemark({ state, message, estimate, awaitsNodes }) {
  const waits = state === "Pending" || awaitsNodes;
  if (!waits || !estimate?.message || estimate.message === message) return null;
  const opening = { Known: "The estimate is based on", Never: "It can never start:" };
  return h("small", `${opening[estimate.state] ?? "There is no estimate."} ${estimate.message}`);
}

function priorityRemark(change) {
  if (!change) return null;
  const { requested, capped, cappedBy, agedBy } = change;
  const steps = [
    `${number(requested)} as submitted`,
    cappedBy && `capped at ${number(capped)} by QueuePolicy ${cappedBy}`,
    agedBy && `aged by QueuePolicy ${agedBy}`,
  ];
  return steps.filter(Boolean).join(", ");
}

function standing(workload) {
  const { state, position, startedAt, awaitsNodes } = workload;
  const isInLine = state === "Pending" && position != null;
  return ui.figures([
    isInLine && [
      "Place in line",
      number(position + 1),
      ["in ", ui.queueLink(workload.clusterQueue)],
    ],
    (state === "Pending" || awaitsNodes) && ["Starts", estimatedStart(workload)],
    !startedAt && state !== "Finished" && ["Queued", ui.ago(workload.queuedAt)],
    startedAt && [hasNotStarted(workload) ? "Has held quota" : "Has run", ui.since(startedAt)],
    startedAt && ["Ends", expectedEnd(workload)],
    ["Priority", number(workload.priority ?? 0), priorityRemark(workload.priorityChange)],
    ["Pods", number(workload.pods), requests(workload.requests)],
  ]);
}

function needsTable(needs) {
  const cell = (row, value) => amountsOf(row.resource, Object.values(row))(value);
  const column = (title, field) => [title, "number", (row) => cell(row, row[field])];
  const verdict = ({ resource, requested, available, capacity }) => {
    if (requested > capacity) return ui.badge("More than the queue can hold", "bad");
    if (requested <= available) return ui.badge("Fits", "good");
    return ui.badge(`${amount(resource, requested - available)} short`, "warn");
  };
  const columns = [
    ["Flavor", "name", (row) => row.flavor],
    ["Resource", "name long", (row) => row.resource],
    column("Needs", "requested"),
    column("Available", "available"),
    column("At most", "capacity"),
    ["Quota", "name long", verdict],
  ];
  return ui.table(columns, needs, (row) => `${row.flavor} ${row.resource}`);
}

function holdersTable(holders, moreHolders) {
  const jobs = ({ workloads, count: all }) => [
    workloads.map((each) => h("span", { key: keyOf(each) }, workloadLink(each))),
    all > workloads.length &&
      ui.muted(workloads.length ? andMore(all - workloads.length) : count(all, "workload")),
  ];
  const columns = [
    ["ClusterQueue", "name", (row) => ui.queueLink(row.clusterQueue)],
    ["Holds", "asks", (row) => byFlavor(row.holds, "used")],
    ["Jobs", "list", jobs],
  ];
  return [
    ui.table(columns, holders, (row) => row.clusterQueue),
    moreHolders > 0 && ui.footnote(`and ${count(moreHolders, "more ClusterQueue")}`),
  ];
}

function remedyList({ remedies = [], complete }) {
  const remedy = ({ summary, by, verified, preempts, overtakes, awaitsNodes, cost, changes }) =>
    h(
      "li",
      { key: summary },
      h(
        "p",
        h("b", summary),
        ui.badge(by === "admin" ? "For an administrator" : "For its owner"),
        verified ? ui.badge("Verified", "good") : ui.badge("Not verified", "warn"),
        preempts > 0 && ui.badge(`Preempts ${count(preempts, "job")}`, "bad"),
        overtakes > 0 && ui.badge(`Overtakes ${count(overtakes, "job")}`, "warn"),
        awaitsNodes && ui.badge("Then waits for a provider's nodes", "warn"),
      ),
      cost && h("p.cost", h("b", "Who pays: "), cost),
      changes.map(({ command }) => command && h("pre", command)),
    );
  return [
    remedies.length
      ? h("ul.remedies", remedies.map(remedy))
      : ui.empty("No small change was found."),
    complete === false && ui.footnote("The search ran out of time, so there may be others."),
  ];
}

function podSetTable(podSets) {
  const topology = ({ topology: { mode, level, slices = [] } = {} }) => [
    mode ? [mode, level && ` ${level}`] : ui.muted("–"),
    slices.map((slice) => h("small", `Slices of ${slice.size} per ${slice.level}`)),
  ];
  const placement = ({ flavors = {}, domains = [], moreDomains, awaitsNodes }) => [
    [...new Set(Object.values(flavors))].join(", ") || ui.muted("–"),
    h("small", domains.map((each) => `${each.values.join("/")} ×\u00a0${each.count}`).join(", ")),
    awaitsNodes && h("small", "Its nodes are chosen once they exist"),
    moreDomains > 0 && h("small", andMore(moreDomains)),
  ];
  const columns = [
    ["Name", "name", (set) => set.name],
    [
      "Pods",
      "number",
      (set) => [number(set.count), set.minCount && h("small", `at least ${set.minCount}`)],
    ],
    ["Each requests", "asks", (set) => requests(set.requests)],
    ["Topology", "name long", topology],
    ["Placed on", "text", placement],
  ];
  return ui.table(columns, podSets, (set) => set.name);
}

const CHECK_COLUMNS = [
  ["Check", "name long", (row) => row.name],
  [
    "State",
    "name",
    ({ state }) => ui.badge(state, { Ready: "good", Rejected: "bad" }[state] ?? "warn"),
  ],
  ["Message", "text", (row) => row.message],
];

const CONDITION_COLUMNS = [
  ["Type", "name long", (row) => row.type],
  ["Status", "name", (row) => row.status],
  ["For", "time", (row) => ui.since(row.since)],
  ["Reason", "name long", (row) => row.reason],
  ["Message", "text", (row) => row.message],
];

function livePage(target, answer) {
  const { namespace } = target;
  const {
    workload,
    podSets,
    conditions,
    checks,
    needs = [],
    holders = [],
    moreHolders,
    lastEviction,
  } = answer;
  const { state, clusterQueue, localQueue, sweep } = workload;
  const sweepLink = ui.link(href(["jobs"], { namespace, sweep }), sweep);
  const waits = state === "Pending" || state === "Inactive" || state === "Reserved";
  const trail = [
    ui.link("#/jobs", "Jobs"),
    ui.link(href(["jobs"], { namespace }), namespace),
    localQueue && ui.link(href(["jobs"], { namespace, localQueue }), localQueue),
  ];
  const badges = [ui.badge(workload.job?.kind ?? "Workload"), stateBadge(workload)];
  const tools = h(
    "div.pager",
    h("a.button", { href: lifeAddress(namespace, workload.name) }, "Its history"),
    clusterQueue && h("a.button", { href: href(["queue", clusterQueue]) }, "Its ClusterQueue"),
  );
  const verdict = [causeOf(workload), heldBy(workload), estimateRemark(workload)].filter(Boolean);
  const why = [
    verdict.length > 0 && h("p.verdict", verdict),
    needs.length > 0 && needsTable(needs),
  ];
  const remedies = () =>
    ui.whenAnswered(slowView("explain", target, state + workload.reason), remedyList);
  return [
    ui.heading(nameOf(workload), { trail: trail.filter(Boolean), badges, tools }),
    h(
      "p.byline",
      "Submitted by ",
      userLink(workload.user),
      sweep && [", in the sweep ", sweepLink],
    ),
    lastEviction && whatHappened(lastEviction),
    standing(workload),
    CAUSE_TITLES[state] && why.some(Boolean) && ui.section(CAUSE_TITLES[state], why),
    provisioningSection(answer),
    waits && !workload.awaitsNodes && ui.section("What would start it now", remedies()),
    holders.length > 0 && ui.section("Who holds what it needs", holdersTable(holders, moreHolders)),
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

export async function workloadPage(route) {
  const [, namespace, ...names] = route.path;
  const target = { namespace, name: names.join("/") };
  try {
    return livePage(target, await view("workload", target));
  } catch (error) {
    const page = error.status === 404 && (await gonePage(route));
    if (!page) throw error;
    return page;
  }
}
