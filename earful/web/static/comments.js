// The list of comments, and a comment as a quote.
import { element, named, quiet, show } from "./dom.js";
import { address, ask, chosen, link, query } from "./state.js";
import { when } from "./words.js";

const PAGE = 15, QUOTED = 240;
let list = { key: null };

// Offsets count code points, and strings here count UTF-16 units.
function highlighted({ text, aspects }, quotedOn) {
  const points = Array.from(text), parts = [], longest = quotedOn ? QUOTED : points.length;
  const centre = aspects.find((aspect) => aspect.topic === quotedOn)?.start ?? 0;
  const from = Math.max(0, Math.min(centre - QUOTED / 2, points.length - longest));
  const to = Math.min(points.length, from + longest);
  let at = from;
  for (const { start, end, polarity, confidence, topic } of aspects.filter((aspect) => aspect.start >= from && aspect.end <= to)) {
    const title = `${topic}: ${polarity}, ${Math.round(100 * confidence)}% sure`;
    const mark = element("mark", { class: polarity, title }, points.slice(start, end).join(""));
    parts.push(points.slice(at, start).join(""), quotedOn ? mark : link({ topic }, { tabindex: -1 }, mark));
    at = end;
  }
  return [from > 0 && "…", ...parts, points.slice(at, to).join(""), to < points.length && "…"];
}

// Any other scheme, such as javascript:, could run in this page.
const original = ({ url }) => /^https?:\/\//i.test(url ?? "") &&
  element("a", { href: url, target: "_blank", rel: "noopener noreferrer", "data-key": url }, "Original ↗");

function caption(facts) {
  return element("small", {}, facts.filter(Boolean).map((fact, at) => [at > 0 && " · ", fact]));
}

export function quote(comment, topic) {
  return element("blockquote", {},
    element("p", { dir: "auto" }, highlighted(comment, topic)),
    caption([named(comment.source), when(comment.created_at), original(comment)]));
}

function item(comment) {
  const { text, aspects, source, subject, created_at, dated, rating, scored } = comment;
  const kept = aspects.map(({ topic, polarity }) => [" ", element("mark", { class: polarity, title: polarity }, topic)]);
  return element("li", {},
    text ? element("p", { dir: "auto" }, highlighted(comment)) : element("p", { class: "quiet" }, "No text is kept of this comment.", kept),
    caption([
      named(source), subject && named(subject), rating != null && `${rating} ★`,
      (dated ? "" : "added ") + when(created_at), !scored && "not English, not scored", original(comment),
    ]));
}

function draw(searching) {
  const narrowed = chosen("search") || chosen("polarity") || chosen("topic");
  const more = element("button", { type: "button", "data-key": "more" }, "Older comments");
  more.onclick = () => extend(list, list.comments.length + PAGE).catch((error) => error.name === "AbortError" || failed(error));
  const failed = (error) => show("comments-end", quiet(error.message), more);
  show("comments", list.comments.map(item));
  show("comments-end",
    searching ? quiet(`Searching… back to ${when(list.reached)}`)
      : list.next ? more
      : !list.comments.length && quiet("No comments match. ", narrowed
        ? element("a", { href: address({ search: "", polarity: "", topic: "" }) }, "Show all in this period") : "Try a longer period."));
}

// The server looks at a bounded number of comments at a time, so a rare word takes several pages.
async function extend(mine, wanted) {
  if (mine.busy) return;
  mine.busy = true;
  try {
    do {
      const more = { polarity: chosen("polarity"), after: mine.next, limit: wanted - mine.comments.length };
      const page = await ask(`comments?${query(more)}`, { signal: mine.stop.signal });
      Object.assign(mine, page, { comments: [...mine.comments, ...page.comments], pages: mine.pages + 1 });
      draw(mine.next && mine.comments.length < wanted);
    } while (mine.next && mine.comments.length < wanted);
  } finally {
    mine.busy = false;
  }
}

// Only a first page follows new comments: someone who reads on keeps their place.
export async function refreshComments(again) {
  const key = `${query({ polarity: chosen("polarity") })}`;
  if (key === list.key && !again && (list.pages > 1 || list.busy)) return;
  list.stop?.abort();
  list = { key, comments: [], pages: 0, stop: new AbortController() };
  show("comments-title", chosen("topic") ? ["Comments on ", named(chosen("topic"))] : "Comments");
  show("polarities", [["", "All"], ["negative", "Complaints"], ["positive", "Praise"], ["neutral", "Neutral"]].map(([polarity, name]) =>
    link({ polarity }, { "aria-current": polarity === chosen("polarity"), "data-key": name }, name)));
  await extend(list, PAGE);
}
