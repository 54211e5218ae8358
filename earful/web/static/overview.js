// The panels that the overview fills.
import { element, named, part, quiet, show, table, unseen } from "./dom.js";
import { chosen, link, toggle } from "./state.js";
import { joined, showTrend } from "./trend.js";
import { arrow, count, counted, facts, move, net, percent, signed, span, stepName } from "./words.js";

export const LISTED = 8;
const SPARK_POINTS = 18;
const cell = (...children) => element("td", {}, ...children);
const stretched = (kind, width, height, ...shapes) =>
  element("svg", { class: kind, viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", "aria-hidden": true }, ...shapes);

function headlines({ current, previous: earlier, net_move_is_noise: noise, model_changed: mixed, topic }) {
  const previous = earlier?.comments ? earlier : null;
  const card = (name, value, change, note) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, element("b", {}, value), change), element("dd", { class: "quiet" }, note));
  const compared = (name, field, good, note) =>
    card(name, count(current[field]), move(current[field], previous?.[field], good), previous ? `${count(previous[field])} before` : note);
  const shift = (field, good) => {
    const change = current[field] != null && previous?.[field] != null && Number((current[field] - previous[field]).toFixed(2));
    return change ? arrow(change, Math.abs(change).toFixed(2), good) : "";
  };
  const netBefore = previous?.mentions && `${signed(previous.net)} before${mixed ? ", model changed" : noise ? ", within noise" : ""}`;
  const share = (field) => `${percent(current[field], current.mentions)} of mentions`;
  const anyTopic = topic ? ", any topic" : "";
  return [
    card("Net sentiment", net(current), shift("net", noise || mixed ? 0 : 1), netBefore || counted(current.mentions, "mention")),
    compared("Complaints", "negative", mixed ? 0 : -1, share("negative")),
    compared("Praise", "positive", mixed ? 0 : 1, share("positive")),
    compared(`Comments${anyTopic}`, "comments", 0, span(current)),
    current.rating != null &&
      card(`Rating${anyTopic}`, current.rating.toFixed(2), shift("rating", 0), previous?.rating != null ? `${previous.rating.toFixed(2)} before` : "on average"),
  ];
}

function sparkline(steps, polarity) {
  // Long trends are drawn from sums of a few steps, counted back from the last.
  const size = Math.ceil(steps.length / SPARK_POINTS), values = [];
  for (let end = steps.length; end >= size; end -= size) values.unshift(steps.slice(end - size, end).reduce((sum, value) => sum + value));
  const most = Math.max(1, ...values), last = Math.max(1, values.length - 1);
  const line = values.map((value, at) => `${(100 * at) / last},${19 - (18 * value) / most}`).join("L");
  return stretched(`spark ${polarity}`, 100, 20,
    element("path", { class: "area", d: `M0,20L${line}L100,20Z` }), element("path", { d: `M${line}` }));
}

function ranking(overview, topics, polarity, good) {
  if (!topics.length) return quiet(`No ${good > 0 ? "praise" : "complaints"} in this period.`);
  const compared = overview.previous?.comments > 0, limit = Number(chosen("topics")) || LISTED;
  const rows = topics.map((topic) => element("tr", {},
    element("th", { scope: "row" }, toggle("topic", topic.topic, { polarity })),
    cell(sparkline(topic.trend, polarity)),
    cell(element("b", {}, count(topic[polarity]))),
    compared && cell(move(topic[polarity], topic.previous[polarity], overview.model_changed ? 0 : good)),
    cell(net(topic)),
  ));
  const more = topics.length === limit && limit < 100;
  return [
    table(["Topic", "Trend", "Count", compared && "Change", "Net"].filter(Boolean), rows, { class: "ranking" }),
    element("footer", {},
      more && link({ topics: Math.min(100, limit + 17) }, { "data-key": "more" }, "Show more"),
      limit > LISTED && link({ topics: "" }, { "data-key": "fewer" }, "Show fewer"),
      topics.some((topic) => topic.mentions < facts.few) && element("small", {}, `* under ${facts.few} mentions`)),
  ];
}

function balance({ positive, negative, mentions }) {
  const width = (number) => (mentions ? (49.5 * number) / mentions : 0);
  return stretched("balance", 100, 8,
    element("rect", { class: "track", width: 100, height: 8 }),
    element("rect", { class: "negative", x: 49.5 - width(negative), width: width(negative), height: 8 }),
    element("rect", { class: "positive", x: 50.5, width: width(positive), height: 8 }));
}

function splits(title, name, items) {
  const rows = items.map((item) => element("tr", {},
    element("th", { scope: "row" }, toggle(name, item.name)),
    element("td", { title: `${counted(item.negative, "complaint")}, ${count(item.positive)} praise` },
      balance(item), unseen(`${counted(item.negative, "complaint")}, ${count(item.positive)} praise`)),
    cell(net(item)), cell(count(item.comments)), cell(item.rating?.toFixed(1) ?? "–"),
  ));
  return items.length > 0 && table([title, "− / +", "Net", "Comments", "Rating"], rows, { class: "splits" });
}

function volume(overview) {
  const { current, ratings, grain } = overview, { steps, boundary } = joined(overview);
  if (!current.comments) return quiet("No comments in this period.");
  const most = Math.max(...steps.map((step) => step.comments));
  const rated = ratings.reduce((sum, item) => sum + item.comments, 0), top = Math.max(...ratings.map((item) => item.comments));
  const share = (number, words) => element("li", {}, element("b", {}, percent(number, current.comments)), ` ${words} (${count(number)})`);
  return [
    stretched("columns", steps.length, 100, steps.map((step, at) => element("rect", {
      class: at + 0.5 < boundary && "earlier", x: at + 0.12, width: 0.76, y: 100 - (100 * step.comments) / most, height: (100 * step.comments) / most,
    }))),
    element("p", { class: "ends" }, [stepName(steps[0].start, grain), `up to ${count(most)} per ${grain}`, stepName(steps.at(-1).start, grain)]
      .map((words) => element("span", {}, words))),
    rated > 0 && ratings.length <= 11 && element("table", { class: "stars", "aria-label": "Ratings" }, element("tbody", {},
      ratings.toReversed().map(({ stars, comments }) => element("tr", {},
        element("th", { scope: "row" }, `${stars} ★`),
        cell(stretched("balance", 100, 8,
          element("rect", { class: "track", width: 100, height: 8 }), element("rect", { width: (100 * comments) / top, height: 8 }))),
        cell(count(comments)), cell(percent(comments, rated)))))),
    element("ul", { id: "coverage" }, share(current.without_aspects, "without aspects"), share(current.not_scored, "not scored: not English")),
  ];
}

export function showOverview(overview) {
  const { topic } = overview;
  facts.few = overview.few;
  show("caution", [
    overview.topic_ignored && "This topic is ignored, so nothing is counted for it.",
    overview.search_left_out &&
      "There are too many comments in this period to count a search, so it narrows only the list of comments. Choose fewer days to narrow the numbers too.",
  ].filter(Boolean).join(" ") || false);
  show("dates", span(overview.current));
  show("headlines", headlines(overview));
  show("trend-title", topic ? ["Sentiment on ", named(topic)] : "Sentiment over time");
  show("legend", [["line", "Net"], ["positive", "Praise, up"], ["negative", "Complaints, down"], ["hollow", "Few mentions"]]
    .map(([kind, words]) => element("span", { class: kind }, words)));
  showTrend(overview);
  show("complaints", ranking(overview, overview.complaints, "negative", -1));
  show("praise", ranking(overview, overview.praise, "positive", 1));
  show("sources", splits("Source", "source", overview.sources) || quiet("No comments in this period."));
  show("subjects", splits("Subject", "subject", overview.subjects));
  show("volume", volume(overview));
  part("volume-note").textContent = topic ? "On any topic" : "";
}
