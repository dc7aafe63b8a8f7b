// What the pages that read job history share.

import { h } from "./dom.js";
import { moment, sum } from "./format.js";
import { badge, empty, notice } from "./parts.js";
import { href } from "./route.js";

const MAX_WARNINGS = 5;
const TONES = new Map([
  ["Succeeded", "good"],
  ["Failed", "bad"],
  ["Deleted", null],
  ["TimeLimit", "warn"],
  ["Deactivated", "warn"],
]);

export const RESULTS = [...TONES.keys()];
export const resultBadge = ({ result }) => badge(result ?? "Not ended", TONES.get(result));

export const runCount = ({ runs }) => sum(runs, (run) => 1 + (run.mergedRuns ?? 0));

/** A sentence, if the view's answer says that old records were dropped. */
export const droppedRecords = ({ since }) =>
  since && `Jobs that ended before ${moment(Date.parse(since))} are no longer kept.`;

/** `name` is a job's or a Workload's.  A name can be used again, so the time `at` says which job is
 * meant: the last that had been submitted by then. */
export const lifeAddress = (namespace, name, at) => href(["history", namespace, name], { at });

export const historyIsOff = () =>
  empty("Job history is off. The setting ", h("code", "jobHistory.enable"), " turns it on.");

/** The `problems` of some answers of the views `jobhistory` and `usage`, each once. */
export function warnings(...answers) {
  const problems = [...new Set(answers.flatMap((each) => each?.problems ?? []))];
  const notices = problems.map((each) => notice("warn", each));
  const rest = notices.slice(MAX_WARNINGS);
  return [
    notices.slice(0, MAX_WARNINGS),
    rest.length > 0 && h("details.warnings", h("summary", `and ${rest.length} more`), rest),
  ];
}
