// The jobs that have ended, and use per person, under one set of filters.

import { pacedView, view } from "./api.js";
import { h } from "./dom.js";
import { count, duration, SECOND } from "./format.js";
import {
  droppedRecords,
  historyIsOff,
  lifeAddress,
  resultBadge,
  RESULTS,
  runCount,
  warnings,
} from "./job-history.js";
import * as ui from "./parts.js";
import { DAY_FORMAT } from "./periods.js";
import { placeChoices } from "./tree.js";
import { usageQuery, usePerPerson } from "./use-per-person.js";
import { userFields, userFilter, userLink } from "./users.js";
import { requestsCell } from "./workloads.js";

const PAGE_SIZE = 50;
const JOB_FILTERS = ["result", "name", "kind"]; // Usage is not summed by these.
const FILTERS = ["clusterQueue", "namespace", "localQueue", "since", "from", "to", ...JOB_FILTERS];
const PERIODS = new Map([
  ["1h", "Last hour"],
  ["1d", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
  ["90d", "Last 90 days"],
  ["365d", "Last 365 days"],
]);

// The `continue` of the page before each that has been seen: the view pages in one direction only.
const newerPages = new Map();

/** An address may have a time in place of a day, which a date field could not show. */
function dayField(label, name, value) {
  const isDay = !value || DAY_FORMAT.test(value);
  const properties = isDay ? { type: "date", min: "1970-01-01", max: "9999-12-31" } : {};
  return ui.textField(label, name, value, { ...properties, title: "A day in UTC" });
}

function filterForm(tree, filter) {
  const { result, name, kind, since, from, to } = filter;
  const periods = [["", from || to ? "These days" : "All time"], ...PERIODS];
  if (since && !PERIODS.has(since)) periods.push([since, `Last ${since}`]);
  return ui.filters(
    placeChoices(tree, filter),
    userFields(filter),
    ui.choice("Result", "result", ui.allOr(RESULTS, result), result),
    ui.textField("Job name", "name", name),
    kind && ui.choice("Kind", "kind", ui.allOr([], kind), kind),
    h(
      "div.tools",
      ui.choice("Period", "since", periods, since),
      dayField("From", "from", from),
      dayField("To", "to", to),
    ),
  );
}

function jobCell({ namespace, name, kind, workload, submitted, localQueue }) {
  const place = [namespace, localQueue].filter(Boolean).join(" / ");
  return [
    ui.link(lifeAddress(namespace, workload, submitted), name),
    kind !== "Job" && ui.badge(kind),
    h("small", place),
  ];
}

function ranCell(job) {
  const all = runCount(job);
  if (!all) return ui.muted("Never");
  return [duration(SECOND * job.runSeconds), all > 1 && h("small", `in ${count(all, "run")}`)];
}

function jobTable(jobs, addressOf) {
  const columns = [
    ["Job", "job", jobCell],
    ["User", "name long", ({ user }) => userLink(user, addressOf(user))],
    ["ClusterQueue", "name", (job) => ui.queueLink(job.clusterQueue)],
    ["Result", "name", (job) => [resultBadge(job), job.reason && h("small", job.reason)]],
    ["Requests", "asks", requestsCell],
    ["Waited", "time", (job) => duration(SECOND * job.waitSeconds)],
    ["Ran", "time", ranCell],
    ["Ended", "time", ({ ended }) => [ui.ago(ended), h("small", ui.when(ended))]],
  ];
  return ui.table(columns, jobs, (job) => job.workloadUID);
}

function jobPager(route, older) {
  const { continue: current } = route.parameters;
  if (older) newerPages.set(older, current);
  const step = (text, token, isKnown) =>
    ui.pagerLink(text, route.with({ continue: isKnown ? token : current }), !isKnown);
  return (
    Boolean(current || older) &&
    h(
      "nav.pager",
      { "aria-label": "Pages of ended jobs" },
      step("Newest", null, Boolean(current)),
      step("Newer", newerPages.get(current), newerPages.has(current)),
      step("Older", older, Boolean(older)),
    )
  );
}

function endedJobs(route, page, isFiltered, addressOf) {
  const none = route.parameters.continue
    ? "There are no older jobs."
    : isFiltered
      ? "No ended job matches these filters."
      : "No job has ended yet. Each appears here when it ends, and stays after it is deleted.";
  const body = [
    page.items.length ? jobTable(page.items, addressOf) : ui.empty(none),
    page.since && !page.continue && ui.footnote(droppedRecords(page)),
  ];
  return ui.section("Ended jobs", body, jobPager(route, page.continue));
}

/** A filter that the server does not accept is shown with the form, where it can be changed. */
function keepBadFilter(error) {
  if (error.status !== 400 && error.status !== 404) throw error;
  return { error };
}

export async function historyPage(route) {
  const given = FILTERS.map((name) => [name, route.parameters[name]?.trim()]);
  const filter = { ...Object.fromEntries(given), ...userFilter(route) };
  const isFiltered = Object.values(filter).some(Boolean);
  const hasChart = !JOB_FILTERS.some((name) => filter[name]);
  const paging = { limit: PAGE_SIZE, continue: route.parameters.continue };
  const [tree, page, usage] = await Promise.all([
    view("tree"),
    pacedView("jobhistory", { ...filter, ...paging }).catch(keepBadFilter),
    hasChart && pacedView("usage", usageQuery(filter, route.parameters.per)).catch(keepBadFilter),
  ]);
  if (page.enabled === false) {
    return [ui.heading("History"), ui.section("Ended jobs", historyIsOff())];
  }
  const narrowed = (changes) => route.with({ ...changes, continue: null, person: null });
  const addressOf = (user) => narrowed({ user, mine: null });
  const tools = isFiltered && h("a.button", { href: "#/history" }, "Clear the filters");
  return [
    ui.heading("History", { tools }),
    filterForm(tree, filter),
    warnings(page, usage),
    page.error
      ? ui.notice("bad", page.error.message)
      : [
          usage && usePerPerson(route, usage, narrowed),
          endedJobs(route, page, isFiltered, addressOf),
        ],
  ];
}
