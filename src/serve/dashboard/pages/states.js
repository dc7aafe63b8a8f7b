// The states of workloads, and how every page counts them.

import { h } from "./dom.js";
import { number } from "./format.js";
import { badge } from "./parts.js";

// Each state's word in a count, and its tone.
const STATES = {
  Pending: ["waiting", "warn"],
  Inactive: ["held"],
  Reserved: ["reserved", "warn"],
  Starting: ["starting", "warn"],
  Running: ["running", "good"],
  Evicting: ["evicting", "bad"],
  Ending: ["ending"],
};
const HOLDS_QUOTA_BUT_DOES_NOT_RUN = ["Reserved", "Starting", "Evicting", "Ending"];

export const stateBadge = ({ state, awaitsNodes }) =>
  badge(awaitsNodes ? "Provisioning" : state, STATES[state]?.[1]);
export const hasNotStarted = ({ state }) => state === "Reserved" || state === "Starting";
export const isStopping = ({ state }) => state === "Evicting" || state === "Ending";

// The argument of what follows is the view `tree`, or one of its cohorts or queues.

export const waitingCount = ({ states }) => (states.Pending ?? 0) + (states.Inactive ?? 0);
const runningCount = ({ states }) => states.Running ?? 0;

/** Like ["2 starting", "1 evicting"]. */
const countsOf = ({ states }, names) =>
  names
    .filter((each) => states[each])
    .map((each) => `${number(states[each])}\u00a0${STATES[each][0]}`);

export function runningFigure(owner) {
  const others = countsOf(owner, HOLDS_QUOTA_BUT_DOES_NOT_RUN).join(", ");
  return ["Running", number(runningCount(owner)), others && `and ${others}`];
}

/** `remarks` are about some of those that wait, as the count of the held is. */
export function waitingFigure(owner, ...remarks) {
  const some = [...countsOf(owner, ["Inactive"]), ...remarks].filter(Boolean).join(", ");
  return ["Waiting", number(waitingCount(owner)), some && `including ${some}`];
}

export const COUNT_COLUMNS = [
  [
    "Running",
    "number",
    (owner) => [
      number(runningCount(owner)),
      countsOf(owner, HOLDS_QUOTA_BUT_DOES_NOT_RUN).map((each) => h("small", `+\u00a0${each}`)),
    ],
  ],
  ["Waiting", "number", (owner) => number(waitingCount(owner))],
];
