// Numbers and times, as the page writes them.
export const clock = { timeZone: "UTC" };

export const count = (number) => number.toLocaleString("en");
export const compact = (number) => number.toLocaleString("en", { notation: "compact" });
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const capital = (words) => words[0].toUpperCase() + words.slice(1);
export const toneOf = (number) => (number > 0 ? "positive" : number < 0 ? "negative" : "neutral");

export function percent(part, whole = 1) {
  const share = whole ? (100 * part) / whole : 0;
  if (share > 0 && share < 0.1) return "<0.1%";
  return `${share.toFixed(share > 0 && share < 9.95 ? 1 : 0)}%`;
}

export function signed(number, digits = 2) {
  if (number == null) return "–";
  const size = Math.abs(number).toFixed(digits);
  return (Number(size) ? (number > 0 ? "+" : "−") : "") + size;
}

export function fileSize(bytes) {
  if (bytes >= 1e9) return `${Number((bytes / 1e9).toFixed(1))} GB`;
  return bytes >= 1e6 ? `${Number((bytes / 1e6).toFixed(1))} MB` : `${Math.ceil(bytes / 1e3)} kB`;
}

const DAY = { month: "short", day: "numeric" }, TIME = { hour: "2-digit", minute: "2-digit" };
const YEAR = { year: "numeric" };
const formats = new Map();

// Making a format is slow, and a page of comments needs the same one many times.
function format(options) {
  const all = { timeZone: clock.timeZone, hourCycle: "h23", ...options }, key = JSON.stringify(all);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat("en", all));
  return formats.get(key);
}

const write = (moment, options) => format(options).format(new Date(moment));
const otherYear = (moment) => (write(moment, YEAR) === write(Date.now(), YEAR) ? {} : YEAR);
const isMidnight = (moment) => write(moment, TIME) === "00:00";

// A comment that came with a date but no time is stored at midnight, which is not worth showing.
export const when = (moment) =>
  write(moment, { ...DAY, ...otherYear(moment), ...(isMidnight(moment) ? {} : TIME) });

// A short period that is not made of whole days is named with its hours.
export function period({ since, until }) {
  const [start, end] = [Date.parse(since), until ? Date.parse(until) : Date.now()];
  const days = { ...DAY, ...otherYear(start) };
  const hours = (end - start) / 3_600_000;
  if (hours <= 1 || (hours <= 48 && !isMidnight(start))) {
    return format({ ...days, ...TIME }).formatRange(start, end);
  }
  return format(days).formatRange(start, Math.max(start, end - 1));
}

export function stepName(moment, grain, long = false) {
  const options = {
    hour: long ? { ...DAY, ...TIME } : { weekday: "short", ...TIME },
    day: long ? { weekday: "short", ...DAY, ...otherYear(moment) } : DAY,
    week: long ? { ...DAY, ...YEAR } : DAY,
    month: { month: "short", ...YEAR },
    year: YEAR,
  }[grain];
  return (long && grain === "week" ? "Week of " : "") + write(moment, options);
}

export function isoDay(moment) {
  const digits = { ...YEAR, month: "2-digit", day: "2-digit" };
  const [month, day, year] = write(moment, digits).split("/");
  return `${year.padStart(4, "0")}-${month}-${day}`;
}

export function ago(moment) {
  const minutes = (Date.now() - Date.parse(moment)) / 60_000;
  if (minutes < -5 || minutes >= 48 * 60) return when(moment);
  if (minutes < 1) return "just now";
  return minutes < 120 ? `${Math.floor(minutes)} min ago` : `${Math.floor(minutes / 60)} h ago`;
}
