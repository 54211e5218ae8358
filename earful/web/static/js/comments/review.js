// The review queue: one comment at a time, in a dialog.
import { get } from "../api.js";
import { mount, tags } from "../dom.js";
import { count, counted } from "../format.js";
import { badge, button, named, problem, quiet } from "../parts/basics.js";
import { Dialog } from "../parts/dialog.js";
import { chosen, refresh } from "../state.js";
import { Editor } from "./editor.js";
import { keyOf, lookUp } from "./labels.js";
import { caption } from "./text.js";

const { b, div, footer, h3, p } = tags;
const BATCH = 12, LARGEST_BATCH = 200;
const REASONS = {
  unsure: "The model is unsure",
  nothing_found: "The model found nothing",
  random: "Drawn at random",
};
let queue;

// The server offers skipped comments again, so each request asks for that many more.
async function fetchMore(mine) {
  const skipped = mine.offers.filter(({ comment }) => !comment.labelled).length;
  const limit = Math.min(LARGEST_BATCH, BATCH + skipped);
  const found = await get(`review?${new URLSearchParams({ source: mine.source, limit })}`);
  const met = new Set(mine.offers.map(({ comment }) => keyOf(comment)));
  mine.offers.push(...found.offers.filter(({ comment }) => !met.has(keyOf(comment))));
  mine.labels = found.labels;
}

// The offer at `at`, read again. Comments that were erased meanwhile leave the queue.
async function currentOffer(mine, at) {
  if (at === mine.offers.length) await fetchMore(mine);
  const offer = mine.offers[at];
  if (!offer) return null;
  const [now] = (await lookUp([offer.comment])).values();
  if (now?.text) return Object.assign(offer, { comment: now });
  mine.offers.splice(at, 1);
  return currentOffer(mine, at);
}

function turnTo(mine, at) {
  Object.assign(mine, { at, editor: null });
  return mine.dialog.attempt(async () => {
    const offer = await currentOffer(mine, at);
    mine.editor = offer && new Editor(offer.comment, { name: "Skip", key: "S" }, (saved) => {
      if (saved) mine.labels += saved.labelled - offer.comment.labelled;
      offer.comment = saved ?? mine.editor.comment;
      turnTo(mine, saved?.labelled === false ? at : at + 1);
      if (saved) refresh();
    });
  }).then(() => mine.editor?.focus());
}

function body(mine) {
  const { dialog, editor, at } = mine, resting = (...words) => div({ class: "resting" }, words);
  if (editor) {
    const { reason, comment } = mine.offers[at];
    return [p({ class: "offer" }, badge(REASONS[reason]), caption(comment)), mount(editor.node)];
  }
  if (dialog.busy) return resting(quiet("Choosing a comment…"));
  if (dialog.problem) {
    return resting(problem(dialog.problem), button({}, () => turnTo(mine, at), "Try again"));
  }
  return resting(h3("Nothing left to review"),
    quiet("The other comments are labelled, skipped, much like a labelled one, or without text."));
}

function content(mine) {
  const done = mine.offers.filter(({ comment }) => comment.labelled).length;
  const back = () => !mine.dialog.busy && mine.dialog.mayClose() && turnTo(mine, mine.at - 1);
  return [
    quiet("Mark everything that is judged. Topics follow at once, and the next model learns."),
    body(mine),
    footer(
      p({ id: "review-progress", class: "quiet" }, b(count(done)), " labelled now",
        mine.labels != null && ` · ${counted(mine.labels, "label")} in all`),
      mine.at > 0 && button({ class: "plain" }, back, "← Previous")),
  ];
}

export function openReview() {
  const mine = (queue = { source: chosen("source"), offers: [], at: 0 });
  const title = ["Review ", mine.source ? named(mine.source) : "comments"];
  const mayClose = () => mine.editor?.mayLeave() ?? true;
  mine.dialog = new Dialog("review", title, () => content(mine), mayClose);
  turnTo(mine, 0);
  mine.dialog.open();
}

// Takes the comment off the screen if it is erased while the queue is open.
export async function checkReview(signal) {
  const mine = queue, editor = mine?.dialog.node.open && mine.editor;
  if (!editor) return;
  const [now] = (await lookUp([editor.comment], signal)).values();
  if (!now?.text && editor === mine.editor) await turnTo(mine, mine.at);
}
