// A workload's ProvisioningRequests, and the flavors for which they have failed.

import { h } from "./dom.js";
import { number } from "./format.js";
import * as ui from "./parts.js";

// Each state's words, and its tone.
const STATES = {
  NotRequested: ["Not requested yet"],
  Requested: ["No answer yet", "warn"],
  Accepted: ["Accepted", "warn"],
  Provisioned: ["Provisioned", "good"],
  BookingExpired: ["Booking expired"],
  CapacityRevoked: ["Capacity revoked", "bad"],
  Failed: ["Failed", "bad"],
  TimedOut: ["Timed out", "bad"],
};

const attemptOf = ({ attempt, maxAttempts }) =>
  number(attempt) + (maxAttempts ? ` of ${number(maxAttempts)}` : "");

const COLUMNS = [
  ["Request", "name long", (row) => [row.request ?? ui.muted("–"), h("small", row.class)]],
  ["Attempt", "number", attemptOf],
  ["State", "name", (row) => ui.badge(...(STATES[row.state] ?? [row.state]))],
  ["Made", "time", (row) => ui.ago(row.createdAt) ?? ui.muted("–")],
  ["Times out", "time", (row) => (row.deadline ? ui.until(row.deadline) : ui.muted("–"))],
  ["The provider says", "text", (row) => row.message ?? ui.muted("–")],
];

/** False if the workload has neither.  The argument is the view `workload`. */
export function provisioningSection({ workload, checks, failedFlavors = [] }) {
  // Before a workload has had quota, it is not known whether it will need a request.
  const isWorthShowing = ({ request, deadline, attempt }) =>
    request || deadline || (workload.state === "Pending" && attempt > 1);
  const rows = checks
    .map(({ name, provisioning }) => ({ name, ...provisioning }))
    .filter(isWorthShowing);
  const body = [
    rows.length > 0 && ui.table(COLUMNS, rows, (row) => row.name),
    failedFlavors.length > 0 &&
      ui.footnote(`Failed flavors, which are tried last: ${failedFlavors.join(", ")}.`),
  ];
  return body.some(Boolean) && ui.section("Provisioning", body);
}
