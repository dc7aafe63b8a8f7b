// A Budget's spending through its period, against its limit.

import { now, slowView } from "./api.js";
import { h } from "./dom.js";
import { amount, amountsOf, byScarcity, DAY, HOUR, MINUTE, percent, share, sum } from "./format.js";
import { badge, footnote, legend, meter, muted, table, until, when } from "./parts.js";
import { chart } from "./plot.js";
import { policyLink, policyTitle, problemNotice, targetOf } from "./policies.js";

const BUDGET_KEY = legend(
  ["spent", "Spent"],
  ["projection", "At the present rate"],
  ["limit", "Limit"],
);

const resourcesOf = (budget) =>
  budget.resources.toSorted((a, b) => byScarcity(a.resource, b.resource));

export function budgetBadge({ resources, whenSpent }) {
  if (resources.some((each) => each.spentAt)) {
    return badge(whenSpent === "Hold" ? "Spent: jobs are held" : "Spent: jobs are demoted", "bad");
  }
  return resources.some((each) => each.runsOutAt) && badge("Running out", "warn");
}

/** The total at each midnight, from the same resource of a daily answer.  What job history cannot
 * account for counts as spent from the start. */
function pastTotals(from, { days, spent } = {}) {
  if (!days) return [{ time: from, value: 0 }];
  let value = Math.max(0, spent - sum(days, (each) => each.hours));
  const points = [{ time: from, value }];
  for (const { day, hours } of days) {
    points.push({ time: Math.max(Date.parse(day), from), value });
    points.push({ time: Date.parse(day) + DAY, value: (value += hours) });
  }
  return points;
}

/** The line of what is spent, which never falls and ends at the present figure. */
function spentLine(from, present, { spent, spentAt, limit }, daily) {
  const known = [...pastTotals(from, daily), { time: Date.parse(spentAt), value: limit }];
  let most = 0;
  const past = known
    .filter(({ time }) => time >= from && time < present)
    .sort((a, b) => a.time - b.time)
    .map(({ time, value }) => ({ time, value: Math.min((most = Math.max(most, value)), spent) }));
  return [...past, { time: present, value: spent }];
}

/** A Budget without a period is drawn until a little after it runs out, unless that is far off. */
function endOfChart(from, present, { resetsAt }, { runsOutAt }) {
  if (resetsAt) return Date.parse(resetsAt);
  const age = Math.max(present - from, MINUTE);
  return from + 1.2 * (runsOutAt ? Math.min(Date.parse(runsOutAt) - from, 10 * age) : age);
}

function burnDown(budget, spending, daily) {
  const { resource, limit, spent, rate, spentAt, runsOutAt } = spending;
  const from = Date.parse(budget.periodStart);
  const present = Math.max(now(), from);
  const to = endOfChart(from, present, budget, spending);
  const end =
    Date.parse(runsOutAt) <= to
      ? { time: Math.max(Date.parse(runsOutAt), present), value: limit }
      : { time: to, value: spent + (rate * Math.max(to - present, 0)) / HOUR };
  const projection = !spentAt && [{ time: present, value: spent }, end];
  const title = `Hours of ${resource} spent in Budget ${budget.name}`;
  return chart(title, { from, to, most: 1.05 * Math.max(limit, spent), resource }, (axes) => {
    const line = axes.path(spentLine(from, present, spending, daily));
    return {
      shapes: [
        h("path.area", { d: `${line}V${axes.y(0)}H0Z` }),
        h("path.line.limit", { d: `M0 ${axes.y(limit)}H${axes.x(to)}` }),
        projection && h("path.line.projection", { d: axes.path(projection) }),
        h("path.line.spent", { d: line }),
      ],
      labels: h("div.today", { style: { left: percent(axes.across(present)) } }, h("span", "Now")),
    };
  });
}

function reading({ resource, spent, limit }) {
  const format = amountsOf(resource, [spent, limit]);
  return [h("b", format(spent)), ` of ${format(limit)} hours`];
}

function outlook({ resetsAt }, { rate, spentAt, runsOutAt }) {
  if (spentAt) return ["Ran out ", when(spentAt)];
  if (runsOutAt) return ["Runs out ", until(runsOutAt)];
  return rate ? `Lasts${resetsAt ? " until the reset" : ""}` : "Nothing is being spent";
}

const resetOf = ({ resetsAt }) => (resetsAt ? until(resetsAt) : "never");
const flavorsOf = ({ flavors }) => flavors.length > 0 && ` in ${flavors.join(", ")}`;

function spendingFigure(budget, spending, daily) {
  const { resource, spent, limit, rate } = spending;
  return h(
    "figure.plot",
    { key: resource },
    h(
      "figcaption",
      h("span", reading(spending), ` of ${resource}`, flavorsOf(budget)),
      limit > 0 && muted(share(spent, limit)),
    ),
    burnDown(budget, spending, daily),
    h(
      "p.outlook",
      outlook(budget, spending),
      rate > 0 && muted(` · spending ${amount(resource, rate)} an hour`),
      muted(budget.resetsAt ? [" · resets ", resetOf(budget)] : " · never resets"),
    ),
  );
}

/** A card for each of `budgets`, which the view gave for `query`.  Spending by day takes a reading
 * of job history, so it is asked for apart, and less often. */
export function budgetCards(budgets, query) {
  const version = budgets.map((each) => `${each.name} ${each.periodStart}`).join();
  const { answer, error } = slowView(
    "policies",
    { ...query, kind: "Budget", daily: true },
    version,
  );
  const card = (budget) => {
    const same = answer?.budgets.find(
      (each) => each.name === budget.name && each.periodStart === budget.periodStart,
    );
    const daysOf = ({ resource }) => same?.resources.find((each) => each.resource === resource);
    return h(
      "li",
      { key: budget.name },
      !query.name && [policyTitle("Budget", budget, budgetBadge(budget)), problemNotice(budget)],
      resourcesOf(budget).map((each) => spendingFigure(budget, each, daysOf(each))),
    );
  };
  const problems = error ? [`spending by day is not known: ${error.message}`] : answer?.problems;
  return [
    h("ul.budgets", budgets.map(card)),
    BUDGET_KEY,
    problems?.map((each) => footnote(`Warning: ${each}`)),
  ];
}

/** A row for each resource of `budgets`, which are in force. */
export function budgetTable(budgets) {
  const rows = budgets.flatMap((budget) =>
    resourcesOf(budget).map((spending) => ({ budget, spending })),
  );
  const name = ({ budget }) => [policyLink("Budget", budget.name), h("small", targetOf(budget))];
  const use = ({ budget, spending }) => [
    h("span.reading", h("span", reading(spending))),
    meter({ used: spending.spent, quota: spending.limit, isFull: spending.spentAt }),
    h("small", spending.resource, flavorsOf(budget)),
  ];
  const columns = [
    ["Budget", "job", name],
    ["Spent", "wide", use],
    ["Outlook", "asks", ({ budget, spending }) => outlook(budget, spending)],
    ["Resets", "time", ({ budget }) => resetOf(budget)],
    ["When spent", "name", ({ budget }) => budget.whenSpent],
  ];
  return table(columns, rows, ({ budget, spending }) => `${budget.name} ${spending.resource}`);
}
