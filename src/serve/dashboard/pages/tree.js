// Builds the cohort hierarchy from the flat lists of the view `tree`.

import { h } from "./dom.js";
import { amountsOf } from "./format.js";
import { allOr, badge, choice, cohortLink, link, muted } from "./parts.js";

/** The cohorts and ClusterQueues from `top` down, or all, each before its children and with its
 * `depth`.  A cycle has no root, so it is entered at its first cohort. */
export function flatten(tree, top) {
  const cohorts = tree.cohorts.map((each) => ({ ...each, isCohort: true }));
  const names = new Set(cohorts.map((each) => each.name));
  const children = Map.groupBy([...cohorts, ...tree.clusterQueues], (each) =>
    names.has(each.parent) ? each.parent : null,
  );
  const rows = [];
  const seen = new Set();
  const visit = (node, depth) => {
    if (seen.has(node)) return;
    seen.add(node);
    rows.push({ ...node, depth });
    if (node.isCohort) children.get(node.name)?.forEach((child) => visit(child, depth + 1));
  };
  const roots = top
    ? cohorts.filter((each) => each.name === top)
    : [...(children.get(null) ?? []), ...cohorts];
  roots.forEach((root) => visit(root, 0));
  return rows;
}

/** Links from the overview down to the parent of `node`. */
export function trailTo(tree, node) {
  const parents = new Map(tree.cohorts.map((each) => [each.name, each.parent]));
  const above = new Set();
  for (let name = node.parent; name && !above.has(name); name = parents.get(name)) above.add(name);
  return [link("#/", "Overview"), ...[...above].reverse().map(cohortLink)];
}

export function queueBadge(queue) {
  if (queue.stopPolicy && queue.stopPolicy !== "None") return badge(queue.stopPolicy, "warn");
  return queue.active === false && h("span.badge.bad", { title: queue.message }, "Inactive");
}

export function weightOf({ weight = 1, effectiveWeight }) {
  const format = amountsOf("", [weight, effectiveWeight]);
  return effectiveWeight == null
    ? format(weight)
    : [format(effectiveWeight), muted(` / ${format(weight)}`)];
}

export function queueChoice(tree, value) {
  const names = tree.clusterQueues.map((each) => each.name);
  return choice("ClusterQueue", "clusterQueue", allOr(names, value), value);
}

/** The choices of a ClusterQueue, of a namespace, and of a LocalQueue in that namespace. */
export function placeChoices(tree, { clusterQueue, namespace, localQueue }) {
  const queues = Map.groupBy(tree.localQueues, (each) => each.namespace);
  const locals = (queues.get(namespace) ?? []).map((each) => each.name);
  return [
    queueChoice(tree, clusterQueue),
    choice("Namespace", "namespace", allOr(queues.keys(), namespace), namespace),
    (namespace || localQueue) &&
      choice("LocalQueue", "localQueue", allOr(locals, localQueue), localQueue),
  ];
}
