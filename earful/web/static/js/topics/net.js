// Net sentiment: its headlines, its chart, and each topic's part in its move.
import { quotedComment } from "../comments/text.js";
import { tags } from "../dom.js";
import { count, counted, percent, signed, toneOf } from "../format.js";
import { badge, named, nothing, panel, prose, quiet, unseen } from "../parts/basics.js";
import { barPlot, chart, legend, linePlot } from "../parts/chart.js";
import { card, comparison, difference, growth, headlines } from "../parts/figures.js";
import { elsewhere, link, periodOf } from "../state.js";

const { b, details, div, footer, h3, p, small, span, strong, summary } = tags;
const COUNTS = ["positive", "negative", "neutral", "mentions", "comments"];

// A net, marked where it rests on fewer than `few` mentions.
export function net({ net: value, mentions }, few) {
  if (!mentions || mentions >= few) return signed(value);
  const why = `Rests on only ${counted(mentions, "mention")}`;
  return span({ class: "few", title: why }, signed(value), unseen(` (${why})`));
}

// The period before, unless the data starts too late for its counts to be compared.
export const comparable = (overview) => (overview.previous_incomplete ? null : overview.previous);

export function netCards(overview) {
  const { current, previous, net_move_is_noise: noise, model_changed, few } = overview;
  const whole = comparable(overview);
  const doubt = model_changed ? ", by another model" : noise ? ", which may be chance" : "";
  // A count is coloured only where it went the same way as a clear move in net.
  const news = doubt ? 0 : Math.sign(current.net - previous?.net);
  const toneFor = (polarity, good) =>
    (news * good * (current[polarity] - whole?.[polarity]) > 0 ? news : 0);
  const mentions = (name, polarity, good) => card({
    name,
    value: count(current[polarity]),
    change: growth(current[polarity], whole?.[polarity], toneFor(polarity, good)),
    note: whole
      ? `${count(whole[polarity])} before`
      : `${percent(current[polarity], current.mentions)} of mentions`,
  });
  return headlines(
    card({
      name: "Net sentiment",
      value: net(current, few),
      change: difference(current.net, previous?.net, 2, news),
      note: previous?.mentions
        ? `${signed(previous.net)} before${doubt}`
        : "Praise less complaints, per mention",
    }),
    mentions("Complaints", "negative", -1),
    mentions("Praise", "positive", 1),
    mentions("Neutral", "neutral", 0));
}

// The period before is drawn too if it ends where this one starts. They may share a step.
function bothPeriods({ previous, current }) {
  const before = previous?.comments && previous.until === current.since ? previous.steps : [];
  const [last, first] = [before.at(-1), current.steps[0]];
  if (!last || last.start !== first?.start) return [...before, ...current.steps];
  const shared = { ...first };
  for (const name of COUNTS) shared[name] += last[name];
  shared.net = shared.mentions ? (shared.positive - shared.negative) / shared.mentions : null;
  return [...before.slice(0, -1), shared, ...current.steps.slice(1)];
}

// The scale goes in steps of 0.2, so that a real move shows and a tiny one stays tiny.
function netMarks(steps) {
  const fifths = steps.filter((step) => step.mentions).map((step) => 5 * step.net);
  const low = Math.min(4, Math.floor(Math.min(...fifths))) / 5;
  const high = Math.max(low + 0.2, Math.ceil(Math.max(...fifths)) / 5);
  return Math.min(high, -low) > (high - low) / 6 ? [high, 0, low] : [high, low];
}

export function netChart(overview) {
  const { grain, current, few } = overview, steps = bothPeriods(overview);
  if (steps.filter((step) => step.mentions).length < 2) return null;
  const facts = (step) => ({
    Net: net(step, few),
    Praise: count(step.positive),
    Complaints: count(step.negative),
    Neutral: count(step.neutral),
  });
  return panel("course", "Sentiment over time",
    legend(["course", "Net"], ["positive", "Praise"], ["negative", "Complaints"],
      ["hollow", "Few mentions"],
      steps.some((step) => step.model_changed) && ["model", "New model"]),
    chart({ id: "trend", steps, grain, since: current.since, until: current.until, facts },
      linePlot({
        height: 76,
        marks: netMarks(steps),
        name: (value) => signed(value, 1),
        value: (step) => step.net,
        isWeak: (step) => step.mentions < few,
      }),
      barPlot({
        height: 110,
        bars: (step) => [["positive", step.positive], ["negative", -step.negative]],
      })));
}

const thousandths = (number) => Math.round(1000 * number);
const amount = (number) => b({ class: `amount ${toneOf(number)}` }, signed(number / 1000, 3));
const line = (kind, words, number) => p({ class: kind }, span(words), amount(number));

// A row that opens on its details. Its link keeps the period that the row is about.
function topicChange(change, period, open, reasons, figure) {
  const { topic, part, from_volume, before, after, quotes } = change;
  const volume = thousandths(from_volume);
  return details({ key: topic, class: change.noise && "noise", open },
    summary(span(strong(named(topic)), reasons.map((reason) => [" ", badge(reason)])), figure),
    line("why", `Mentions ${count(before.mentions)} → ${count(after.mentions)}`, volume),
    line("why", `Net ${signed(before.net)} → ${signed(after.net)}`, thousandths(part) - volume),
    quotes.map((comment) => quotedComment(comment, { topic })),
    p({ class: "why" }, link(elsewhere({ topic, ...period }), {}, "Read the comments")));
}

function moveInNet(changes, period) {
  const { change, topics, other_topics, new_topics } = changes;
  const doubt = changes.model_changed ? "may be the model" : "noise";
  const reasons = (one) => (one.noise ? [...one.reasons, doubt] : one.reasons);
  // The rest takes up the rounding, so that the column adds up as shown.
  const rest = topics.reduce((left, one) => left - thousandths(one.part), thousandths(change));
  return [
    div(topics.map((one, at) => topicChange(one, period, at === 0 && !one.noise,
      reasons(one), amount(thousandths(one.part))))),
    other_topics > 0 && line("rest", counted(other_topics, "other topic"), rest),
    line("rest whole", "Move in net", thousandths(change)),
    new_topics.length > 0 && h3("New in this period"),
    div({ key: "new" }, new_topics.map((one) => topicChange(one, period, false,
      one.noise ? [doubt] : [], small(counted(one.after.mentions, "mention"))))),
  ];
}

export function netChanges(changes) {
  const title = "What moved net";
  if (!changes) return panel("changes", title, null, nothing("Comparing…"));
  if (changes.change == null || !changes.comparable) {
    return panel("changes", title, null, quiet("There are too few earlier comments to compare."));
  }
  return panel("changes", title, null,
    p({ class: "summary" }, prose(changes.net_summary)),
    moveInNet(changes, periodOf(changes.after)),
    footer(small(comparison({ current: changes.after, previous: changes.before }))));
}
