// A comment's words as they are shown: highlighted, quoted and captioned.
import { tags } from "../dom.js";
import { percent, when } from "../format.js";
import { joined, named } from "../parts/basics.js";
import { marked } from "./spans.js";

const { a, blockquote, mark, p, small } = tags;
const QUOTED = 240;

// Any other scheme, such as javascript:, could run in this page.
const original = ({ url }) => /^https?:\/\//i.test(url ?? "") &&
  a({ href: url, target: "_blank", rel: "noopener noreferrer" }, "Original ↗");

export function caption(comment) {
  const { source, subject, created_at, dated, rating, scored } = comment;
  return small({ class: "caption" }, joined([
    named(source),
    subject && named(subject),
    rating != null && `${rating} ★`,
    (dated === false ? "added " : "") + when(created_at),
    scored === false && "not English, not scored",
    original(comment),
  ]));
}

export const toneOfKind = (kind) =>
  ({ praise: "positive", request: "request", question: "request" })[kind] ?? "negative";

const aspectMark = (labelled) => ({ polarity, topic, confidence }, words) => {
  const sure = labelled ? "set by a person" : `${percent(confidence)} sure`;
  return mark({ class: polarity, title: `${topic}: ${polarity}, ${sure}` }, words);
};

const pointMark = ({ kind }, words) => mark({ class: `point ${toneOfKind(kind)}` }, words);

// Highlights `points` if there are any, and otherwise the comment's aspects.
export function highlighted(comment, points = [], from, to) {
  const letters = Array.from(comment.text);
  if (points.length) return marked(letters, points, pointMark, from, to);
  return marked(letters, comment.aspects, aspectMark(comment.labelled), from, to);
}

// A comment as a quote. A long one is cut to the part about the theme or the topic.
export function quotedComment(comment, { topic, theme_id }) {
  const points = (comment.points ?? []).filter((point) => theme_id && point.theme_id === theme_id);
  const centre = points[0] ?? comment.aspects.find((aspect) => aspect.topic === topic);
  const { length } = Array.from(comment.text);
  const from = Math.max(0, Math.min((centre?.start ?? 0) - QUOTED / 3, length - QUOTED));
  const to = Math.min(length, from + QUOTED);
  return blockquote(
    p({ dir: "auto" },
      from > 0 && "…", highlighted(comment, points, from, to), to < length && "…"),
    caption(comment));
}

export const inQuotes = (words) => ["“", named(words), "”"];

export const quotedPoint = ({ quote, source, created_at }, dated) =>
  blockquote(p(inQuotes(quote)), caption({ source, created_at, dated }));
