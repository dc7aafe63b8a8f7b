// A plot of values over time.  The lines stretch with the page, and the labels, which must not,
// are HTML around them.

import { h } from "./dom.js";
import { amountsOf, moment, percent, timeTicks, unitOf } from "./format.js";

const WIDTH = 1000;
const HEIGHT = 200;
const DASHES = ["none", "7 3", "2 3"]; // So that colour is not all that tells lines apart.
const HOVER_BANDS = 100;

/** Round values from 0 to at least `most`, in steps of 1, 2 or 5 times `unit` and a power of 10. */
export function valueTicks(most, unit) {
  const least = (most || unit) / unit / 4;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].find((n) => n * power >= least) * power * unit;
  return Array.from({ length: Math.ceil((most || unit) / step) + 1 }, (_, i) => i * step);
}

export const colourOf = (i) => `var(--series-${i % 8})`;

function stroke(i) {
  return { style: { stroke: colourOf(i) }, "stroke-dasharray": DASHES[i % DASHES.length] };
}

/** The value of each of `series` at `time`, as text. */
function readings(series, time, resource) {
  const values = series.map(({ points }) => points.findLast((each) => each.time <= time)?.value);
  const format = amountsOf(resource, values);
  return values.map((value) => (value == null ? "–" : format(value)));
}

function hoverBands(series, from, to, resource) {
  return Array.from({ length: HOVER_BANDS }, (_, i) => {
    const time = from + ((i + 0.5) / HOVER_BANDS) * (to - from);
    const lines = readings(series, time, resource).map((text, n) => `${series[n].name}: ${text}`);
    const width = WIDTH / HOVER_BANDS;
    const title = h("title", [moment(time), ...lines].join("\n"));
    return h("rect", { x: i * width, width, height: HEIGHT }, title);
  });
}

/** The axes and grid of a chart of values from 0 to `most`.  `draw` is given the functions that
 * place a time or a value, and returns SVG `shapes` and, if it likes, HTML `labels`. */
export function chart(title, { from, to, most, resource }, draw) {
  const levels = valueTicks(most, unitOf(resource, most).size);
  const format = amountsOf(resource, levels);
  const across = (time) => Math.min((time - from) / (to - from), 1);
  const down = (value) => 1 - value / levels.at(-1);
  const x = (time) => (WIDTH * across(time)).toFixed(1);
  const y = (value) => (HEIGHT * down(value)).toFixed(1);
  const path = (points) =>
    `M${points.map(({ time, value }) => `${x(time)} ${y(value)}`).join("L")}`;
  const { shapes, labels } = draw({ across, x, y, path });
  const canvas = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img" };
  return h(
    "div.canvas",
    levels.map((value) => h("span.level", { style: { top: percent(down(value)) } }, format(value))),
    timeTicks(from, to).map(({ time, label }) =>
      h("span.tick", { style: { left: percent(across(time)) } }, label),
    ),
    h(
      "svg",
      { ...canvas, "aria-label": title },
      h("path.grid", { d: levels.map((value) => `M0 ${y(value)}H${WIDTH}`).join("") }),
      shapes,
    ),
    labels,
  );
}

/** Each of `series` is {name, label, points: [{time, value}]}, and one at least has a point.  The
 * last value holds until `to`.  Without `resource`, values are plain numbers. */
export function plot(title, series, { to, resource = "" }) {
  const all = series.flatMap((each) => each.points);
  const from = Math.min(to - 1000, ...all.map((point) => point.time));
  const most = Math.max(...all.map((point) => point.value));
  const latest = readings(series, Infinity, resource);
  const draw = ({ path }) => {
    const line = ({ points }, i) =>
      points.length > 0 && h("path.line", { d: `${path(points)}H${WIDTH}`, ...stroke(i) });
    return { shapes: [series.map(line), hoverBands(series, from, to, resource)] };
  };
  const key = ({ name, label }, i) => {
    const sample = h(
      "svg",
      { width: 22, height: 8 },
      h("path.line", { d: "M0 4H22", ...stroke(i) }),
    );
    return h("li", { key: name }, sample, label, h("b", latest[i]));
  };
  return h(
    "figure.plot",
    h("figcaption", title),
    chart(title, { from, to, most, resource }, draw),
    h("ul", { "aria-label": "Latest values" }, series.map(key)),
  );
}
