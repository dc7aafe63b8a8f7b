// The limits, use and borrowing of one ClusterQueue or cohort, per flavor and resource.

import { amountsOf, byScarcity } from "./format.js";
import { empty, legend, meter, muted, section, table } from "./parts.js";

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
