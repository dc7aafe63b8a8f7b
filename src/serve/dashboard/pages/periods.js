// The days, weeks and months by which usage is summed.  They are in UTC, and weeks begin on Monday.

import { DAY } from "./format.js";

export const DAY_FORMAT = /^\d{4}-\d\d-\d\d$/;

/** Like "2026-03-02". */
export const dayOf = (time) => new Date(time).toISOString().slice(0, 10);

const utcFormat = (options) =>
  new Intl.DateTimeFormat(undefined, { ...options, timeZone: "UTC" }).format;
const shortDay = utcFormat({ month: "short", day: "numeric" });
const shortMonth = utcFormat({ month: "short", year: "numeric" });

/** The midnight at which the period of `time` begins. */
export function startOf(per, time) {
  const date = new Date(time);
  const daysIn = { day: 0, week: (date.getUTCDay() + 6) % 7, month: date.getUTCDate() - 1 }[per];
  return (Math.floor(time / DAY) - daysIn) * DAY;
}

/** The periods that the days `from` to `to` touch, oldest first, but at most the last `most`.
 * Each is {start, label, from, to}, where `from` and `to` are cut to the range. */
export function periodsBetween(per, from, to, most) {
  const first = Date.parse(from);
  const periods = [];
  for (let last = Date.parse(to); last >= first && periods.length < most;) {
    const start = startOf(per, last);
    const label = (per === "month" ? shortMonth : shortDay)(start);
    periods.push({
      start: dayOf(start),
      label,
      from: dayOf(Math.max(start, first)),
      to: dayOf(last),
    });
    last = start - DAY;
  }
  return periods.reverse();
}
