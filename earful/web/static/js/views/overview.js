// The first page: what to fix first.
import { inQuotes } from "../comments/text.js";
import { tags } from "../dom.js";
import { count, counted, percent } from "../format.js";
import { button, named, notice, nothing, panel, prose, quiet } from "../parts/basics.js";
import { barPlot, chart, legend } from "../parts/chart.js";
import { briefMenu, exportMenu } from "../parts/exports.js";
import { card, comparison, difference, growth, headlines } from "../parts/figures.js";
import { hasCourse, isUndated, meter, periodName, sparkline } from "../parts/figures.js";
import { icon } from "../parts/icons.js";
import { cautions } from "../parts/warnings.js";
import { address, chosen, elsewhere, link, periodOf, query, queryAfter } from "../state.js";
import { addTheme } from "../themes/add.js";
import { showHistory } from "../themes/edits.js";
import { barList, shortList, themeTable } from "../themes/ranking.js";

const { b, div, footer, header, li, nav, p, section, small, span, ul } = tags;
const LISTS = { problems: "Problems", requests: "Requests", praise: "Praise" };
const LISTED = 10, ALL = 500, IN_SHORT = 5;

const openList = () => (Object.hasOwn(LISTS, chosen("list")) ? chosen("list") : "problems");
const limit = () => (chosen("all") ? ALL : LISTED);
const groupLink = (theme, ...words) => link(elsewhere({ view: "comments", theme }), {}, words);

function moveInPoints(group, { current, previous, moved }) {
  const [now, before] = [current, previous].map((one) => (100 * one[group]) / one.read);
  return difference(now, before, Math.max(now, before) < 10 ? 1 : 0, -moved[group], " pts");
}

function cards(board) {
  const { current, previous, steps } = board, along = (name) => steps.map((step) => step[name]);
  const share = (name, group) => card({
    name,
    value: current.read ? percent(current[group], current.read) : "–",
    change: previous && moveInPoints(group, board),
    note: [groupLink(group, counted(current[group], "comment")),
      previous && ` · ${percent(previous[group], previous.read)} before`],
    spark: sparkline("negative", along(group), along("read"), 0.05),
  });
  const whole = board.previous_incomplete ? null : previous;
  const rated = along("rated"), stars = steps.map((step) => step.rated * step.rating);
  return headlines(
    share("Comments that complain", "complaining"),
    card({
      name: "Comments",
      value: count(current.comments),
      change: growth(current.comments, whole?.comments, 0),
      note: whole ? `${count(whole.comments)} before`
        : previous ? "The data starts too late to compare" : "in all",
      spark: hasCourse(steps) && sparkline("neutral", along("comments")),
    }),
    current.rated > 0 && card(board.mixed_scales
      ? { name: "Rating", value: "–", note: "The scales differ. Choose a source." }
      : {
        name: "Rating",
        value: current.rating.toFixed(2),
        change: difference(current.rating, previous?.rating, 2, 0),
        note: previous?.rated
          ? `${previous.rating.toFixed(2)} before`
          : `from ${counted(current.rated, "rating")}`,
        spark: sparkline("stars", stars, rated),
      }),
    share("Threaten to leave", "leaving"));
}

// How much of the complaining the list accounts for.
function coverage({ complaining, vague, no_theme }) {
  const themed = Math.max(0, complaining - vague - no_theme);
  const part = (tone, number, words) =>
    span({ class: tone }, b(percent(number, complaining)), " ", words);
  return complaining > 0 && div({ id: "coverage" },
    p(`Of the ${counted(complaining, "comment")} with a complaint`),
    meter(...[["negative", themed], ["faint", no_theme], ["neutral", vague]]
      .map(([tone, number]) => [tone, number / complaining])),
    p({ class: "legend" },
      part("negative", themed, "are under themes"),
      part("faint", no_theme, groupLink("no theme", "have a complaint that fits no theme")),
      part("neutral", vague, groupLink("vague", "are only vague"))));
}

function whyNoThemes({ current, themes }, list) {
  if (!current.comments) return "No comments match. Try a longer period, or fewer filters.";
  if (themes) return `No ${list} among these comments.`;
  return "No themes yet. They appear by themselves once there are about a hundred comments.";
}

function ranking(board, costs) {
  const list = openList(), themes = board[list];
  const tab = ([name, words]) => link(address({ list: name !== "problems" && name, all: "" }),
    { key: name, "aria-current": name === list }, words);
  return section({ id: "ranking", class: "panel", tabindex: -1, "aria-label": LISTS[list] },
    header(
      nav({ class: "tabs", "aria-label": "Lists of themes" }, Object.entries(LISTS).map(tab)),
      button({ class: "plain" }, showHistory, "History"),
      button({ class: "plain" }, () => addTheme(), icon("add"), "New theme")),
    themes.length
      ? themeTable(board, themes.slice(0, limit()), costs)
      : nothing(whyNoThemes(board, list)),
    footer(
      themes.length > LISTED && link(address({ all: !chosen("all") && "yes" }),
        { key: "more" }, chosen("all") ? "Show fewer" : "Show all"),
      themes.length > 0 && board.compared && !board.previous &&
        small(`Lately: ${comparison(board.compared)}`)),
    list === "problems" && coverage(board.current));
}

// The sentence starts with the theme's name, which becomes the link.
function change({ theme, id, sentence, quotes, since, until }) {
  const target = id && elsewhere({ theme: id, ...periodOf({ since, until }) });
  const rest = sentence.startsWith(theme) ? sentence.slice(theme.length) : `: ${sentence}`;
  return li({ key: theme }, icon("up"), div(
    p(target ? link(target, { class: "name" }, named(theme)) : b(named(theme)), rest),
    quotes.slice(0, 1).map(({ quote }) => p({ class: "said" }, inQuotes(quote)))));
}

function whatChanged(changes, board) {
  let content = nothing("Comparing…");
  if (isUndated(board.steps)) {
    content = quiet("These comments have no dates, or only one, so there is nothing to compare.");
  } else if (changes?.themes.length) {
    content = ul({ class: "risen" }, changes.themes.map(change));
  } else if (changes) {
    content = quiet(prose(changes.theme_summary));
  }
  return panel("changes", "What changed", null, content);
}

function others(board) {
  const short = ([list, title]) => panel(list, title,
    link(address({ list: list !== "problems" && list, all: "" }),
      { "aria-label": `See all ${list}`, onclick: () => scrollTo(0, 0) }, "See all"),
    shortList(board[list].slice(0, IN_SHORT)));
  return Object.entries(LISTS)
    .filter(([list]) => list !== openList() && board[list].length)
    .map(short);
}

function volume(board) {
  const { steps, grain, current } = board;
  const facts = (step) => ({
    Comments: count(step.comments),
    Complain: `${count(step.complaining)} (${percent(step.complaining, step.read)})`,
    ...(step.rated && !board.mixed_scales ? { Rating: step.rating.toFixed(2) } : {}),
  });
  const bars = (step) => [["neutral", step.comments], ["negative", step.complaining]];
  return hasCourse(steps) && panel("volume", "Comments over time",
    legend(["negative", "With a complaint"], ["neutral", "Others"]),
    chart({ id: "trend", steps, grain, ...current, facts }, barPlot({ height: 130, bars })));
}

function ratings({ ratings: all, mixed_scales }) {
  const rated = all.reduce((sum, { comments }) => sum + comments, 0);
  const item = ({ stars, comments }) => ({
    key: stars, tone: "stars", size: comments,
    name: link(address({ rating: String(stars) }), { class: "name" }, `${stars} ★`),
    figures: [b(count(comments)), small(percent(comments, rated))],
  });
  return all.length > 1 && all.length <= 11 && !mixed_scales &&
    panel("ratings", "Ratings", null, barList(all.toReversed().map(item)));
}

const rescoreNotice = ({ without_points }) => without_points > 0 && notice(prose(
  `${counted(without_points, "comment")} came before themes did, and are in none. ` +
  "Run `earful rescore` once to read them."));

export const overview = {
  tab: "overview",
  filtered: true,
  alerted: true,
  load(get) {
    const board = get(`themes?${query({ limit: limit() + 1 })}`);
    const more = async (path) => get(`${path}?${await queryAfter(board)}`);
    return { board, changes: more("changes"), costs: more("themes/costs") };
  },
  periods: ({ board }) => board,
  hurried: ({ board }, status) => board.recounting || (status.notice && !status.usual_days),
  heading(data) {
    const { current } = data?.board ?? {};
    return {
      title: "What to fix first",
      about: data ? [
        periodName(data.board, data.board.steps),
        current.not_scored > 0 && ` · ${counted(current.not_scored, "comment")} not in English`,
      ] : " ",
      actions: [exportMenu(), briefMenu()],
    };
  },
  render: ({ board, changes, costs }) => [
    cautions(board),
    rescoreNotice(board),
    cards(board),
    div({ class: "columns" },
      div({ class: "column" }, ranking(board, costs), volume(board)),
      div({ class: "column" }, whatChanged(changes, board), others(board), ratings(board))),
  ],
};
