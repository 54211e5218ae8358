// The list of comments, and a comment as a quote.
import { button, element, named, part, quiet, show } from "./dom.js";
import { aspectsOf, Editor, polarityButtons, sendLabel, withAspect } from "./editor.js";
import { selectedIn } from "./spans.js";
import { address, ask, chosen, link, query } from "./state.js";
import { when } from "./words.js";

const PAGE = 15, QUOTED = 240, SELECTING_MS = 150;
// `drawn` lags behind `list` while the next one is fetched.
let list = { key: null, comments: [] }, drawn = [];

export const keyOf = ({ source, id }) => JSON.stringify([source, id]);
const rowOf = (comment) => [...part("comments").children].find((row) => row.dataset.comment === keyOf(comment));

// Offsets count code points, and strings here count UTF-16 units.
function highlighted({ text, aspects, labelled }, quotedOn) {
  const points = Array.from(text), parts = [], longest = quotedOn ? QUOTED : points.length;
  const centre = aspects.find((aspect) => aspect.topic === quotedOn)?.start ?? 0;
  const from = Math.max(0, Math.min(centre - QUOTED / 2, points.length - longest));
  const to = Math.min(points.length, from + longest);
  let at = from;
  for (const { start, end, polarity, confidence, topic } of aspects.filter((aspect) => aspect.start >= from && aspect.end <= to)) {
    const title = `${topic}: ${polarity}, ${labelled ? "set by a person" : `${Math.round(100 * confidence)}% sure`}`;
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

export function about(comment) {
  const { source, subject, created_at, dated, rating, scored } = comment;
  return caption([
    named(source), subject && named(subject), rating != null && `${rating} ★`,
    (dated ? "" : "added ") + when(created_at), !scored && "not English, not scored", original(comment),
  ]);
}

function item(comment) {
  const { text, aspects, labelled, scored } = comment, key = keyOf(comment);
  const kept = aspects.map(({ topic, polarity }) => [" ", element("mark", { class: polarity, title: polarity }, topic)]);
  const confirm = () => sendLabel(comment, aspectsOf(comment)).then(() => returnTo(comment), (error) => edit(comment).failed(error));
  return element("li", { "data-comment": key },
    text ? element("p", { dir: "auto" }, highlighted(comment)) : element("p", { class: "quiet" }, "No text is kept of this comment.", kept),
    element("div", { class: "under" }, about(comment),
      labelled ? element("span", { class: "labelled" }, "✓ Labelled")
        : text && scored && button({ class: "plain", title: "These aspects are right, and none is missing", "data-key": `confirm ${key}` }, confirm, "Confirm"),
      text && button({ class: "plain edit", "data-key": key }, () => edit(comment), "Edit")));
}

function drawItems(comments) {
  const rows = (drawn = comments).map(item);
  const open = new Map([...part("comments").querySelectorAll("li:has(> .editor)")].map((row) => [row.dataset.comment, row]));
  if (!rows.some((row) => open.has(row.dataset.comment))) return show("comments", rows);
  // The others are drawn around the open ones, which would lose their focus if they were moved.
  const staying = new Set(rows.map((row) => open.get(row.dataset.comment)));
  for (const row of [...part("comments").children]) staying.has(row) || row.remove();
  let next = part("comments").firstChild;
  for (const row of rows) {
    if (open.has(row.dataset.comment)) next = open.get(row.dataset.comment).nextSibling;
    else part("comments").insertBefore(row, next);
  }
}

function update(comment) {
  const updated = (comments) => comments.map((one) => (keyOf(one) === keyOf(comment) ? comment : one));
  list.comments = updated(list.comments);
  drawItems((drawn = updated(drawn)));
}

const returnTo = (comment) => rowOf(comment)?.querySelector(".edit")?.focus({ preventScroll: true });

// Several may be open, so that opening one loses no work on another.
function edit(comment) {
  const editor = new Editor(comment, { name: "Cancel", key: "Esc" }, (saved) => {
    editor.node.remove();
    update(saved ?? editor.comment);
    returnTo(comment);
  });
  rowOf(comment)?.replaceChildren(editor.node, about(comment));
  editor.focus();
  return editor;
}

// Selecting words in the list offers to mark them, and leaves the selection alone for copying.
function offerMarks() {
  const { anchorNode } = getSelection(), text = (anchorNode?.closest ? anchorNode : anchorNode?.parentElement)?.closest("#comments > li > p[dir]");
  const comment = text && drawn.find((one) => keyOf(one) === text.parentNode.dataset.comment);
  const span = comment && selectedIn(text, Array.from(comment.text)), bar = part("adding");
  bar.hidden = !span;
  if (!span) return;
  bar.replaceChildren(...polarityButtons((polarity) => {
    bar.hidden = true;
    getSelection().removeAllRanges();
    const editor = edit(comment);
    editor.set(withAspect(editor.aspects, span, polarity), span);
  }));
  const { left, bottom } = getSelection().getRangeAt(0).getBoundingClientRect();
  bar.style.left = `${scrollX + Math.max(8, Math.min(left, innerWidth - bar.offsetWidth - 24))}px`;
  bar.style.top = `${scrollY + bottom + 8}px`;
}

let selecting;
document.addEventListener("selectionchange", () => {
  clearTimeout(selecting);
  selecting = setTimeout(offerMarks, SELECTING_MS);
});
part("adding").onmousedown = (event) => event.preventDefault();
addEventListener("corrected", (event) => update(event.detail));

function draw(searching) {
  const narrowed = chosen("search") || chosen("polarity") || chosen("topic");
  const more = element("button", { type: "button", "data-key": "more" }, "Older comments");
  more.onclick = () => extend(list, list.comments.length + PAGE).catch((error) => error.name === "AbortError" || failed(error));
  const failed = (error) => show("comments-end", quiet(error.message), more);
  drawItems(list.comments);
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

// Only a first page follows new comments: someone who reads on keeps their place. Nor does it move
// under the pointer or the keys, where the wrong comment could be confirmed.
export async function refreshComments(again) {
  const key = `${query({ polarity: chosen("polarity") })}`;
  const inUse = part("comments").matches(":hover, :focus-within, :has(.editor)") || !part("adding").hidden;
  if (key === list.key && !again && (list.pages > 1 || list.busy || inUse)) return;
  list.stop?.abort();
  list = { key, comments: [], pages: 0, stop: new AbortController() };
  show("comments-title", chosen("topic") ? ["Comments on ", named(chosen("topic"))] : "Comments");
  show("polarities", [["", "All"], ["negative", "Complaints"], ["positive", "Praise"], ["neutral", "Neutral"]].map(([polarity, name]) =>
    link({ polarity }, { "aria-current": polarity === chosen("polarity"), "data-key": name }, name)));
  await extend(list, PAGE);
}
