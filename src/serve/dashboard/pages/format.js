// Numbers, resources and times, as people read them.

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const large = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const small = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const number = (value) => (Math.abs(value) >= 100 ? large : small).format(value);
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const sum = (items, valueOf) => items.reduce((total, each) => total + valueOf(each), 0);
export const percent = (fraction, digits = 2) => `${(100 * fraction).toFixed(digits)}%`;

const isBytes = (resource) => /^(memory|ephemeral-storage|hugepages-.*)$/.test(resource);

/** The power of 1024 in which `value` of `resource` is written. */
export function unitOf(resource, value) {
  const power =
    isBytes(resource) && value >= 1 ? Math.min(Math.floor(Math.log2(value) / 10), 6) : 0;
  return { size: 1024 ** power, suffix: power ? `${"KMGTPE"[power - 1]}i` : "" };
}

export function amount(resource, value) {
  const { size, suffix } = unitOf(resource, value);
  return number(value / size) + suffix;
}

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
  return names.map((name) => `${amount(name, amounts[name])}\u00a0${name.split("/").pop()}`);
}

export const requests = (amounts) => requestList(amounts).join("\u00a0· ");

export function duration(ms) {
  const both = (unit, name, part, partName) => {
    const parts = Math.round(ms / part);
    const rest = parts % (unit / part);
    return `${Math.floor((parts * part) / unit)} ${name}${rest ? ` ${rest} ${partName}` : ""}`;
  };
  if (ms >= DAY) return both(DAY, "d", HOUR, "h");
  if (ms >= HOUR) return both(HOUR, "h", MINUTE, "min");
  if (ms >= MINUTE) return `${Math.round(ms / MINUTE)} min`;
  return `${Math.max(0, Math.floor(ms / 1000))} s`;
}

const dateFormat = (options) => new Intl.DateTimeFormat(undefined, options).format;
export const clock = dateFormat({ hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
export const date = dateFormat({ month: "short", day: "numeric" });
export const moment = dateFormat({ dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });

/** At most eight round local times from `from` to `to`, as {time, label}. */
export function timeTicks(from, to) {
  const steps = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].map((n) => n * MINUTE);
  const least = (to - from) / 8;
  const step = steps.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
  const zone = new Date(to).getTimezoneOffset() * MINUTE;
  const ticks = [];
  for (let time = Math.ceil((from - zone) / step) * step + zone; time <= to; time += step) {
    ticks.push({ time, label: (time - zone) % DAY ? clock(time) : date(time) });
  }
  return ticks;
}
