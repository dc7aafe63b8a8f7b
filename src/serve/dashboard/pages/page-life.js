// The history of one job, whether it has ended or not.

import { pacedView, ViewError } from "./api.js";
import { h } from "./dom.js";
import { count, duration, moment, number, requests, SECOND } from "./format.js";
import { droppedRecords, historyIsOff, resultBadge, runCount, warnings } from "./job-history.js";
import { lifeSections } from "./life.js";
import * as ui from "./parts.js";
import { href } from "./route.js";
import { userLink } from "./users.js";

const MAX_NAMESAKES = 1000;

/** The address ends in NAMESPACE/NAME or NAMESPACE/KIND/NAME.  Returns the view's answer with
 * `job`, the record that is meant, if there is one. */
async function find({ path: [, namespace, ...names], parameters: { at } }, live) {
  if (!names.length) throw new ViewError(400, "The address names a namespace but no job.");
  const target = { namespace, kind: names.at(-2), name: names.at(-1) };
  const answer = await pacedView("jobhistory", { ...target, live, limit: MAX_NAMESAKES });
  const job = answer.items.find((each) => !(Date.parse(each.submitted) > Date.parse(at)));
  return { ...answer, job };
}

function figures(job) {
  const { ended, runs, timeLimitSeconds: limit } = job;
  const remarks = [
    runCount(job) > 1 && `in ${count(runCount(job), "run")}`,
    limit && `limit ${duration(SECOND * limit)}`.replaceAll(" ", "\u00a0"),
  ];
  return ui.figures([
    ["Waited", duration(SECOND * job.waitSeconds)],
    [
      "Ran",
      runs.length ? duration(SECOND * job.runSeconds) : ended ? "Never" : "Not yet",
      remarks.filter(Boolean).join(", "),
    ],
    ended && ["Ended", ui.ago(ended), moment(Date.parse(ended))],
    ["Priority", number(job.priority ?? 0)],
    ["Pods", number(job.pods), requests(job.requests)],
  ]);
}

function draw(answer, remark) {
  const { job, items } = answer;
  const { namespace, name, kind, workload, user, ended } = job;
  const trail = [
    ui.link("#/history", "History"),
    ui.link(href(["history"], { namespace }), namespace),
  ];
  const tools =
    !ended && h("a.button", { href: href(["workload", namespace, workload]) }, "Its present state");
  const namesakes = ui.link(href(["history"], { namespace, name }), "See those that have ended.");
  return [
    ui.heading(name, { trail, badges: [ui.badge(kind), resultBadge(job)], tools }),
    h("p.byline", "Submitted by ", userLink(user, href(["history"], { user }))),
    remark && ui.notice(null, remark),
    items.length > 1 && ui.notice(null, "Other jobs have had this name. ", namesakes),
    warnings(answer),
    figures(job),
    lifeSections(job, answer.now),
  ];
}

export async function lifePage(route) {
  const answer = await find(route, true);
  if (answer.job) return draw(answer);
  const [, namespace, ...names] = route.path;
  const none = ui.empty(
    `There is no record of “${names.join("/")}” in the namespace ${namespace}. `,
    droppedRecords(answer),
  );
  return [
    ui.heading(names.at(-1), { trail: [ui.link("#/history", "History")] }),
    warnings(answer),
    ui.section("Timeline", answer.enabled ? none : historyIsOff()),
  ];
}

/** What stands in for the page of a Workload that does not exist.  Null if it has no record. */
export async function gonePage(route) {
  const answer = await find(route, false).catch((error) => {
    if (error.status !== 404) throw error;
  });
  return answer?.job ? draw(answer, "This job no longer exists. This is its history.") : null;
}
