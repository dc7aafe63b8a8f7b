// The policies over one ClusterQueue, in short.

import { view } from "./api.js";
import { budgetTable } from "./budgets.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { section, table } from "./parts.js";
import { RESERVATION_COLUMNS } from "./reservations.js";
import { href } from "./route.js";
import { QUEUE_POLICY_COLUMNS } from "./user-limits.js";

const MOST_OF_A_KIND = 5;

/** Those that are in force, or false if there is none. */
export async function policySection(filter) {
  const answer = await view("policies", { ...filter, active: true, limit: MOST_OF_A_KIND });
  const { budgets, reservations, queuePolicies } = answer;
  const total = answer.totalBudgets + answer.totalReservations + answer.totalQueuePolicies;
  const shown = budgets.length + reservations.length + queuePolicies.length;
  const body = [
    budgets.length > 0 && budgetTable(budgets),
    reservations.length > 0 && table(RESERVATION_COLUMNS, reservations, (each) => each.name),
    queuePolicies.length > 0 && table(QUEUE_POLICY_COLUMNS, queuePolicies, (each) => each.name),
  ];
  const all = h(
    "a.button",
    { href: href(["policies"], filter) },
    total > shown ? `All ${number(total)}` : "Details",
  );
  return total > 0 && section("Policies", h("div.stack", body), all);
}
