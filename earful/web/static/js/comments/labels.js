// A comment's aspects as a label, and sending one.
import { post } from "../api.js";
import { tags } from "../dom.js";
import { button } from "../parts/basics.js";
import { overlap } from "./spans.js";

export const POLARITIES = { positive: "Praise", negative: "Complaint", neutral: "Neutral" };

export const keyOf = ({ source, id }) => JSON.stringify([source, id]);
// The style sheet draws the key, so that it is no part of a button's text.
export const keyCap = (name) => tags.kbd({ "aria-hidden": true, "data-key": name });

const bare = (spans) => spans
  .map(({ start, end, polarity }) => ({ start, end, polarity }))
  .sort((one, other) => one.start - other.start);

// Those of ignored topics too, since a label covers the whole comment.
export const aspectsOf = (comment) => bare([...comment.aspects, ...comment.ignored]);

// A new mark replaces those that it overlaps. Without a polarity, they are only removed.
export function withAspect(aspects, span, polarity) {
  const others = aspects.filter((aspect) => !overlap(aspect, span));
  return bare(polarity ? [...others, { ...span, polarity }] : others);
}

export const polarityButtons = (choose) => Object.entries(POLARITIES).map(([polarity, name]) =>
  button({ class: `polarity ${polarity}`, value: polarity, "aria-label": name },
    () => choose(polarity), name, keyCap(name[0])));

// Without `aspects`, it takes the label back. Gives the comment as it is afterwards.
export function sendLabel(comment, aspects) {
  const { source, id, text } = comment;
  const body = { source, id, text, aspects, seen: aspectsOf(comment) };
  return post(aspects ? "labels" : "labels/take-back", body);
}

// The comments as they are now, by key. One that was erased is missing.
export async function lookUp(comments, signal) {
  const found = new Map(), most = 200;
  for (let at = 0; at < comments.length; at += most) {
    const keys = comments.slice(at, at + most).map(({ source, id }) => ({ source, id }));
    for (const comment of await post("comments/lookup", { keys }, { signal })) {
      found.set(keyOf(comment), comment);
    }
  }
  return found;
}
