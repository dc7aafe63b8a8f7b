// One ClusterQueue: its quota, its waiting and running workloads, and its LocalQueues.

import { view, ViewError } from "./api.js";
import { borrowingSection } from "./borrowing.js";
import { h } from "./dom.js";
import { amountsOf, number, requests } from "./format.js";
import * as ui from "./parts.js";
import { recentPreemptions } from "./preemptions.js";
import { policySection } from "./queue-policies.js";
import { nodeNotices, quotaSection } from "./quota.js";
import { href } from "./route.js";
import { COUNT_COLUMNS, runningFigure, waitingFigure } from "./states.js";
import { queueBadge, trailTo, weightOf } from "./tree.js";
import { usagePlots } from "./usage-plots.js";
import { workloadLists } from "./workloads.js";

const PAGE_SIZE = 50;

/** A queue of weight 0 that borrows has the largest 64-bit share, shown as infinite. */
const shareOf = ({ weightedShare }) =>
  Number.isSafeInteger(weightedShare) ? number(weightedShare) : "∞";

function usageOf({ resources }) {
  const totals = {};
  for (const { resource, used } of resources) {
    if (used) totals[resource] = (totals[resource] ?? 0) + used;
  }
  return requests(totals) || ui.muted("–");
}

function localQueues(route, tree) {
  const jobsOf = ({ namespace, name }) => href(["jobs"], { namespace, localQueue: name });
  const columns = [
    ["Namespace", "name", (queue) => queue.namespace],
    ["Name", "name", (queue) => [ui.link(jobsOf(queue), queue.name), queueBadge(queue)]],
    ["In use", "asks", usageOf],
    ...COUNT_COLUMNS,
    tree.usageHistory && ["Effective weight", "number", weightOf],
  ];
  const offset = route.offset("local");
  const rows = tree.localQueues.slice(offset, offset + PAGE_SIZE);
  const body = tree.localQueues.length
    ? ui.table(columns, rows, (queue) => `${queue.namespace}/${queue.name}`)
    : ui.empty("No LocalQueue that you can see leads here.");
  return ui.section(
    "LocalQueues",
    body,
    ui.pager(route, "local", PAGE_SIZE, tree.localQueues.length),
  );
}

export async function queuePage(route) {
  const [, name = ""] = route.path;
  const filter = { clusterQueue: name };
  const [tree, { pools }, lists, preemptions, policies] = await Promise.all([
    view("tree", filter),
    view("borrowing", filter),
    workloadLists(route, filter),
    recentPreemptions(filter),
    policySection(filter),
  ]);
  const queue = tree.clusterQueues.find((each) => each.name === name);
  if (!queue) throw new ViewError(404, `There is no ClusterQueue “${name}”.`);
  const past = tree.usageHistory && usagePlots(route, filter);
  const weight = amountsOf("", [queue.weight, queue.effectiveWeight]);
  return [
    ui.heading(name, {
      trail: trailTo(tree, queue),
      badges: [ui.badge("ClusterQueue"), ui.badge(queue.strategy), queueBadge(queue)],
      tools: h(
        "div.pager",
        h("a.button", { href: href(["timeline"], filter) }, "Timeline"),
        h("a.button", { href: href(["history"], filter) }, "Its history"),
      ),
    }),
    queue.message && ui.notice("bad", queue.message),
    ui.figures([
      runningFigure(queue),
      waitingFigure(queue),
      queue.effectiveWeight == null
        ? tree.fairSharing && ["Weight", number(queue.weight)]
        : ["Effective weight", weight(queue.effectiveWeight), `of ${weight(queue.weight)}`],
      queue.weightedShare != null && ["Weighted share", shareOf(queue)],
    ]),
    nodeNotices(tree, [queue]),
    quotaSection(queue),
    policies,
    lists,
    pools.length > 0 && borrowingSection(route, pools),
    preemptions,
    past && ui.section("Use over time", past.body, ui.filters(past.fields)),
    localQueues(route, tree),
  ];
}
