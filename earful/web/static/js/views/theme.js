// One theme: its trend, what it is made of, who says it, and its comments.
import { post } from "../api.js";
import { commentList, loadComments } from "../comments/list.js";
import { inQuotes, quotedPoint } from "../comments/text.js";
import { byId, tags } from "../dom.js";
import { count, percent, period } from "../format.js";
import { badge, button, joined, menu, named, notice, nothing, panel } from "../parts/basics.js";
import { toast } from "../parts/dialog.js";
import { barPlot, chart, legend, linePlot, roundUp } from "../parts/chart.js";
import { exportMenu } from "../parts/exports.js";
import { card, hasCourse, headlines, isUndated, periodName } from "../parts/figures.js";
import { tagValue } from "../parts/filters.js";
import { icon } from "../parts/icons.js";
import { cautions } from "../parts/warnings.js";
import { address, allChosen, chosen, elsewhere, link, query, queryAfter } from "../state.js";
import { hide, merge, rename, split } from "../themes/edits.js";
import { barList, cost, shareChange, toneOfTheme } from "../themes/ranking.js";

const { b, div, small, span } = tags;
const KINDS = { complaint: "Problem", request: "Request", praise: "Praise" };
const FEW = 20;

export const backLink = (changes, words) =>
  link(elsewhere(changes), { class: "back" }, icon("back"), words);

export const toComments = () => button({ class: "jump" }, () => {
  byId("comments-panel").scrollIntoView();
  byId("comments-panel").focus({ preventScroll: true });
}, "Read comments");

function cards({ theme, current, change, compared }, costs) {
  const itsCost = costs?.[theme.id], isLately = compared?.current.since !== current.since;
  return headlines(
    card({
      name: "Comments",
      value: count(current.comments),
      note: `${percent(current.comments, current.read)} of all ${count(current.read)}`,
    }),
    change && card({
      name: isLately ? `Share, ${period(compared.current)}` : "Share of all comments",
      value: percent(change.after),
      change: shareChange(theme, change),
      note: `${percent(change.before)} in ${period(compared.previous)}. ` +
        (change.moved ? "The change is beyond chance." : "The change may be chance."),
    }),
    itsCost &&
      card({ name: `Cost in ${itsCost.unit}`, value: cost(itsCost), note: itsCost.explanation }));
}

function trend({ theme, steps, grain, current }) {
  if (!hasCourse(steps)) return null;
  const tone = toneOfTheme(theme), share = (step) => (step.read ? step.comments / step.read : null);
  const facts = (step) => ({
    Comments: `${count(step.comments)} of ${count(step.read)}`,
    Share: percent(step.comments, step.read),
  });
  const marks = [roundUp(Math.max(0.01, ...steps.map(share))), 0];
  return panel("course", "Over time",
    legend(["course", "Share of all comments"], [tone, "Comments"], ["hollow", "Few comments"]),
    chart({ id: "trend", steps, grain, ...current, facts },
      linePlot({ height: 70, marks, name: percent, value: share, isWeak: (s) => s.read < FEW }),
      barPlot({ height: 80, bars: (step) => [[tone, step.comments]] })));
}

function segment({ kind, name, value, label, share, elsewhere: outside, part }) {
  const tag = [...new Set([...allChosen("tag"), tagValue(name, value)])];
  return {
    key: label, tone: "request", size: part,
    name: link(address(kind === "tag" ? { tag } : { [kind]: value }), { class: "name" },
      named(label)),
    figures: [b(percent(part)), small("of the theme")],
    detail: `It is in ${percent(share)} of these comments, and ${percent(outside)} of the others.`,
  };
}

function details({ theme, steps }, found) {
  if (!found) return panel("finer", "Finer points", null, nothing("Loading…"));
  const finer = found.finer.map(({ name, share, quote }) => ({
    key: name, tone: toneOfTheme(theme), size: share,
    name: span({ class: "name" }, named(name)),
    figures: b(percent(share)),
    detail: quote.quote !== name && inQuotes(quote.quote),
  }));
  return [
    finer.length > 1 && panel("finer", "Finer points", null, barList(finer, 1)),
    found.segments.length > 0 && panel("where", "Where it is concentrated", null,
      barList(found.segments.map(segment), 1)),
    found.quotes.length > 0 && panel("quotes", "In their words", null,
      found.quotes.map((point) => quotedPoint(point, !isUndated(steps)))),
  ];
}

const watch = ({ id }) => post("watches", { theme: id }).then(
  () => toast("Each new live comment on this theme now raises an alert. See Alerts to stop it."),
  (error) => toast(error.message));

function actions(theme) {
  const item = (words, action) => button({ class: "item" }, () => action(theme), words);
  return [
    toComments(),
    exportMenu({ theme: theme.id }),
    menu("edit", "Edit theme", {},
      item("Rename…", rename),
      item("Merge into another…", merge),
      item("Split…", split),
      item(theme.hidden ? "Show again" : "Hide", () => hide(theme, !theme.hidden)),
      item("Alert on every comment", watch)),
  ];
}

export const theme = {
  tab: "overview",
  filtered: true,
  load(get, round) {
    const own = { theme: chosen("theme") }, asked = query(own), page = get(`themes/page?${asked}`);
    const more = async (path, changes) => get(`${path}?${await queryAfter(page, changes)}`);
    return {
      page,
      comments: loadComments(`comments?${asked}`, round),
      details: more("themes/details", own),
      costs: more("themes/costs"),
    };
  },
  periods: ({ page }) => ({ current: page.current, previous: page.compared?.previous }),
  hurried: ({ page }) => page.recounting,
  heading(data) {
    const above = backLink({}, "All themes"), { theme: own } = data?.page ?? {};
    if (!own) return { above, title: "Theme", about: " " };
    const includes = own.includes.length > 0 && [" · Includes ", joined(own.includes.map(named))];
    return {
      above,
      title: own.name,
      about: [
        badge(KINDS[own.kind], toneOfTheme(own)), " ", periodName(data.page, data.page.steps),
        includes,
      ],
      actions: actions(own),
    };
  },
  render: ({ page, details: found, costs }) => [
    page.theme.hidden && notice("This theme is hidden from the lists and from alerts."),
    cautions(page),
    cards(page, costs),
    div({ class: "columns" },
      div({ class: "column" },
        trend(page),
        panel("comments-panel", "Comments", null, commentList({
          theme: page.theme,
          highlight: (point) => point.theme_id === page.theme.id,
        }))),
      div({ class: "column" }, details(page, found))),
  ],
};
