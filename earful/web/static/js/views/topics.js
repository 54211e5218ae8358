// Topics, which are the things that comments name, and one topic's page.
import { commentList, loadComments } from "../comments/list.js";
import { tags } from "../dom.js";
import { count, counted } from "../format.js";
import { button, named, notice, nothing, panel, quiet, table, unseen } from "../parts/basics.js";
import { exportMenu } from "../parts/exports.js";
import { growth, meter, periodName, sparkline } from "../parts/figures.js";
import { cautions } from "../parts/warnings.js";
import { address, chosen, elsewhere, link, query, queryAfter } from "../state.js";
import { shortList } from "../themes/ranking.js";
import { comparable, net, netCards, netChanges, netChart } from "../topics/net.js";
import { tidyTopics } from "../topics/tidy.js";
import { switcher } from "./comments.js";
import { backLink, toComments } from "./theme.js";

const { b, div, footer, small, td, th, tr } = tags;
const LISTED = 8, MOST = 100;
const POLARITIES = [
  ["", "All"], ["negative", "Complaints"], ["positive", "Praise"], ["neutral", "Neutral"],
];

// A topic's move is coloured only where "What moved net" finds it beyond chance.
function ranking({ overview, changes }, id, title, polarity, good) {
  const clear = changes ? [...changes.topics, ...changes.new_topics].filter((t) => !t.noise) : [];
  const news = (one) => clear.some(({ topic }) => topic === one.topic) &&
    good * (one[polarity] - one.previous[polarity]);
  const { few } = overview, previous = comparable(overview), all = overview[id];
  const hasTrend = overview.current.steps.filter((step) => step.mentions).length > 1;
  const row = (one) => tr({ key: one.topic },
    th({ scope: "row" },
      link(elsewhere({ topic: one.topic, polarity }), { class: "name" }, named(one.topic))),
    hasTrend && td({ class: "trend" }, sparkline(polarity, one.trend)),
    td(b(count(one[polarity]))),
    previous && td(growth(one[polarity], one.previous[polarity], news(one))),
    td(net(one, few)));
  const heads = ["Topic", hasTrend && [{ class: "trend" }, "Trend"], "Count", previous && "Change"];
  return panel(id, title, null,
    all.length ? table({ class: "topics" }, [...heads, "Net"], all.map(row)) : nothing("None."),
    footer(
      all.length >= LISTED && link(address({ all: !chosen("all") && "yes" }), { key: "more" },
        chosen("all") ? "Show fewer" : "Show more"),
      all.some((one) => one.mentions < few) && small(`* under ${few} mentions`)));
}

function breakdown(name, title, items, few) {
  const row = (one) => tr({ key: one.name },
    th({ scope: "row" }, link(address({ [name]: one.name }), { class: "name" }, named(one.name))),
    td({ class: "trend" },
      meter(...["negative", "neutral", "positive"].map((tone) => [tone, one[tone] / one.mentions])),
      unseen(`${counted(one.negative, "complaint")}, ${count(one.positive)} praise`)),
    td(net(one, few)), td(count(one.comments)), td(one.rating?.toFixed(1) ?? "–"));
  const heads = ["Name", [{ class: "trend" }, "Mentions"], "Net", "Comments", "Rating"];
  return items.length > 1 &&
    panel(`${name}s`, title, null, table({ class: "topics" }, heads, items.map(row)));
}

const breakdowns = ({ sources, subjects, few }) =>
  [breakdown("source", "Sources", sources, few), breakdown("subject", "Subjects", subjects, few)];

const about = ({ overview }) => periodName(overview, overview.current.steps);

const shared = {
  tab: "topics",
  filtered: true,
  periods: ({ overview }) => overview,
};

export const topics = {
  ...shared,
  load(get) {
    const overview = get(`overview?${query({ limit: chosen("all") ? MOST : LISTED })}`);
    return { overview, changes: queryAfter(overview).then((asked) => get(`changes?${asked}`)) };
  },
  heading: (data) => ({
    title: "Topics",
    about: ["The things that comments name", data && ` · ${about(data)}`],
    actions: [exportMenu(), button({}, tidyTopics, "Tidy up")],
  }),
  render: ({ overview, changes }) => [
    cautions(overview),
    netCards(overview),
    div({ class: "columns" },
      div({ class: "column" },
        netChart(overview),
        div({ class: "pair" },
          ranking({ overview, changes }, "complaints", "Top complaints", "negative", -1),
          ranking({ overview, changes }, "praise", "Top praise", "positive", 1)),
        breakdowns(overview)),
      div({ class: "column" }, netChanges(changes))),
  ],
};

function itsThemes(found) {
  const kinds = { problem: "complaint", praise: "praise" };
  const themes = found?.themes.slice(0, 12).map((one) => ({ ...one, kind: kinds[one.side] }));
  return panel("its-themes", "What is said about it", null,
    themes?.length ? shortList(themes) : nothing(found ? "It is in no theme." : "Loading…"),
    found?.latest_only && quiet(`From its latest ${count(found.latest_only)} mentions.`));
}

const narrowed = () => ({ topic: chosen("topic"), polarity: chosen("polarity") });

export const topic = {
  ...shared,
  load(get, round) {
    const overview = get(`overview?${query({ topic: chosen("topic") })}`);
    return {
      overview,
      comments: loadComments(`comments?${query(narrowed())}`, round),
      themes: queryAfter(overview, narrowed()).then((asked) => get(`topics/themes?${asked}`)),
    };
  },
  heading: (data) => ({
    above: backLink({ view: "topics" }, "All topics"),
    title: data?.overview.topic ?? chosen("topic"),
    about: data ? about(data) : " ",
    actions: [toComments(), exportMenu(narrowed()), button({}, tidyTopics, "Tidy up")],
  }),
  render: ({ overview, themes }) => [
    overview.topic_ignored && notice("This topic is ignored, so nothing is counted for it."),
    cautions(overview),
    netCards(overview),
    div({ class: "columns" },
      div({ class: "column" },
        netChart(overview),
        panel("comments-panel", "Comments", switcher("polarity", "Polarity", POLARITIES),
          commentList())),
      div({ class: "column" }, itsThemes(themes), breakdowns(overview))),
  ],
};
