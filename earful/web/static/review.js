// The review queue: one comment at a time, in a dialog.
import { about, keyOf } from "./comments.js";
import { button, element, named, part, quiet, show } from "./dom.js";
import { Editor } from "./editor.js";
import { ask, chosen } from "./state.js";
import { count, counted } from "./words.js";

const BATCH = 12, LARGEST_BATCH = 200;
const REASONS = { unsure: "The model is unsure", nothing_found: "The model found nothing", random: "Drawn at random" };
let queue;

// Skipped comments are offered again by the server, so each request asks for as many more.
async function fetchMore(mine) {
  const skipped = mine.offers.filter(({ comment }) => !comment.labelled).length;
  const wanted = new URLSearchParams({ source: mine.source, limit: Math.min(LARGEST_BATCH, BATCH + skipped) });
  const { offers, labels } = await ask(`review?${wanted}`), met = new Set(mine.offers.map(({ comment }) => keyOf(comment)));
  mine.offers.push(...offers.filter(({ comment }) => !met.has(keyOf(comment))));
  mine.labels = labels;
}

function showProgress() {
  const done = queue.offers.filter(({ comment }) => comment.labelled).length;
  show("review-progress", element("b", {}, count(done)), " labelled now", queue.labels != null && ` · ${counted(queue.labels, "label")} in all`);
  part("review-back").hidden = !queue.at;
}

function rest(...content) {
  part("review-body").replaceChildren(element("div", { class: "resting", tabindex: -1 }, ...content));
  part("review-body").firstChild.focus();
}

async function turnTo(at) {
  const mine = Object.assign(queue, { at });
  showProgress();
  if (at === mine.offers.length) {
    rest(quiet("Choosing comments…"));
    const error = await (mine.fetching ??= fetchMore(mine).catch((error) => error).finally(() => (mine.fetching = null)));
    if (mine !== queue || mine.at !== at) return;
    if (error) return rest(element("p", { class: "advice" }, error.message), button({}, () => turnTo(at), "Try again"));
    showProgress();
  }
  const offer = mine.offers[at];
  if (!offer) return rest(element("h3", {}, "Nothing left to review"), quiet("The other comments are labelled, skipped, much like a labelled one, or without text to judge."));
  const editor = new Editor(offer.comment, { name: "Skip", key: "S" }, (saved) => {
    if (saved) mine.labels += saved.labelled - offer.comment.labelled;
    offer.comment = saved ?? editor.comment;
    turnTo(saved?.labelled === false ? at : at + 1);
  });
  part("review-body").replaceChildren(
    element("header", {}, element("span", { class: "reason" }, REASONS[offer.reason]), about(offer.comment)), editor.node);
  mine.editor = editor;
  editor.focus();
}

export function openReview() {
  queue = { source: chosen("source"), offers: [] };
  show("review-title", "Review ", queue.source ? named(queue.source) : "comments");
  part("review").showModal();
  turnTo(0);
}

const mayLeave = () => queue.editor?.mayLeave() ?? true;

part("review-back").onclick = () => mayLeave() && turnTo(queue.at - 1);
part("review").onsubmit = mayLeave;
// On the page, since the focus may have left the dialog with a button that was disabled.
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && part("review").open && (event.repeat || !mayLeave())) event.preventDefault();
});
