// One job's life, from a record of the view `jobhistory`: as a timeline, and step by step as text.

import { h } from "./dom.js";
import { count, duration, number, SECOND } from "./format.js";
import { lifeAddress, resultBadge } from "./job-history.js";
import * as ui from "./parts.js";
import { byWhom, PREEMPTION_REASONS } from "./preemptions.js";
import { axisBetween, bar, onAxis } from "./timeline.js";
import { byFlavor } from "./workloads.js";

const FEW_PLACES = 8;
const KEY = [
  ["waiting", "Waiting"],
  ["reserved", "Admission checks"],
  ["running", "Running"],
  ["eviction", "Eviction"],
];
const ENDINGS = new Map([
  ["Succeeded", "It succeeded"],
  ["Failed", "It failed"],
  ["Deleted", "It was deleted"],
  ["TimeLimit", "It reached its time limit"],
  ["Deactivated", "It was deactivated"],
]);

/** Each run with the wait before it, and then any wait after the last run, as {run, steps}.  A step
 * is {kind, from, to, goesOn}, with a kind of KEY and times as text. */
function attemptsOf({ submitted, ended, runs }, present) {
  const step = (kind, from, to) => ({ kind, from, to: to ?? present, goesOn: !to });
  const attempts = runs.map((run, i) => {
    const { start, admitted, end } = run;
    const steps = [
      step("waiting", i ? runs[i - 1].end : submitted, start),
      admitted !== start && step("reserved", start, admitted ?? end),
      admitted && step("running", admitted, end),
    ];
    return { run, steps: steps.filter(Boolean) };
  });
  const last = runs.at(-1);
  // A job that ends in a run may give its quota back a moment earlier.  That is no wait.
  const waitsAgain = last?.end && (!ended || Date.parse(ended) - Date.parse(last.end) > SECOND);
  if (!last || waitsAgain)
    attempts.push({ steps: [step("waiting", last?.end ?? submitted, ended)] });
  return attempts;
}

const lengthOf = ({ from, to }) => duration(Date.parse(to) - Date.parse(from));

/** Like "Waited 5 min". */
function phraseOf(step) {
  const [past, present] = step.kind === "running" ? ["Ran", "Has run"] : ["Waited", "Has waited"];
  const purpose = step.kind === "reserved" ? " for admission checks" : "";
  return `${step.goesOn ? present : past} ${lengthOf(step)}${purpose}`;
}

function evictionBadge(run) {
  const { reason, preemptor } = run;
  const culprit = preemptor?.name ?? preemptor?.clusterQueue;
  const text = culprit ? `${reason} by ${culprit}` : reason;
  return reason && h("span.badge.bad", { title: text }, text);
}

function chart(job, attempts) {
  const times = attempts.flatMap(({ steps }) => steps.flatMap((step) => [step.from, step.to]));
  const from = Math.min(...times.map(Date.parse));
  const to = Math.max(...times.map(Date.parse), from + SECOND);
  const axis = axisBetween(from, to, !job.ended && to);
  let serial = 1;
  const row = ({ run, steps }, i) => {
    const first = serial;
    serial += 1 + (run?.mergedRuns ?? 0);
    const title = run?.mergedRuns ? `Runs ${first}–${serial - 1}` : run ? `Run ${first}` : "Wait";
    const text = steps.map(phraseOf).join(". ");
    const isLast = job.ended && i === attempts.length - 1;
    return h(
      "li",
      h("span.label", h("b", title), h("small", run?.flavors.join(", "))),
      h("span", isLast ? resultBadge(job) : run && evictionBadge(run)),
      h("span.label", ui.muted(lengthOf(steps.at(-1)))),
      h(
        "span.track",
        { role: "img", title: text, "aria-label": text },
        steps.map((step) => bar(axis, step.kind, Date.parse(step.from), Date.parse(step.to))),
        run?.reason && bar(axis, "eviction", Date.parse(run.end), Date.parse(run.end)),
      ),
    );
  };
  return h("div.life", onAxis(axis, attempts.map(row)));
}

function places({ nodes, moreNodes, level, domains, moreDomains }) {
  const names = nodes ?? domains;
  if (!names?.length) return null;
  const more = moreNodes ?? moreDomains ?? 0;
  const all = [names.join(", "), more > 0 && ` and ${number(more)} more`];
  const total = names.length + more;
  const summary = nodes ? count(total, "node") : `${count(total, "domain")} of ${level}`;
  return total > FEW_PLACES
    ? h("details", h("summary", `On ${summary}`), h("small", all))
    : h("small", `On ${summary}: `, all);
}

function heldIn(run) {
  return [
    h("small", byFlavor(run.held, "amount")),
    places(run),
    run.mergedRuns > 0 &&
      h(
        "small",
        `This stands for ${count(run.mergedRuns + 1, "run")}, and the waits between them.`,
      ),
  ];
}

function line(time, sentence, details) {
  return h("li", ui.muted(time ? ui.when(time) : "Now"), h("div", h("p", sentence), details));
}

function evictionLine({ end, reason, cause, preemptor }) {
  // A run ends at a whole second, and its preemptor may have been submitted within that second.
  const at = end && new Date(Date.parse(end) + SECOND).toISOString();
  const linkTo = ({ namespace, name }) => ui.link(lifeAddress(namespace, name, at), name);
  const sentence =
    reason === "Preempted"
      ? [h("b.evicted", reason), preemptor && byWhom(preemptor, linkTo)]
      : [h("b.evicted", "Evicted"), ` (${reason})`];
  return line(end, sentence, cause && h("small", PREEMPTION_REASONS.get(cause) ?? cause));
}

function attemptLines({ run, steps }) {
  const stepLine = (step) =>
    run && step === steps.at(-1)
      ? line(
          step.from,
          [phraseOf(step), " in ClusterQueue ", ui.queueLink(run.clusterQueue)],
          heldIn(run),
        )
      : line(step.from, phraseOf(step));
  return [steps.map(stepLine), run?.reason && evictionLine(run)];
}

function stepList(job, attempts) {
  const { submitted, user, localQueue, ended, result, reason } = job;
  return h(
    "ol.steps",
    line(submitted, [
      "Submitted by ",
      h("bdi", user),
      localQueue && ` to LocalQueue ${localQueue}`,
    ]),
    attempts.map(attemptLines),
    ended && line(ended, [h("b", ENDINGS.get(result) ?? result), reason && ` (${reason})`]),
  );
}

/** `present` is the time of the view's answer, at which its totals were worked out. */
export function lifeSections(job, present) {
  const attempts = attemptsOf(job, present);
  return [
    ui.section("Timeline", [chart(job, attempts), ui.legend(...KEY)]),
    ui.section("Step by step", stepList(job, attempts), ui.muted(`Workload ${job.workload}`)),
  ];
}
