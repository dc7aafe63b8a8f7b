// Who borrows from whom: the lenders and the borrowers of each cohort's pool.

import { h } from "./dom.js";
import { amount, amountsOf, number, resourceNames, sum } from "./format.js";
import * as ui from "./parts.js";

const PAGE_SIZE = 12;
const MAX_PARTIES = 6;

// A party is one line of a pool: {key, label, value}.  A lender also has `most`, which is what it
// could lend.  The parent's pool is a party too, as a lender or as a borrower.

function member({ kind, name, borrowed, lent, lendable }) {
  const label = kind === "Cohort" ? [ui.cohortLink(name), ui.muted(" cohort")] : ui.queueLink(name);
  return { key: `${kind} ${name}`, label, value: borrowed ?? lent, most: lendable };
}

const restOf = (parent, value) => ({
  key: "parent",
  label: [ui.muted("the rest of "), ui.cohortLink(parent)],
  value,
});

function lendersOf({ cohort, parent, own, ownLent, shortfall, lenders }) {
  return [
    own > 0 && { key: "own", label: `${cohort}'s own quota`, value: ownLent, most: own },
    shortfall > 0 && parent && restOf(parent, shortfall),
    ...lenders.map(member),
  ].filter(Boolean);
}

const borrowersOf = ({ parent, toParent, borrowers }) => [
  ...(toParent > 0 ? [restOf(parent, toParent)] : []),
  ...borrowers.map(member),
];

/** All bars of a pool have one `scale`.  A lender's is as long as what it could lend. */
function side(title, parties, resource, scale) {
  const line = ({ key, label, value, most }) => {
    const format = amountsOf(resource, [value, most]);
    const reading = [h("b", format(value)), most && ui.muted(` of ${format(most)}`)];
    const length = most ?? value;
    return h(
      "li",
      { key },
      h("span.reading", h("span", label), h("span", reading)),
      h(
        "div",
        { style: { width: ui.barLength(length, scale) } },
        ui.meter({ used: value, quota: length }),
      ),
    );
  };
  const lines = parties.toSorted((a, b) => b.value - a.value).map(line);
  const rest = lines.splice(MAX_PARTIES);
  return h(
    `div.${title.toLowerCase()}`,
    h("h4", title),
    h("ul", lines),
    rest.length > 0 && h("details", h("summary", `and ${number(rest.length)} more`), h("ul", rest)),
  );
}

function card(pool) {
  const { cohort, parent, flavor, resource, shortfall } = pool;
  const [lenders, borrowers] = [lendersOf(pool), borrowersOf(pool)];
  const scale = Math.max(...[...lenders, ...borrowers].map((each) => each.most ?? each.value));
  const total = sum(borrowers, (each) => each.value);
  return h(
    "li",
    { key: `${cohort} ${flavor}` },
    h("h3", ui.cohortLink(cohort), ui.badge(flavor)),
    side("Lenders", lenders, resource, scale),
    h("div.flow", amount(resource, total)),
    side("Borrowers", borrowers, resource, scale),
    shortfall > 0 &&
      !parent &&
      ui.notice("bad", `${amount(resource, shortfall)} more is borrowed than there is to lend.`),
  );
}

/** `pools` are those of the view `borrowing`.  They are shown for one resource at a time. */
export function borrowingSection(route, pools) {
  const title = "Who borrows from whom";
  if (!pools.length) return ui.section(title, ui.empty("Nothing is borrowed or lent."));
  const resources = resourceNames(pools);
  const { borrowed: wanted } = route.parameters;
  const resource = resources.includes(wanted) ? wanted : resources[0];
  const shown = pools
    .filter((each) => each.resource === resource)
    .sort((a, b) => a.flavor.localeCompare(b.flavor));
  const offset = route.offset("pool");
  const body = [
    h("ul.pools", shown.slice(offset, offset + PAGE_SIZE).map(card)),
    ui.footnote(
      "A cohort lends from one pool, not pair by pair. “2 of 8” means that a lender has 8 " +
        "unused that it may lend, and that its share of what is lent, in proportion, is 2.",
    ),
    ui.pager(route, "pool", PAGE_SIZE, shown.length),
  ];
  const address = (each) => route.with({ borrowed: each, pool: 0 });
  return ui.section(title, body, ui.switcher("Resources", resources, resource, address));
}
