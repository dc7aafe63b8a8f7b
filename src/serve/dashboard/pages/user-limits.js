// A QueuePolicy's rules, and each user against their limits.

import { h } from "./dom.js";
import { amountsOf, byScarcity, count, duration, number, requestList } from "./format.js";
import { badge, footnote, link, meter, muted, table } from "./parts.js";
import { policyLink, policyTitle, problemNotice, targetOf } from "./policies.js";
import { href } from "./route.js";
import { userLink } from "./users.js";

const MAX_RESOURCES = 3; // Columns.  Further resources share the last one.

export function rulesOf({ limits, aging, fairBetweenUsers }) {
  const each = [
    limits.running != null && count(limits.running, "running job"),
    limits.pending != null && count(limits.pending, "waiting job"),
    ...requestList(limits.resources),
  ].filter(Boolean);
  const ceiling = aging?.upTo == null ? "" : `, up to ${number(aging.upTo)}`;
  const step = aging && duration(1000 * aging.everySeconds);
  const sentences = [
    each.length > 0 && `Each user may have ${new Intl.ListFormat("en").format(each)}.`,
    limits.priority != null && `A priority counts as at most ${number(limits.priority)}.`,
    aging && `Waiting raises a job by ${number(aging.add)} every ${step}${ceiling}.`,
    fairBetweenUsers && "At equal priority, the user with the least recent use goes first.",
  ];
  return sentences.filter(Boolean).join(" ") || "It sets no limit but for its exceptions.";
}

function againstLimit(used, limit, resource = "", label = null) {
  const format = amountsOf(resource, [used, limit]);
  if (limit == null) return h("span.reading", h("span", format(used), muted(" / no limit")));
  const isFull = used >= limit;
  return [
    h(
      "span.reading",
      h("span", format(used), muted(` / ${format(limit)}`, label && ` ${label}`)),
      isFull && h("span.extra", used > limit ? "over the limit" : "at the limit"),
    ),
    meter({ used, quota: limit, isFull }),
  ];
}

function resourceColumns(users) {
  const names = [...new Set(users.flatMap((each) => Object.keys(each.resources)))].sort(byScarcity);
  const alone = names.length > MAX_RESOURCES ? names.slice(0, MAX_RESOURCES - 1) : names;
  const rest = names.slice(alone.length);
  const cell = ({ resources, limits }, name, label) =>
    Object.hasOwn(resources, name) &&
    againstLimit(resources[name], limits.resources[name], name, label);
  return [
    ...alone.map((name) => [name, "usage", (user) => cell(user, name) || muted("No limit")]),
    rest.length > 0 && ["Others", "usage", (user) => rest.map((name) => cell(user, name, name))],
  ];
}

export function userTable({ users, limits }) {
  const name = (user) => [
    userLink(user.user),
    user.caller && badge("You", "good"),
    user.exception && badge("Exception"),
    user.limits.priority !== limits.priority &&
      h("small", `Priority at most ${number(user.limits.priority)}`),
  ];
  const countColumn = (title, field) =>
    users.some((each) => each.limits[field] != null)
      ? [title, "usage", (user) => againstLimit(user[field], user.limits[field])]
      : [title, "usage", (user) => number(user[field])];
  const columns = [
    ["User", "job", name],
    countColumn("Running", "running"),
    countColumn("Waiting", "pending"),
    ...resourceColumns(users),
  ];
  return users.length > 0 && table(columns, users, (each) => each.user);
}

export const otherUsers = ({ otherUsers: n }) =>
  n > 0 && `Not shown: ${count(n, "user")} of other teams or queues.`;

function isAtLimit({ running, pending, resources, limits }) {
  const isFull = ([name, used]) => used >= limits.resources[name];
  return (
    running >= limits.running || pending >= limits.pending || Object.entries(resources).some(isFull)
  );
}

/** The view lists first those who are nearest to a limit. */
function usersAtLimit({ users, totalUsers }) {
  const full = users.filter(isAtLimit);
  const mayHaveMore = totalUsers > users.length && isAtLimit(users.at(-1));
  const names = full.map((each, i) => [i > 0 && ", ", userLink(each.user)]);
  return full.length ? [names, mayHaveMore && ", …"] : muted("–");
}

export const QUEUE_POLICY_COLUMNS = [
  [
    "QueuePolicy",
    "job",
    (each) => [policyLink("QueuePolicy", each.name), h("small", targetOf(each))],
  ],
  ["Rules", "text", rulesOf],
  ["At a limit", "asks", usersAtLimit],
];

/** Each of `policies` with its first users. */
export function queuePolicyList(policies) {
  const item = (policy) => {
    const { name, users, totalUsers, active } = policy;
    const more = totalUsers > users.length && [
      link(href(["policies", "QueuePolicy", name]), `All ${number(totalUsers)} users`),
      ". ",
    ];
    const remarks = [more, otherUsers(policy)].filter(Boolean);
    return h(
      "li",
      { key: name },
      policyTitle("QueuePolicy", policy),
      active ? h("p.terms", rulesOf(policy)) : problemNotice(policy),
      userTable(policy),
      remarks.length > 0 && footnote(remarks),
    );
  };
  return h("ul.policies", policies.map(item));
}
