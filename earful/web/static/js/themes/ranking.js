// Themes, ranked: as the full table, and as a short list.
import { inQuotes } from "../comments/text.js";
import { tags } from "../dom.js";
import { count, percent, signed } from "../format.js";
import { named, table } from "../parts/basics.js";
import { comparison, growth, meter, sparkline } from "../parts/figures.js";
import { elsewhere, link } from "../state.js";

const { b, div, li, ol, p, small, span, td, th, tr } = tags;

export const toneOfTheme = ({ kind }) =>
  ({ complaint: "negative", request: "request", praise: "positive" })[kind];

// More of a problem is bad news, more praise is good, and more requests are neither.
export function shareChange({ kind }, change) {
  if (!change) return null;
  const { before, after, moved } = change, good = { complaint: -1, praise: 1 }[kind] ?? 0;
  const doubt = moved ? "" : ", which may be chance";
  const title = `From ${percent(before)} to ${percent(after)}${doubt}`;
  return growth(after, before, moved * good, title);
}

export const themeLink = (id, name) =>
  link(elsewhere({ theme: id }), { class: "name" }, named(name));

export const cost = ({ stars, unit }) => [
  signed(-stars, stars < 0.0095 ? 3 : 2),
  small(unit === "points" ? " pts" : " ★"),
];

export function themeTable(board, themes, costs = {}) {
  const largest = themes[0].comments, { changes, compared } = board;
  const totals = board.steps.map((step) => step.read);
  const sparks = themes.map((theme) =>
    sparkline(toneOfTheme(theme), theme.trend, totals, themes[0].share));
  const hasTrend = sparks.some(Boolean), hasCost = themes.some(({ id }) => costs[id]);
  const row = (theme, at) => tr({ key: theme.id },
    th({ scope: "row" }, div(
      span({ class: "rank", "aria-hidden": true }, at + 1),
      themeLink(theme.id, theme.theme),
      theme.quote && p({ class: "said" }, inQuotes(theme.quote)))),
    td({ class: "size" },
      div(b(count(theme.comments)), small(percent(theme.share))),
      meter([toneOfTheme(theme), theme.comments / largest])),
    hasTrend && td({ class: "trend" }, sparks[at]),
    compared && td({ class: "change" }, shareChange(theme, changes[theme.id])),
    hasCost && td({ class: "cost", title: costs[theme.id]?.explanation },
      costs[theme.id] && cost(costs[theme.id])));
  return table({ class: "themes" }, [
    "Theme",
    [{ class: "size" }, "Comments"],
    hasTrend && [{ class: "trend" }, "Trend"],
    compared && [{ class: "change", title: `In its share: ${comparison(compared)}` },
      board.previous ? "Change" : "Lately"],
    hasCost && [{ class: "cost", title: "What the mean rating loses to it" }, "Cost"],
  ], themes.map(row));
}

// Each item has a `name` to show, a `size`, its `figures` in words, and perhaps a `detail`.
export function barList(items, largest = Math.max(...items.map(({ size }) => size))) {
  return ol({ class: "bars" }, items.map(({ key, name, size, figures, tone, detail }) =>
    li({ key }, div(name, span({ class: "figures" }, figures)),
      meter([tone, size / largest]), detail && p({ class: "said" }, detail))));
}

export const shortList = (themes) => barList(themes.map((theme) => ({
  key: theme.id,
  name: themeLink(theme.id, theme.theme),
  size: theme.comments,
  figures: [b(count(theme.comments)), theme.share != null && small(percent(theme.share))],
  tone: toneOfTheme(theme),
})));
