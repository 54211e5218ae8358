// The menu that chooses the period, and the period to compare it with.
import { tags } from "../dom.js";
import { isoDay, period } from "../format.js";
import { address, chosen, during, go, link } from "../state.js";
import { closeMenus, menu, onSubmit, select } from "./basics.js";
import { icon } from "./icons.js";

const { button, div, fieldset, form, input, label, legend, span } = tags;
const RECENT = {
  "24h": "Last 24 hours", "7d": "Last 7 days", "30d": "Last 30 days",
  "90d": "Last 90 days", "365d": "Last 365 days", all: "All time",
};
const DAY_MS = 86_400_000, MOST_WEEKS = 60, MOST_MONTHS = 120;

// Calendar days have no time zone, so these sums are done in UTC.
const dayOf = (moment) => new Date(moment).toISOString().slice(0, 10);
const calendar = (options) => new Intl.DateTimeFormat("en", { timeZone: "UTC", ...options });
const MONTH = calendar({ month: "long", year: "numeric" });
const DAYS = calendar({ month: "short", day: "numeric", year: "numeric" });

// Each is a pair of "first/last" and its name, the latest first.
function weeks(first, last) {
  const monday = last - ((new Date(last).getUTCDay() + 6) % 7) * DAY_MS;
  return Array.from({ length: MOST_WEEKS }, (_, back) => monday - 7 * back * DAY_MS)
    .map((start) => [start, start + 6 * DAY_MS])
    .filter(([, end]) => end >= first)
    .map((ends) => [ends.map(dayOf).join("/"), DAYS.formatRange(...ends)]);
}

function months(first, last) {
  const [year, month] = [new Date(last).getUTCFullYear(), new Date(last).getUTCMonth()];
  return Array.from({ length: MOST_MONTHS }, (_, back) => month - back)
    .map((at) => [Date.UTC(year, at, 1), Date.UTC(year, at + 1, 0)])
    .filter(([, end]) => end >= first)
    .map((ends) => [ends.map(dayOf).join("/"), MONTH.format(ends[0])]);
}

function apply(changes) {
  closeMenus(null);
  go(address({ ...during(), ...changes }));
}

// Choosing a week or a month fills in the two dates beside it.
function dates(title, prefix, [firstDay, lastDay], calendars, required) {
  const fill = ({ target }) => {
    const [first = "", last = ""] = target.value.split("/"), { elements } = target.form;
    [elements[`${prefix}since`].value, elements[`${prefix}until`].value] = [first, last];
    for (const other of target.parentNode.children) if (other !== target) other.value = "";
  };
  const field = (words, name, value) =>
    label(words, input({ type: "date", name: prefix + name, required, value }));
  return fieldset(legend(title),
    div({ class: "two" }, Object.entries(calendars).map(([name, choices]) =>
      select({ "aria-label": `${title}: ${name}`, onchange: fill },
        [["", `A ${name}…`], ...choices]))),
    div({ class: "two" }, field("From", "since", firstDay), field("To", "until", lastDay)));
}

const daysOf = ({ since, until }) =>
  [isoDay(since), isoDay(until ? Date.parse(until) - 1 : Date.now())];

// For a view that is not told its period by the server.
function daysInUrl({ first_day, last_day }) {
  const [, number, unit] = chosen("since").match(/^(\d{1,4})([hd])$/) ?? [];
  if (unit) return daysOf({ since: Date.now() - (number * DAY_MS) / (unit === "h" ? 24 : 1) });
  const day = (name) => chosen(name).match(/^\d{4}-\d\d-\d\d/)?.[0];
  return [day("since") ?? first_day, day("until") ?? last_day];
}

// `periods` has the `current` and the `previous` one as the server understood them, if known.
export function periodMenu(status, periods) {
  const ends = [status.first_day, status.last_day].map((day) => Date.parse(day) || Date.now());
  const calendars = { week: weeks(...ends), month: months(...ends) };
  const recent = !chosen("until") && !chosen("period") && (chosen("since") || "all");
  const month = calendars.month.find(([days]) => days === `${chosen("since")}/${chosen("until")}`);
  const days = periods ? daysOf(periods.current) : daysInUrl(status);
  const typed = chosen("period") || days.join(" – ");
  const name = RECENT[recent] ?? month?.[1] ?? (periods ? period(periods.current) : typed);
  const versus = ["versus", "versus_since", "versus_until"].some(chosen) && periods?.previous;
  return menu("period", [icon("calendar"), span(name)], { id: "period" },
    div({ class: "presets" }, Object.entries(RECENT).map(([since, words]) =>
      link(address(during(since)), { class: "item", "aria-current": since === recent }, words))),
    form({ class: "fields", onsubmit: onSubmit(apply) },
      dates("Period", "", days, calendars, true),
      dates("Compare with", "versus_", versus ? daysOf(versus) : [], calendars, false),
      div({ class: "apply" },
        span({ class: "quiet" }, "Left empty, it is the period just before."),
        button({ class: "primary" }, "Apply"))));
}
