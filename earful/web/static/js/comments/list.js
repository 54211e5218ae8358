// The list of comments, where each can be corrected or moved to another theme.
import { byId, mount, show, tags } from "../dom.js";
import { when } from "../format.js";
import { badge, button, menu, named, nothing, problem, unseen } from "../parts/basics.js";
import { icon } from "../parts/icons.js";
import { elsewhere, guards, link, redraw, refresh } from "../state.js";
import { addTheme } from "../themes/add.js";
import { movePoint, moveOut } from "../themes/edits.js";
import { Editor } from "./editor.js";
import { aspectsOf, keyOf, polarityButtons, sendLabel, withAspect } from "./labels.js";
import { selectedIn } from "./spans.js";
import { Listing } from "./store.js";
import { caption, highlighted, toneOfKind } from "./text.js";

const { div, li, mark, ol, p } = tags;
const SELECTING_MS = 150;
// A shorter text cannot overflow its box, so it needs no stop for the keyboard to scroll it.
const SHORT = 300;
// The last listing stays on the screen until the next one has loaded.
let listing, drawn;
// By comment. Several may be open, so that opening one loses no work on another.
const editors = new Map();
guards.add(() => [...editors.values()].every((editor) => editor.mayLeave()));

const rowOf = (comment) =>
  [...(byId("comments")?.children ?? [])].find((row) => row.dataset.key === keyOf(comment));

// New comments wait while a moving list could make someone confirm the wrong one.
const isInUse = () => editors.size > 0 || !byId("adding").hidden ||
  (matchMedia("(hover: hover)").matches &&
    document.querySelector("#comments:hover, .arrivals:hover"));

export async function loadComments(path, { signal, anew }, follows = true) {
  const starts = listing?.path !== path || !listing.loaded;
  if (starts || (anew && !editors.size)) {
    listing?.stop.abort();
    if (starts) editors.clear();
    await (listing = new Listing(path, follows)).extend();
  } else {
    const mine = listing;
    await mine.follow(signal);
    const listed = new Set(mine.comments.filter(({ text }) => text).map(keyOf));
    for (const key of editors.keys()) if (!listed.has(key)) editors.delete(key);
    if (!isInUse()) mine.takeIn();
  }
}

function finish(comment) {
  editors.delete(keyOf(comment));
  drawn.replace(comment);
  redraw();
  rowOf(comment)?.querySelector(".edit")?.focus({ preventScroll: true });
  refresh();
}

function edit(comment) {
  const leave = { name: "Cancel", key: "Esc" };
  const editor = new Editor(comment, leave, (saved) => finish(saved ?? editor.comment));
  editors.set(keyOf(comment), editor);
  redraw();
  editor.focus();
  return editor;
}

const confirm = (comment) =>
  sendLabel(comment, aspectsOf(comment)).then(finish, (error) => edit(comment).failed(error));

function themeLinks({ points = [] }, skipped) {
  const themed = points.filter(({ theme_id }) => theme_id && theme_id !== skipped);
  return [...Map.groupBy(themed, ({ theme_id }) => theme_id).values()].map(([point]) =>
    link(elsewhere({ theme: point.theme_id }), { class: `badge ${toneOfKind(point.kind)}` },
      named(point.theme)));
}

function pointMenu(comment, points) {
  const item = (words, action) => button({ class: "item" }, () => action(comment, points), words);
  return points.length > 0 &&
    menu("points", [icon("more"), unseen("More")], { class: "plain bare" },
      item("Move to another theme…", movePoint), item("Make a theme of this…", addTheme));
}

function item(comment, { theme, highlight }) {
  const { text, aspects, labelled, scored } = comment, key = keyOf(comment);
  if (editors.has(key)) return li({ key }, mount(editors.get(key).node), caption(comment));
  const points = highlight ? (comment.points ?? []).filter((one) => highlight(one, comment)) : [];
  const movable = points.length ? points : comment.points ?? [];
  const topics = aspects.map(({ topic, polarity }) => [" ", mark({ class: polarity }, topic)]);
  const title = "These aspects are right, and none is missing";
  return li({ key, tabindex: -1 },
    text
      ? p({ class: "text", dir: "auto", tabindex: text.length > SHORT && 0 },
        highlighted(comment, points))
      : p({ class: "quiet" }, "No text is kept of this comment.", topics),
    div({ class: "under" },
      div({ class: "facts" }, caption(comment), themeLinks(comment, theme?.id)),
      text && div({ class: "row-actions" },
        labelled && badge("✓ Labelled", "positive"),
        // Aspects cannot be confirmed where points are highlighted in their place.
        !labelled && scored && !points.length &&
          button({ class: "plain", key: "confirm", title }, () => confirm(comment), "Confirm"),
        theme && points.length > 0 && button({ class: "plain", key: "out" },
          () => moveOut(comment, points), "Not this theme"),
        button({ class: "edit plain" }, () => edit(comment), "Edit"),
        pointMenu(comment, movable.filter(({ vague, leaving }) => !vague && !leaving)))));
}

async function readOn() {
  const mine = drawn, first = mine.comments.length;
  await mine.extend();
  if (mine.comments[first]) rowOf(mine.comments[first])?.focus({ preventScroll: true });
}

function end({ busy, next, reached, comments, problem: failure }) {
  if (busy && next) return nothing("Searching…", reached && ` back to ${when(reached)}`);
  if (next) return [problem(failure), button({}, readOn, "Older comments")];
  return !comments.length && nothing("No comments match. Try a longer period, or fewer filters.");
}

function showArrivals() {
  if (![...editors.values()].every((editor) => editor.mayLeave())) return;
  editors.clear();
  drawn.takeIn();
  redraw();
}

// `highlight(point, comment)` chooses the points to show in place of the aspects.
// With a `theme`, they can be moved out of it.
export function commentList(options = {}) {
  drawn = listing?.loaded ? listing : drawn?.loaded && byId("comments") ? drawn : null;
  if (!drawn) return nothing("Loading…");
  return [
    div({ class: "arrivals" },
      drawn.arrivals.length > 0 && button({ class: "chip" }, showArrivals, "Show new comments")),
    ol({ id: "comments", "aria-busy": drawn !== listing },
      drawn.comments.map((comment) => item(comment, options))),
    div({ id: "comments-end", role: "status" }, end(drawn)),
  ];
}

// What the server said beside the comments, such as how far a search looked.
export const listed = () => (listing?.loaded ? listing : {});

// Selecting words in the list offers to mark them, and leaves the selection alone for copying.
function offerMarks() {
  const { anchorNode } = getSelection(), bar = byId("adding");
  const text = (anchorNode?.closest ? anchorNode : anchorNode?.parentElement)?.closest(".text");
  const comment = text && drawn.comments.find((one) => keyOf(one) === text.parentNode.dataset.key);
  const span = comment && selectedIn(text, Array.from(comment.text));
  bar.hidden = !span;
  if (!span) return;
  show(bar, polarityButtons((polarity) => {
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
byId("adding").onmousedown = (event) => event.preventDefault();
