// Resource-hours per person: stacked columns by day, week or month, with a ranking as their key.

import { now } from "./api.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import * as ui from "./parts.js";
import { dayOf, periodsBetween, startOf } from "./periods.js";
import { colourOf, valueTicks } from "./plot.js";
import { userLink } from "./users.js";

const TITLE = "Use per person";
const COLOURS = 8; // If there are more people, the first seven have one, and the rest are grey.
const PAGE_SIZE = 100;
const MAX_COLUMNS = 400;
const MAX_LABELS = 7;

// How many days back the chart begins, unless a filter says: 30 days, 13 weeks or 12 months.
const DAYS_BACK = new Map([
  ["day", 29],
  ["week", 84],
  ["month", 334],
]);

const perOf = (wanted) => (DAYS_BACK.has(wanted) ? wanted : "day");
const hoursOf = (entries) => format.sum(entries, (each) => each.hours);

/** The parameters of the view `usage` for the History page's filter. */
export function usageQuery(filter, wantedPer) {
  const per = perOf(wantedPer);
  const last = Date.parse(filter.to) || now();
  const first = dayOf(startOf(per, last - DAYS_BACK.get(per) * format.DAY));
  const from = filter.from || (!filter.since && first);
  return { ...filter, from, by: "user", per };
}

/** Each person's {name, entries, hours, address}, the largest first. */
function rank(entries, narrowed) {
  const person = ([name, own]) => {
    const address = narrowed({ user: name, mine: null });
    return { name, entries: own, hours: hoursOf(own), address };
  };
  return [...Map.groupBy(entries, (each) => each.user)]
    .map(person)
    .sort((a, b) => b.hours - a.hours || a.name.localeCompare(b.name));
}

/** What the chart tells apart: each of `people`, or the largest and then the rest as one. */
function seriesOf(people) {
  const named = people.length > COLOURS ? people.slice(0, COLOURS - 1) : people;
  const rest = people.slice(named.length);
  const together = {
    name: `${format.number(rest.length)} more people`,
    entries: rest.flatMap((each) => each.entries),
    hours: hoursOf(rest),
    style: { "--own": "var(--rest)" },
  };
  const coloured = named.map((each, i) => ({ ...each, style: { "--own": colourOf(i) } }));
  return rest.length ? [...coloured, together] : coloured;
}

/** A column leads to its own days.  Tab skips it, since the fields From and To do the same. */
function column({ period, parts, total }, { top, resource, narrowed }) {
  const { from, to } = period;
  if (!total) return h("div", { key: from });
  const title = [
    `${from === to ? from : `${from} to ${to}`}: ${format.amount(resource, total)}`,
    ...parts.map(({ name, hours }) => `${name}: ${format.amount(resource, hours)}`),
  ].join("\n");
  const piece = ({ hours, style }) =>
    h("i", { style: { ...style, height: `${(100 * hours) / top}%` } });
  const href = narrowed({ since: null, from, to });
  return h("a", { key: from, href, title, "aria-label": title, tabindex: -1 }, parts.map(piece));
}

function chart(caption, series, periods, resource, narrowed) {
  const byPeriod = series.map(({ entries }) => Map.groupBy(entries, (each) => each.period));
  const stacks = periods.map((period) => {
    const parts = series
      .map((each, i) => ({ ...each, hours: hoursOf(byPeriod[i].get(period.start) ?? []) }))
      .filter((each) => each.hours > 0);
    return { period, parts, total: hoursOf(parts) };
  });
  const most = Math.max(...stacks.map((each) => each.total));
  const levels = valueTicks(most, format.unitOf(resource, most).size);
  const top = levels.at(-1);
  const write = format.amountsOf(resource, levels);
  const level = (value) =>
    h("span.level", { style: { top: format.percent(1 - value / top) } }, write(value));
  const every = Math.ceil(periods.length / MAX_LABELS);
  const tick = ({ label }, i) =>
    (periods.length - 1 - i) % every === 0 &&
    h("span.tick", { style: { left: format.percent((i + 0.5) / periods.length) } }, label);
  return h(
    "figure.plot",
    h("figcaption", caption),
    h(
      "div.canvas",
      levels.map(level),
      periods.map(tick),
      h(
        "svg",
        { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" },
        h("path.grid", { d: levels.map((value) => `M0 ${value / top}H1`).join("") }),
      ),
      h(
        "div.columns",
        stacks.map((each) => column(each, { top, resource, narrowed })),
      ),
    ),
  );
}

/** `rows` are people or series.  Shares are of `total`, and `largest` has a full bar. */
function rankingLines(rows, { resource, total, largest }) {
  const write = format.amountsOf(
    resource,
    rows.map((each) => each.hours),
  );
  return rows.map(({ name, address, hours, style }) =>
    h(
      "li",
      { key: name, style },
      h(
        "div.reading",
        style && h("i"),
        h("span.who", address ? userLink(name, address) : name),
        h("b", write(hours)),
        h("span.muted.share", format.share(hours, total)),
      ),
      ui.meter({ used: hours, quota: largest }),
    ),
  );
}

function key(series, scale, otherTeams) {
  const sumLine = (kind, name, hours) =>
    h(
      kind,
      h(
        "div.reading",
        h("span.who", name),
        h("b", format.amount(scale.resource, hours)),
        h("span.share"),
      ),
    );
  return h(
    "ol.ranking",
    { "aria-label": "Totals" },
    rankingLines(series, { ...scale, largest: Math.max(...series.map((each) => each.hours)) }),
    series.length > 1 && sumLine("li.total", "Total", scale.total),
    otherTeams > 0 && sumLine("li.muted", "Other teams, not drawn", otherTeams),
  );
}

function everyone(route, people, scale) {
  const isOpen = route.parameters.people === "all";
  const offset = route.offset("person");
  const shown = people.slice(offset, offset + PAGE_SIZE);
  const toggle = h(
    "a.button",
    { href: route.with({ people: !isOpen && "all", person: null }), "aria-expanded": `${isOpen}` },
    isOpen ? "Hide the list" : `List all ${format.number(people.length)} people`,
  );
  return h(
    "div.everyone",
    h("div.heading", toggle, isOpen && ui.pager(route, "person", PAGE_SIZE, people.length)),
    isOpen && h("ol.ranking", rankingLines(shown, { ...scale, largest: shown[0]?.hours })),
  );
}

function body(route, { items, others, from, to }, { resource, per, narrowed }) {
  const days = `${from === to ? `on ${from}` : `from ${from} to ${to}`} (UTC)`;
  const isShown = (each) => each.resource === resource && each.hours > 0;
  const people = rank(items.filter(isShown), narrowed);
  const otherTeams = hoursOf(others.filter(isShown));
  const unit = resource && `${format.shortName(resource)}-hours`;
  if (!people.length) {
    const elsewhere =
      otherTeams > 0 && ` Other teams used ${format.amount(resource, otherTeams)} ${unit}.`;
    return ui.empty(`No use${resource ? ` of ${resource}` : ""} was recorded ${days}.`, elsewhere);
  }
  const series = seriesOf(people);
  const periods = periodsBetween(per, from, to, MAX_COLUMNS);
  const scale = { resource, total: hoursOf(people) };
  const caption = [unit, " ", ui.muted(`${days}, including running jobs`)];
  return [
    h(
      "div.people",
      chart(caption, series, periods, resource, narrowed),
      key(series, scale, otherTeams),
    ),
    periods[0].from !== from &&
      ui.footnote(`The chart has the last ${MAX_COLUMNS} ${per}s, and the totals have all.`),
    people.length > series.length && everyone(route, people, scale),
  ];
}

/** Draws the answer to usageQuery(), or {error}.  `narrowed(changes)` gives a filtered address. */
export function usePerPerson(route, usage, narrowed) {
  if (usage.error) return ui.section(TITLE, ui.notice("bad", usage.error.message));
  const { per: wantedPer, resource: wanted } = route.parameters;
  const per = perOf(wantedPer);
  const used = [usage.items, usage.others].flatMap(format.resourceNames);
  const resource = wanted || used[0];
  // The default stays out of the address, since the next filter may find no use of that resource.
  const options = [...new Set([...used, resource])].map((name) => [
    !wanted && name === resource ? "" : name,
    name,
  ]);
  const fields = ui.filters(
    resource && ui.choice("Resource", "resource", options, wanted),
    ui.choice("Per", "per", [["", "day"], "week", "month"], per === "day" ? "" : per),
  );
  return ui.section(TITLE, body(route, usage, { resource, per, narrowed }), fields);
}
