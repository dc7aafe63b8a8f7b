// The limits, use and borrowing of one ClusterQueue or cohort, per flavor and resource.

import { amountsOf, byScarcity, count } from "./format.js";
import { empty, legend, meter, muted, notice, section, table } from "./parts.js";

const MAX_NOTICES = 3; // Of each kind.

function nodeNotice([flavor, pairs]) {
  const [{ nodes, exceedsNodes }] = pairs;
  const sorted = pairs.toSorted((a, b) => byScarcity(a.resource, b.resource));
  const write = (pair, field) =>
    amountsOf(pair.resource, [pair.quota, pair.nodeCapacity])(pair[field]);
  const listed = (field) =>
    sorted.map((each) => `${write(each, field)} ${each.resource}`).join(", ");
  const supply = nodes
    ? `its ${count(nodes, "ready node")} can hold ${listed("nodeCapacity")}`
    : "it has no ready node";
  const comparison = `all queues together are promised ${listed("quota")}, and ${supply}.`;
  return exceedsNodes
    ? notice("warn", `Flavor ${flavor} has more quota than nodes: ${comparison}`)
    : notice(null, `The quotas of flavor ${flavor} are scaled to its nodes: ${comparison}`);
}

/** Says which flavors of `members`, which are cohorts and ClusterQueues of `tree`, have more quota
 * than nodes, and which have their quota scaled to their nodes. */
export function nodeNotices(tree, members) {
  const used = new Set(members.flatMap((each) => each.resources).map((each) => each.flavor));
  const noticesOf = (applies) => {
    const pairs = tree.flavors.filter((each) => used.has(each.flavor) && applies(each));
    const flavors = [...Map.groupBy(pairs, (each) => each.flavor)];
    const more = flavors.length - MAX_NOTICES;
    return [
      flavors.slice(0, MAX_NOTICES).map(nodeNotice),
      more > 0 && notice(null, `The same holds for ${count(more, "more flavor")}.`),
    ];
  };
  return [
    noticesOf((each) => each.exceedsNodes),
    noticesOf((each) => each.quotaFromNodes && each.quota !== each.nodeCapacity),
  ];
}

export function quotaSection({ resources, isCohort }) {
  const flavors = Map.groupBy(resources, (each) => each.flavor);
  const rows = [...flavors.values()].flatMap((entries) =>
    entries.toSorted((a, b) => byScarcity(a.resource, b.resource)),
  );
  const cell = (row, value) =>
    value == null ? muted("–") : amountsOf(row.resource, Object.values(row))(value);
  const column = (title, field) => [title, "number", (row) => cell(row, row[field])];
  const ifAny = (title, field) => rows.some((row) => row[field] != null) && column(title, field);
  const bar = ({ used, borrowed, nominal, capacity }) =>
    meter({
      used,
      borrowed,
      quota: isCohort ? capacity : nominal,
      scale: Math.max(used, capacity),
    });
  const columns = [
    ["Flavor", "name", (row) => row.flavor],
    ["Resource", "name long", (row) => row.resource],
    ["Use", "wide", bar],
    column("Used", "used"),
    column("Quota", "nominal"),
    column("Borrowed", "borrowed"),
    ifAny("May borrow", "borrowingLimit"),
    ifAny("May lend", "lendingLimit"),
    column(isCohort ? "With members" : "At most", "capacity"),
  ];
  const body = rows.length
    ? table(columns, rows, (row) => `${row.flavor} ${row.resource}`)
    : empty("It has no quota.");
  return section("Quota", body, legend(["own", "Within quota"], ["borrowed", "Borrowed"]));
}
