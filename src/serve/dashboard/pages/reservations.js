// Reservations on a time axis, each with the jobs that are in its way and those that it holds back.

import { h } from "./dom.js";
import { count, duration, moment, number, requests, sum } from "./format.js";
import { badge, legend, link, muted, queueLink, when } from "./parts.js";
import { policyLink, policyTitle, problemNotice, targetOf } from "./policies.js";
import { href } from "./route.js";
import { bar, onAxis, track, workloadRow } from "./timeline.js";
import { flatten } from "./tree.js";

const RESERVATION_KEY = legend(
  ["window", "Reservation"],
  ["running", "Running"],
  ["forecast", "Forecast"],
  ["open", "End unknown"],
);

const countOf = (list) => list.count + list.others;
const jobsOf = ({ inTheWay, heldBack }) => [...inTheWay.items, ...heldBack.items];

export const windowOf = ({ start, end }) => ({ start: Date.parse(start), end: Date.parse(end) });

/** The windows of those of `reservations` that are over the ClusterQueues of all `workloads`. */
export function windowsOver(reservations, workloads, tree) {
  const isOverAll = ({ target: { kind, name } }) => {
    const below = kind === "Cohort" ? flatten(tree, name) : [{ name }];
    const queues = new Set(below.filter((each) => !each.isCohort).map((each) => each.name));
    return workloads.every((each) => queues.has(each.clusterQueue));
  };
  return reservations.filter(isOverAll).map(windowOf);
}

export const reservedWorkloads = (reservations) => reservations.flatMap(jobsOf);

/** The starts that an axis must fit.  A Reservation that concerns no job yet may be months away. */
export const pressingStarts = (reservations) =>
  reservations
    .filter((each) => countOf(each.inTheWay) + countOf(each.heldBack) > 0)
    .map((each) => windowOf(each).start);

export const phaseBadge = ({ active, phase }) =>
  active && badge(phase, phase === "Begun" ? "warn" : undefined);

export function termsOf(reservation) {
  const { resources, flavor, for: queues, start, end, purpose, evict } = reservation;
  return [
    purpose && [h("b", purpose), ". "],
    `Keeps ${requests(resources) || "everything"}${flavor ? ` in ${flavor}` : ""} `,
    queues.length ? ["for ", queues.map((each, i) => [i > 0 && ", ", queueLink(each)])] : "free",
    [" from ", when(start), " until ", when(end), "."],
    evict && " Jobs that are in the way at its start are evicted.",
  ];
}

function windowRow(reservation, axis) {
  const { start, end } = windowOf(reservation);
  const [verb, time] = start > axis.present ? ["Begins", start] : ["Ends", end];
  const label = `${verb} in ${duration(time - axis.present)}`;
  return h(
    "li",
    { key: "window" },
    h("span.label", h("b", label)),
    h("span"),
    h("span.label", muted(duration(end - start))),
    track(
      `From ${moment(start)} until ${moment(end)}`,
      start < axis.to ? bar(axis, "window", start, end) : h("span.beyond", "later →"),
    ),
  );
}

/** Like ["3 more held back", "2 jobs of other teams held back"]. */
function restOf({ name }, list, words, isWhole) {
  const more = isWhole ? 0 : list.count - sum(list.items, (each) => each.folded ?? 1);
  const others = list.others > 0 && `${count(list.others, "job")} of other teams ${words}`;
  return [
    more > 0 && link(href(["policies", "Reservation", name]), `${number(more)} more ${words}`),
    others,
  ];
}

/** The axis of a Reservation that is in force.  `isWhole` says that a pager leads to the rest of its jobs. */
export function reservationChart(reservation, axis, isWhole = false) {
  const { inTheWay, heldBack } = reservation;
  const rows = [
    windowRow(reservation, axis),
    inTheWay.items.map((each) => workloadRow(each, axis, badge("In the way", "bad"))),
    heldBack.items.map((each) => workloadRow(each, axis, badge("Held back", "warn"))),
  ];
  const rest = [
    ...restOf(reservation, inTheWay, "in the way", isWhole),
    ...restOf(reservation, heldBack, "held back", isWhole),
  ].filter(Boolean);
  return [
    onAxis(axis, rows, [windowOf(reservation)]),
    rest.length > 0 &&
      h(
        "p.terms",
        "Not shown: ",
        rest.map((each, i) => [i > 0 && ", ", each]),
        ".",
      ),
    isWhole && RESERVATION_KEY,
  ];
}

export function reservationList(reservations, axis) {
  const item = (each) =>
    h(
      "li",
      { key: each.name },
      policyTitle("Reservation", each, phaseBadge(each)),
      each.start && h("p.terms", termsOf(each)),
      problemNotice(each),
      each.active && reservationChart(each, axis),
    );
  return [
    h("ul.policies", reservations.map(item)),
    reservations.some((each) => each.active) && RESERVATION_KEY,
  ];
}

export const RESERVATION_COLUMNS = [
  [
    "Reservation",
    "job",
    (each) => [policyLink("Reservation", each.name), phaseBadge(each), h("small", targetOf(each))],
  ],
  ["Terms", "text", termsOf],
  ["In the way", "number", (each) => number(countOf(each.inTheWay))],
  ["Held back", "number", (each) => number(countOf(each.heldBack))],
];
