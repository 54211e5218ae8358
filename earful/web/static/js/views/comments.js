// All comments: by polarity, by group, or ranked by meaning.
import { keyOf } from "../comments/labels.js";
import { commentList, listed, loadComments } from "../comments/list.js";
import { inQuotes } from "../comments/text.js";
import { tags } from "../dom.js";
import { count } from "../format.js";
import { panel, quiet } from "../parts/basics.js";
import { exportMenu } from "../parts/exports.js";
import { address, chosen, link, query } from "../state.js";

const { nav } = tags;
const complains = ({ kind }) => kind === "complaint";
// Each group's name, and which of a comment's points put it there.
const GROUPS = {
  "": ["All"],
  complaining: ["Complaints", complains],
  "no theme": ["No theme", (p) => complains(p) && !p.theme_id && !p.vague && !p.leaving],
  vague: ["Vague", (point) => complains(point) && point.vague],
  leaving: ["Leaving", (point) => point.leaving],
};
const ABOUT = {
  "no theme": "Complaints that fit no theme. If several say the same, make a theme of one.",
  vague: "Comments that complain without saying what is wrong.",
  leaving: "Comments whose writers say that they will leave, or have left.",
};

// Links between the values of one parameter, each a pair of the value and its name.
export const switcher = (name, label, choices) =>
  nav({ class: "segments", "aria-label": label }, choices.map(([value, words]) =>
    link(address({ [name]: value }), { key: words, "aria-current": value === chosen(name) },
      words)));

const narrowed = () => ({ theme: chosen("theme"), polarity: chosen("polarity") });

function closest() {
  const { best = [], latest_only, looked_at } = listed();
  const starts = new Map(best.map((p) => [keyOf({ source: p.source, id: p.comment_id }), p.start]));
  return panel("comments-panel", ["Closest in meaning to ", inQuotes(chosen("meaning"))],
    link(address({ meaning: "", search: chosen("meaning") }), {}, "Search for these words instead"),
    latest_only && quiet(`Only the latest ${count(looked_at)} comments were searched. ` +
      "Choose a period to search earlier ones."),
    commentList({ highlight: (point, comment) => starts.get(keyOf(comment)) === point.start }));
}

function newest() {
  const groups = Object.entries(GROUPS).map(([value, [words]]) => [value, words]);
  const instead = link(address({ search: "", meaning: chosen("search") }), {}, "search by meaning");
  return panel("comments-panel", "Newest first", switcher("theme", "Kinds of comment", groups),
    chosen("search") && quiet("These hold all the words. You can also ", instead, "."),
    commentList({ highlight: GROUPS[chosen("theme")]?.[1] }));
}

export const comments = {
  tab: "comments",
  filtered: true,
  load: (_, round) => ({
    // The list shows how far a slow search has come, so the view does not wait for it.
    ready: true,
    comments: chosen("meaning")
      ? loadComments(`search?${query({ meaning: chosen("meaning") })}`, round, false)
      : loadComments(`comments?${query(narrowed())}`, round),
  }),
  heading: () => ({
    title: "Comments",
    about: ABOUT[chosen("theme")] ?? "Select words in a comment to correct what the model found.",
    actions: !chosen("meaning") && exportMenu(narrowed()),
  }),
  render: () => (chosen("meaning") ? closest() : newest()),
};
