// Recent preemptions: who lost what, to whom, and why.

import { view } from "./api.js";
import { h } from "./dom.js";
import { amount, byScarcity, count, duration, shortName } from "./format.js";
import * as ui from "./parts.js";
import { href } from "./route.js";
import { otherTeams, workloadLink } from "./workloads.js";

const FEW = 5;
export const PREEMPTION_REASONS = new Map([
  ["InClusterQueue", "Priority within the ClusterQueue"],
  ["InCohortReclamation", "Lent quota was taken back"],
  ["InCohortFairSharing", "Fair sharing"],
  ["InCohortReclaimWhileBorrowing", "Priority within the cohort"],
]);
const WORK_UNITS = [
  [1, "hours"],
  [60, "minutes"],
  [3600, "seconds"],
];

/** Like " by vision/train in ClusterQueue vision".  `linkTo(preemptor)` gives the job's link. */
export function byWhom(preemptor, linkTo = workloadLink) {
  const { namespace, clusterQueue } = preemptor;
  if (!namespace && !clusterQueue) return null;
  return [
    " by ",
    namespace ? [`${namespace}/`, linkTo(preemptor)] : "another team's job",
    clusterQueue && [" in ClusterQueue ", ui.queueLink(clusterQueue)],
  ];
}

/** A side that the viewer may not see has only its ClusterQueue. */
function sideCell(side = {}) {
  const { namespace, clusterQueue } = side;
  return [
    namespace ? workloadLink(side) : ui.muted(clusterQueue ? "Another team's job" : "Unknown"),
    h(
      "small",
      namespace,
      clusterQueue && [namespace ? ", in queue " : "in queue ", ui.queueLink(clusterQueue)],
    ),
  ];
}

/** Like ["1.5 gpu-hours", "12 cpu-hours"], for a preemption or another eviction.  It counts from
 * the admission, whenever the pods began to run, so it is the most that can have been lost. */
export const lostWork = ({ lost = {} }) =>
  Object.keys(lost)
    .sort(byScarcity)
    .map((resource) => {
      const hours = lost[resource];
      const [perHour, unit] = WORK_UNITS.find(([n]) => n * hours >= 2) ?? WORK_UNITS.at(-1);
      return `${amount(resource, perHour * hours)}\u00a0${shortName(resource)}-${unit}`;
    });

function lostCell(preemption) {
  const { ranSeconds } = preemption;
  if (!ranSeconds) return ui.muted(ranSeconds === 0 ? "Under a second" : "Unknown");
  const all = lostWork(preemption);
  return [
    h("span", { title: all.join(", ") }, all[0] && `Up to ${all[0]}`),
    h("small", `It had held quota for ${duration(1000 * ranSeconds)}`),
  ];
}

const COLUMNS = [
  ["Victim", "job", (each) => sideCell(each.victim)],
  ["Preemptor", "job", (each) => sideCell(each.preemptor)],
  [
    "Reason",
    "asks",
    ({ reason }) => h("span", { title: reason }, PREEMPTION_REASONS.get(reason) ?? reason),
  ],
  ["Work lost", "asks", lostCell],
  ["When", "time", (each) => ui.ago(each.time)],
];

/** Draws a page of the view `preemptions`. */
export function preemptionTable({ items, total, others }) {
  const keyOf = ({ time, victim }) => `${time} ${victim.namespace}/${victim.name}`;
  return [
    items.length > 0 && ui.table(COLUMNS, items, keyOf),
    otherTeams(others, "preemption") || (!total && ui.empty("There are no recent preemptions.")),
  ];
}

/** A section with the last few preemptions that `filter` chooses, and a link to all of them. */
export async function recentPreemptions(filter = {}) {
  const page = await view("preemptions", { ...filter, limit: FEW });
  const all = h(
    "a.button",
    { href: href(["preemptions"], filter) },
    `All ${count(page.total, "preemption")}`,
  );
  return ui.section("Recent preemptions", preemptionTable(page), page.total > FEW && all);
}
