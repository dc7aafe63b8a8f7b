// Numbers, resources and times, as people read them.
//
// Rounding never makes zero of what is not.  Values that are read side by side are written by one
// amountsOf(), so that it does not make them equal either.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const MAX_EXTRA_DIGITS = 15;
const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 21 }).format;

/** Rounds to three digits or to a whole number, whichever is finer, and then `extra` digits. */
const round = (value, extra = 0) =>
  Number(Math.abs(value) >= 100 ? value.toFixed(extra) : value.toPrecision(3 + extra));

export const number = (value) => digits(round(value));
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** Drops the error of binary fractions, by which 0.1 + 0.2 would differ from 0.3. */
export function sum(items, valueOf) {
  const total = items.reduce((sofar, each) => sofar + valueOf(each), 0);
  return Number.isInteger(total) ? total : Number(total.toPrecision(13));
}

/** For a style.  People get share(). */
export const percent = (fraction) => `${(100 * fraction).toFixed(2)}%`;

/** `part` as a percentage of `whole`.  It reads 0% or 100% only if it is exactly that. */
export function share(part, whole) {
  const value = (100 * part) / whole;
  const isClear = (rounded) => rounded !== 0 && rounded !== 100;
  if (part === 0 || part === whole) return part ? "100%" : "0%";
  const clear = [0, 1].map((places) => Number(value.toFixed(places))).find(isClear);
  if (clear) return `${digits(clear)}%`;
  return part > whole ? ">100%" : value > 50 ? ">99.9%" : "<0.1%";
}

const isBytes = (resource) => /^(memory|ephemeral-storage|hugepages-.*)$/.test(resource);

/** The power of 1024 in which `value` of `resource` is written. */
export function unitOf(resource, value) {
  const power =
    isBytes(resource) && value >= 1 ? Math.min(Math.floor(Math.log2(value) / 10), 6) : 0;
  return { size: 1024 ** power, suffix: power ? `${"KMGTPE"[power - 1]}i` : "" };
}

/** Returns a function that writes any of `values`, with the digits that tell it from the others.
 * `resource` is "" for plain numbers. */
export function amountsOf(resource, values) {
  const rounded = (value, extra) => {
    const { size } = unitOf(resource, value);
    return round(value / size, extra) * size;
  };
  return (value) => {
    const { size, suffix } = unitOf(resource, value);
    const others = values.filter((each) => Number.isFinite(each) && each !== value);
    const isClear = (n) => others.every((each) => rounded(each, n) !== rounded(value, n));
    let extra = 0;
    while (extra < MAX_EXTRA_DIGITS && !isClear(extra)) extra++;
    return digits(round(value / size, extra)) + suffix;
  };
}

export const amount = (resource, value) => amountsOf(resource, [])(value);
export const shortName = (resource) => resource.split("/").pop();

/** Accelerators and other extended resources are the scarce ones, so they come first. */
export function byScarcity(a, b) {
  const rank = (name) => (name.includes("/") ? 0 : ({ cpu: 1, memory: 2 }[name] ?? 3));
  return rank(a) - rank(b) || a.localeCompare(b);
}

export const resourceNames = (entries) =>
  [...new Set(entries.map((each) => each.resource))].sort(byScarcity);

/** Like ["8 gpu", "32 cpu"]. */
export function requestList(amounts = {}) {
  const names = Object.keys(amounts).sort(byScarcity);
  return names.map((name) => `${amount(name, amounts[name])}\u00a0${shortName(name)}`);
}

export const requests = (amounts) => requestList(amounts).join("\u00a0· ");

const TIME_UNITS = [
  [DAY, "d"],
  [HOUR, "h"],
  [MINUTE, "min"],
  [SECOND, "s"],
];

/** Rounds days to hours, and hours and minutes to minutes. */
export function duration(ms) {
  if (ms < SECOND) return "<1 s";
  const step = ms >= DAY ? HOUR : ms >= MINUTE ? MINUTE : SECOND;
  let left = Math.round(ms / step) * step;
  const parts = TIME_UNITS.map(([unit, name]) => {
    const n = Math.floor(left / unit);
    left -= n * unit;
    return n && `${n} ${name}`;
  });
  return parts.filter(Boolean).join(" ");
}

const dateFormat = (options) => new Intl.DateTimeFormat(undefined, options).format;
export const clock = dateFormat({ hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
export const preciseClock = dateFormat({ timeStyle: "medium", hourCycle: "h23" });
export const date = dateFormat({ month: "short", day: "numeric" });
export const moment = dateFormat({ dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });

const dateWithYear = dateFormat({ dateStyle: "medium" });

/** The year is left out if it is that of `present`. */
export function dateAndClock(time, present) {
  const isThisYear = new Date(time).getFullYear() === new Date(present).getFullYear();
  return `${(isThisYear ? date : dateWithYear)(time)}, ${preciseClock(time)}`;
}

/** At most eight round local times from `from` to `to`, as {time, label}. */
export function timeTicks(from, to) {
  const steps = [
    ...[1, 2, 5, 10, 15, 30].map((n) => n * SECOND),
    ...[1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].map((n) => n * MINUTE),
  ];
  const least = (to - from) / 8;
  const step = steps.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
  const zone = new Date(to).getTimezoneOffset() * MINUTE;
  const ticks = [];
  for (let time = Math.ceil((from - zone) / step) * step + zone; time <= to; time += step) {
    const format = step < MINUTE ? preciseClock : (time - zone) % DAY ? clock : date;
    ticks.push({ time, label: format(time) });
  }
  return ticks;
}
