// Numbers and times, as the page writes them.
import { element, unseen } from "./dom.js";

export const facts = { timeZone: "UTC", few: 0 };

export const count = (number) => number.toLocaleString("en");
export const compact = (number) => number.toLocaleString("en", { notation: "compact" });
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const tone = (number) => (number > 0 ? "positive" : number < 0 ? "negative" : "neutral");

export function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  return share > 0 && share < 0.1 ? "<0.1%" : `${share.toFixed(share > 0 && share < 10 ? 1 : 0)}%`;
}

export function signed(number, digits = 2) {
  if (number == null) return "–";
  const size = Math.abs(number).toFixed(digits);
  return (Number(size) ? (number > 0 ? "+" : "−") : "") + size;
}

// A net, marked where it rests on few mentions.
export function net({ net, mentions }) {
  if (!mentions || mentions >= facts.few) return element("span", {}, signed(net));
  const why = `Rests on only ${counted(mentions, "mention")}`;
  return element("span", { class: "few", title: why }, signed(net), unseen(` (${why})`));
}

// The move in a count. `good` is the sign of a welcome move, or 0 for neither.
export function move(now, before, good) {
  if (before == null) return "";
  if (now === before) return element("span", { class: "move" }, "same");
  const times = now / before;
  const size = !before ? "from 0" : times >= 3 ? `${times.toFixed(times < 10 ? 1 : 0)}×` : percent(Math.abs(now - before), before);
  // Coloured only beyond two standard errors.
  const clear = (now - before) ** 2 > 6 * (now + before);
  return arrow(now - before, size, clear ? good : 0, `${count(before)} in the period before`);
}

export function arrow(change, size, good, title) {
  return element("span", { class: `move ${good ? tone(good * change) : ""}`, title },
    element("span", { "aria-hidden": true }, change > 0 ? "▲ " : "▼ "), unseen(change > 0 ? "up " : "down "), size);
}

const format = (options) => new Intl.DateTimeFormat("en", { timeZone: facts.timeZone, hourCycle: "h23", ...options });
const DAY = { month: "short", day: "numeric" }, CLOCK = { hour: "2-digit", minute: "2-digit" };
const year = (moment) => (new Date(moment).getFullYear() === new Date().getFullYear() ? {} : { year: "numeric" });

export const when = (moment) => format({ ...DAY, ...year(moment), ...CLOCK }).format(new Date(moment));
export const span = ({ since, until }) =>
  format({ ...DAY, ...year(since) }).formatRange(new Date(since), new Date(Math.max(Date.parse(since), Date.parse(until) - 1)));

export function stepName(moment, grain, long = false) {
  const options = {
    hour: long ? { ...DAY, ...CLOCK } : { weekday: "short", ...CLOCK },
    day: long ? { weekday: "short", ...DAY, ...year(moment) } : DAY,
    week: long ? { ...DAY, year: "numeric" } : DAY,
    month: { month: "short", year: "numeric" },
    year: { year: "numeric" },
  }[grain];
  return (long && grain === "week" ? "Week of " : "") + format(options).format(new Date(moment));
}

export function isoDay(moment) {
  const parts = format({ year: "numeric", month: "2-digit", day: "2-digit" }).formatToParts(new Date(moment));
  return ["year", "month", "day"].map((type) => parts.find((part) => part.type === type).value).join("-");
}

export function ago(moment) {
  const minutes = (Date.now() - Date.parse(moment)) / 60_000;
  if (minutes < -5 || minutes >= 48 * 60) return when(moment);
  return minutes < 1 ? "just now" : minutes < 120 ? `${Math.floor(minutes)} min ago` : `${Math.floor(minutes / 60)} h ago`;
}
