// Headline cards, and the small figures that go in rows.
import { tags } from "../dom.js";
import { period, toneOf } from "../format.js";
import { chosen } from "../state.js";
import { unseen } from "./basics.js";

const { b, dd, div, dl, dt, path, span, svg } = tags;
const SPARK_POINTS = 24;
// A share of fewer comments than this jumps about too much to draw.
const FEWEST_FOR_A_SHARE = 15;

export const headlines = (...cards) => dl({ id: "headlines" }, cards);

export const card = ({ name, value, change, note, spark }) =>
  div({ key: name }, dt(name),
    dd({ class: "figure" }, b(value), change, spark),
    dd({ class: "quiet" }, note));

// `tone` is 1 for good news, -1 for bad, and 0 for a move that may be chance or is neither.
export const arrow = (change, size, tone, title) =>
  span({ class: `move ${toneOf(tone)}`, title },
    span({ "aria-hidden": true }, change > 0 ? "▲ " : "▼ "),
    unseen(change > 0 ? "up " : "down "), size);

// How many times larger or smaller a count or a share has become.
export function growth(now, before, tone, title) {
  if (before == null) return null;
  if (Math.abs(now - before) <= before / 200) return span({ class: "move neutral", title }, "same");
  if (!before) return arrow(1, "from 0", tone, title);
  const times = now / before;
  const size = times >= 2
    ? `${times.toFixed(times < 10 ? 1 : 0)}×`
    : `${Math.round(100 * Math.abs(times - 1))}%`;
  return arrow(now - before, size, tone, title);
}

// Both figures are rounded first, so that the difference agrees with them as they are shown.
export function difference(now, before, digits, tone, unit = "") {
  const change = now != null && before != null && now.toFixed(digits) - before.toFixed(digits);
  return change ? arrow(change, Math.abs(change).toFixed(digits) + unit, tone) : null;
}

// Pools neighbouring steps, from the last back, until each pool weighs at least `least`.
// Gives each pool's value for each unit of weight.
function pooled(values, weights, least) {
  const pools = [];
  for (let at = values.length - 1, sum = 0, weight = 0; at >= 0; at--) {
    [sum, weight] = [sum + values[at], weight + weights[at]];
    if (weight < least) continue;
    pools.unshift(sum / weight);
    sum = weight = 0;
  }
  return pools;
}

// Draws `values`, or their shares of `totals`. Quiet steps are pooled, so that no share rests
// on a few comments. Without two points there is nothing to draw.
// The scale reaches at least `top`, so that the noise in a small share stays small.
export function sparkline(tone, values, totals, top = 0) {
  const weights = totals ?? values.map(() => 1), all = weights.reduce((sum, one) => sum + one, 0);
  const least = Math.max(totals ? FEWEST_FOR_A_SHARE : 1, all / SPARK_POINTS);
  const points = pooled(values, weights, least), most = Math.max(top, ...points) || 1;
  if (points.length < 2) return null;
  const line = points
    .map((value, at) => `${(100 * at) / (points.length - 1)},${19 - (18 * value) / most}`)
    .join("L");
  const frame = { viewBox: "0 0 100 20", preserveAspectRatio: "none", "aria-hidden": true };
  return svg({ class: `spark ${tone}`, ...frame },
    path({ class: "area", d: `M0,20L${line}L100,20Z` }), path({ d: `M${line}` }));
}

// A bar of one or more parts, each a pair of its tone and its share of the whole width.
export const meter = (...parts) =>
  span({ class: "meter", "aria-hidden": true }, parts.map(([tone, share]) =>
    share > 0 && span({ class: `part ${tone}`, style: { width: `${100 * share}%` } })));

export const hasCourse = (steps) => steps.filter((step) => step.comments || step.read).length > 1;
// Comments without dates are stored under the day of their import, which says nothing.
export const isUndated = (steps) => chosen("since") === "all" && !hasCourse(steps);

export const comparison = ({ current, previous }) =>
  period(current) + (previous ? `, against ${period(previous)}` : "");

export const periodName = (periods, steps) =>
  (isUndated(steps) ? "All comments" : comparison(periods));
