// The pieces that pages are made of.

import { now } from "./api.js";
import { h } from "./dom.js";
import { duration, moment, number, percent } from "./format.js";
import { href } from "./route.js";

export const link = (address, ...text) => h("a", { href: address }, text);
export const queueLink = (name) => name && link(href(["queue", name]), name);
export const cohortLink = (name) => link(href(["cohort", name]), name);
export const muted = (...text) => h("span.muted", text);
export const empty = (...text) => h("p.empty", text);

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
    h("div", { key: label }, h("dt", label), h("dd", value, remark && h("small", remark)));
  return h("dl.figures", { key: "figures" }, entries.filter(Boolean).map(figure));
}

/** Each of `columns` is [heading, class, cell(row)], or false. */
export function table(columns, rows, keyOf) {
  const shown = columns.filter(Boolean);
  const cells = (row) => shown.map(([, kind, cell]) => h("td", { class: kind }, cell(row)));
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
      h(
        "tbody",
        rows.map((row) => h("tr", { key: keyOf(row) }, cells(row))),
      ),
    ),
  );
}

/** Links to the other pages of a list, whose offset is the parameter `name`. */
export function pager(route, name, size, total) {
  const offset = route.offset(name);
  if (!offset && total <= size) return null;
  const last = Math.max(0, Math.ceil(total / size) - 1) * size;
  const step = (text, wanted) => {
    const to = Math.max(0, Math.min(wanted, last));
    return h(
      "a.button",
      { href: route.with({ [name]: to }), "aria-disabled": `${to === offset}` },
      text,
    );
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

export function textField(label, name, value, properties = {}) {
  const input = { name, value, autocomplete: "off", spellcheck: "false", ...properties };
  return h("label", { key: name }, label, h("input", input));
}

/** A bar of length `scale`, with a mark at `quota` unless that is its end. */
export function meter({ used, borrowed = 0, quota, scale = Math.max(used, quota) }) {
  const width = (value) => percent(scale ? Math.min(value / scale, 1) : 0);
  return h(
    "span.meter",
    { "aria-hidden": "true" },
    h("span.own", { style: { width: width(used - borrowed) } }),
    h("span.borrowed", { style: { width: width(borrowed) } }),
    quota > 0 && quota < scale && h("span.mark", { style: { left: width(quota) } }),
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

export const since = (time) => time && timeElement(time, duration(now() - Date.parse(time)));

export function until(time, prefix = "in ") {
  const left = Date.parse(time) - now();
  return timeElement(time, left >= 1000 ? prefix + duration(left) : "any moment");
}

/** Draws the answer of a slowView(), or says why there is none. */
export function whenAnswered({ answer, error }, draw) {
  return answer ? draw(answer) : error ? notice("bad", error.message) : empty("Loading…");
}
