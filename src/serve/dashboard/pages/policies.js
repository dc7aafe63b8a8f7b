// What pages say of a policy of any kind: its name, its target, and whether it is in force.

import { h } from "./dom.js";
import { badge, cohortLink, link, muted, notice, queueLink } from "./parts.js";
import { href } from "./route.js";
import { userLink } from "./users.js";

export const policyLink = (kind, name) => link(href(["policies", kind, name]), name);

export function targetOf({ target: { kind, namespace, name }, reason }) {
  const links = {
    ClusterQueue: queueLink,
    Cohort: cohortLink,
    LocalQueue: () => link(href(["jobs"], { namespace, localQueue: name }), `${namespace}/${name}`),
    User: userLink,
  };
  return [`${kind} `, reason === "TargetNotFound" ? name : links[kind](name)];
}

export const inactiveBadge = ({ active, reason }) =>
  !active && (reason === "Ended" ? badge("Ended") : badge("Not in force", "bad"));

export const problemNotice = ({ active, reason, message, warning }) =>
  active ? warning && notice("warn", warning) : reason !== "Ended" && notice("bad", message);

/** The first line of a policy in a list. */
export const policyTitle = (kind, policy, ...badges) =>
  h(
    "div.title",
    h("h3", policyLink(kind, policy.name)),
    muted(targetOf(policy)),
    inactiveBadge(policy),
    badges,
  );

/** Links to the policies that a workload's reason names, or false. */
export const heldBy = ({ policies = [] }) =>
  policies.length > 0 &&
  h(
    "small",
    "See ",
    policies.map(({ kind, name }, i) => [i > 0 && ", ", `${kind} `, policyLink(kind, name)]),
  );
