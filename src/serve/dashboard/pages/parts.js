// The pieces that pages are made of.

import { now } from "./api.js";
import { h } from "./dom.js";
import { dateAndClock, duration, moment, number, percent } from "./format.js";
import { href } from "./route.js";

export const link = (address, ...text) => h("a", { href: address }, text);
export const queueLink = (name) => name && link(href(["queue", name]), name);
export const cohortLink = (name) => link(href(["cohort", name]), name);
export const muted = (...text) => h("span.muted", text);
export const empty = (...text) => h("p.empty", text);
export const footnote = (...text) => h("p.footnote", text);

/** `tone` is "good", "warn" or "bad", or absent. */
export const badge = (text, tone) => h("span.badge", { class: tone }, text);
export const notice = (tone, ...text) => h("p.notice", { class: tone }, text);

/** `trail` is the breadcrumb links. */
export function heading(title, { trail = [], badges, tools } = {}) {
  return h(
    "div.heading",
    { key: "heading" },
    h(
      "div",
      trail.length > 0 &&
        h(
          "p.trail",
          trail.map((each) => h("span", each)),
        ),
      h("div.title", h("h1", title), badges),
    ),
    tools,
  );
}

export function section(title, body, tools) {
  const head = h("div.head", h("h2", title), tools);
  return h("section", { key: title, "aria-label": title }, head, body);
}

/** Each of `entries` is [label, value, remark], or false. */
export function figures(entries) {
  const figure = ([label, value, remark]) =>
    h("div", { key: label }, h("dt", label), h("dd", value, remark ? h("small", remark) : null));
  return h("dl.figures", { key: "figures" }, entries.filter(Boolean).map(figure));
}

/** Each of `columns` is [heading, class, cell(row)], or false.  A row of a tree has a `depth`. */
export function table(columns, rows, keyOf) {
  const shown = columns.filter(Boolean);
  const cells = (row) =>
    shown.map(([name, kind, cell]) => h("td", { class: kind, "data-label": name }, cell(row)));
  const line = (row) => h("tr", { key: keyOf(row), style: { "--depth": row.depth } }, cells(row));
  return h(
    "div.scroller",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          shown.map(([name, kind]) => h("th", { class: kind, scope: "col" }, name)),
        ),
      ),
      h("tbody", rows.map(line)),
    ),
  );
}

/** A link that leads nowhere stays a link, so that it keeps the focus. */
export const pagerLink = (text, address, isDisabled) =>
  h("a.button", { href: address, "aria-disabled": `${isDisabled}` }, text);

/** Links to the other pages of a list, whose offset is the parameter `name`. */
export function pager(route, name, size, total) {
  const offset = route.offset(name);
  if (!offset && total <= size) return null;
  const last = Math.max(0, Math.ceil(total / size) - 1) * size;
  const step = (text, wanted) => {
    const to = Math.max(0, Math.min(wanted, last));
    return pagerLink(text, route.with({ [name]: to }), to === offset);
  };
  const range = `${number(offset + 1)}–${number(Math.min(offset + size, total))}`;
  return h(
    "nav.pager",
    { "aria-label": `Pages of ${name}` },
    muted(`${offset < total ? range : "Past the end"} of ${number(total)}`),
    step("First", 0),
    step("Previous", offset - size),
    step("Next", offset + size),
    step("Last", last),
  );
}

/** A link for each of `names`, of which `current` is marked. */
export function switcher(label, names, current, addressOf) {
  const button = (name) =>
    h("a.button", { href: addressOf(name), "aria-current": name === current && "true" }, name);
  return h("nav.pager", { "aria-label": label }, names.map(button));
}

/** A form whose fields become the page's parameters. */
export const filters = (...fields) => h("form.filters", fields);

/** Each of `options` is a value, or [value, text]. */
export function choice(label, name, options, value = "") {
  const option = ([key, text = key]) => h("option", { key, value: key }, text);
  const select = h(
    "select",
    { name, value },
    options.map((each) => option([each].flat())),
  );
  return h("label", { key: name }, label, select);
}

/** The options of a filter.  `chosen` comes from the address, so `names` may lack it. */
export const allOr = (names, chosen) => [
  ["", "All"],
  ...new Set([...names, chosen].filter(Boolean)),
];

export function textField(label, name, value, properties = {}) {
  const input = { name, value, autocomplete: "off", spellcheck: "false", ...properties };
  return h("label", { key: name }, label, h("input", input));
}

// The least part of a bar that the eye can see.
const VISIBLE = 0.03;

const visiblePart = (value, scale) => (value > 0 ? Math.max(value / scale, VISIBLE) : 0);
export const barLength = (value, scale) => percent(visiblePart(value, scale));

/** A bar of length `scale`, with a mark at `quota` unless that is its end.  However close the
 * amounts are, what is used shows, and so does what is left before the mark or the end.
 * `isFull` colours it as a limit that keeps jobs waiting. */
export function meter({ used, borrowed = 0, quota, scale = Math.max(used, quota), isFull }) {
  const hasMark = quota > 0 && quota < scale;
  const mark = Math.min(Math.max(quota / scale, 2 * VISIBLE), 1 - 2 * VISIBLE);
  const room = used >= scale ? 1 : (hasMark && used < quota ? mark : 1) - VISIBLE;
  let [own, extra] = [visiblePart(used - borrowed, scale), visiblePart(borrowed, scale)];
  if (hasMark && used === quota && !borrowed) own = mark;
  if (own > extra) own = Math.min(own, room - extra);
  else extra = Math.min(extra, room - own);
  return h(
    "span.meter",
    { "aria-hidden": "true", class: isFull && "full" },
    h("span.own", { style: { width: percent(own) } }),
    h("span.borrowed", { style: { width: percent(extra) } }),
    hasMark && h("span.mark", { style: { left: percent(mark) } }),
  );
}

/** Each of `entries` is [class of the sample, text]. */
export const legend = (...entries) =>
  h(
    "p.legend",
    entries.map(([kind, text]) => h("span", h("i", { class: kind }), text)),
  );

const timeElement = (time, text) =>
  h("time", { datetime: time, title: moment(Date.parse(time)) }, text);

export const when = (time) => timeElement(time, dateAndClock(Date.parse(time), now()));
export const since = (time) => time && timeElement(time, duration(now() - Date.parse(time)));
export const ago = (time) => time && [since(time), "\u00a0ago"];

/** Like "in 1 h", and below it "likely 5 min to 2 h" unless the range's ends read alike. */
export function until(time, { earliest, latest } = {}) {
  const present = now();
  const [least, left, most] = [earliest, time, latest].map((each) => Date.parse(each) - present);
  const opening = least >= 1000 ? [timeElement(earliest, duration(least)), " to "] : "within ";
  const hasRange = most >= 1000 && duration(least) !== duration(most);
  return [
    timeElement(time, left >= 1000 ? `in ${duration(left)}` : "any moment"),
    hasRange && h("small", "likely ", opening, timeElement(latest, duration(most))),
  ];
}

/** Draws the answer of a slowView(), or says why there is none. */
export function whenAnswered({ answer, error }, draw) {
  return answer ? draw(answer) : error ? notice("bad", error.message) : empty("Loading…");
}
