// Budgets, Reservations and limits per user: all that the viewer may see, or one policy.

import { view } from "./api.js";
import { budgetBadge, budgetCards } from "./budgets.js";
import { h } from "./dom.js";
import * as ui from "./parts.js";
import { inactiveBadge, problemNotice, targetOf } from "./policies.js";
import * as reservations from "./reservations.js";
import { axisFor } from "./timeline.js";
import { queueChoice } from "./tree.js";
import { otherUsers, queuePolicyList, rulesOf, userTable } from "./user-limits.js";
import { userFields, userFilter } from "./users.js";

const PAGE_SIZE = 50; // Of one policy's users or jobs.

/** It fits the whole of the next Reservation. */
function axisOf(list) {
  const first = list.find((each) => each.active);
  const times = [...reservations.pressingStarts(list), first && reservations.windowOf(first).end];
  return axisFor(reservations.reservedWorkloads(list), 0, times);
}

const LISTS = [
  {
    kind: "Budget",
    title: "Budgets",
    total: "totalBudgets",
    size: 6,
    key: "budgets",
    draw: budgetCards,
  },
  {
    kind: "Reservation",
    title: "Reservations",
    total: "totalReservations",
    size: 5,
    key: "reservations",
    draw: (list) => reservations.reservationList(list, axisOf(list)),
  },
  {
    kind: "QueuePolicy",
    title: "Limits per user",
    total: "totalQueuePolicies",
    size: 5,
    key: "queuePolicies",
    draw: queuePolicyList,
  },
];

async function listSection(route, filter, { kind, title, total, size, key, draw }) {
  const query = { ...filter, kind, fold: true, offset: route.offset(key), limit: size };
  const answer = await view("policies", query);
  const body = answer[key].length > 0 && draw(answer[key], query);
  return answer[total] > 0 && ui.section(title, body, ui.pager(route, key, size, answer[total]));
}

const NO_POLICIES = [
  "No policy applies here. An administrator can limit each user with a ",
  h("code", "QueuePolicy"),
  ", give a team hours with a ",
  h("code", "Budget"),
  ", and keep quota free with a ",
  h("code", "Reservation"),
  ".",
];

async function listPage(route) {
  const { clusterQueue } = route.parameters;
  const filter = { clusterQueue, ...userFilter(route) };
  const [tree, ...sections] = await Promise.all([
    view("tree"),
    ...LISTS.map((list) => listSection(route, filter, list)),
  ]);
  const tools = ui.filters(queueChoice(tree, clusterQueue), userFields(filter));
  const finder = h(
    "form.filters.direct",
    { key: "finder", "aria-label": "Go to a policy" },
    ui.textField("Go to the policy", "policy", "", { placeholder: "name", required: true }),
    h("button", "Go"),
  );
  return [
    ui.heading("Policies", { tools: h("div.tools", tools, finder) }),
    sections.some(Boolean) ? sections : h("section", ui.empty(NO_POLICIES)),
  ];
}

function usersOf(route, policy) {
  const body = [
    userTable(policy) || ui.empty("Nobody has a job here."),
    otherUsers(policy) && ui.footnote(otherUsers(policy)),
  ];
  return [
    h("p.byline", "For ", targetOf(policy), ". ", policy.active && rulesOf(policy)),
    policy.active &&
      ui.section("Users", body, ui.pager(route, "row", PAGE_SIZE, policy.totalUsers)),
  ];
}

function spendingOf(route, budget) {
  const period = budget.period === "None" ? "" : `, each ${budget.period.toLowerCase()}`;
  const effect = {
    Hold: "no new job starts",
    Demote: "new jobs start only on quota that nobody else wants",
  }[budget.whenSpent];
  return [
    h("p.byline", "For ", targetOf(budget), `${period}. Once it is spent, ${effect}.`),
    budget.active && ui.section("Spending", budgetCards([budget], { name: budget.name })),
  ];
}

function jobsOf(route, reservation) {
  const most = Math.max(reservation.inTheWay.total, reservation.heldBack.total);
  const body = () => reservations.reservationChart(reservation, axisOf([reservation]), true);
  return [
    h(
      "p.byline",
      "For ",
      targetOf(reservation),
      ". ",
      reservation.start && reservations.termsOf(reservation),
    ),
    reservation.active && ui.section("Jobs", body(), ui.pager(route, "row", PAGE_SIZE, most)),
  ];
}

const DETAILS = [
  ["QueuePolicy", "queuePolicies", usersOf, () => null],
  ["Budget", "budgets", spendingOf, budgetBadge],
  ["Reservation", "reservations", jobsOf, reservations.phaseBadge],
];

/** Without a kind in the address, it shows the policy of each kind that has the name. */
async function policyPage(route) {
  const [name, kind] = route.path.slice(1).reverse();
  const query = { kind, name, fold: true, offset: route.offset("row"), limit: PAGE_SIZE };
  const answer = await view("policies", query);
  const found = DETAILS.flatMap(([each, key, draw, badgeOf]) =>
    answer[key].map((policy) => ({
      badges: [ui.badge(each), inactiveBadge(policy) || badgeOf(policy)],
      body: [draw(route, policy), problemNotice(policy)],
    })),
  );
  return [
    ui.heading(name, {
      trail: [ui.link("#/policies", "Policies")],
      badges: found.map((each) => each.badges),
    }),
    found.map((each) => each.body),
  ];
}

export const policiesPage = (route) => (route.path.length > 1 ? policyPage : listPage)(route);
