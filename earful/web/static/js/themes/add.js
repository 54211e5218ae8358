// Makes a theme from a description or from a comment, after showing what it would catch.
import { post } from "../api.js";
import { inQuotes } from "../comments/text.js";
import { tags } from "../dom.js";
import { count, counted, percent } from "../format.js";
import { button, joined, named, problem, quiet, select } from "../parts/basics.js";
import { Dialog } from "../parts/dialog.js";
import { elsewhere } from "../state.js";
import { announce, LONGEST_NAME, pointChoice, sideOf } from "./edits.js";

const { b, div, footer, form, input, label, li, p, textarea, ul } = tags;
const EXAMPLES = "The app logs me out all the time\nI have to sign in again every day";

function caught({ comments, share, quotes, taken_from }) {
  if (!comments) return p("It would catch no comment yet. Try the words that customers use.");
  const sources = taken_from.map(([name, taken]) =>
    [named(name ?? "no theme"), ` (${count(taken)})`]);
  return [
    p("It would catch ", b(counted(comments, "comment")), `, ${percent(share)} of all.`),
    sources.length > 0 && quiet("Taken from: ", joined(sources)),
    ul({ class: "samples" }, quotes.map(({ quote }) => li(inQuotes(quote)))),
  ];
}

// With a comment and its points, one of them is the example. Otherwise the user describes it.
export function addTheme(comment, points) {
  let point = points?.[0], preview = null, changes = 0;
  // A preview of other words must not be mistaken for one of these.
  const outdate = () => {
    changes++;
    preview = null;
    dialog.draw();
  };
  const choose = (other) => {
    point = other;
    outdate();
  };
  const examples = (values) => (point
    ? { side: sideOf(point), point: { source: comment.source, id: comment.id, start: point.start } }
    : { side: values.get("side"), examples: (values.get("examples") || values.get("name"))
      .split("\n").filter((line) => line.trim()) });

  async function submit(values) {
    if (!preview) {
      const asked = changes, found = await post("themes/preview", examples(values));
      if (asked === changes) preview = found;
      return;
    }
    const edit = await post("themes/add", { name: values.get("name"), ...examples(values) });
    dialog.node.close();
    announce([edit], elsewhere({ theme: edit.themes[0] }));
  }

  const onsubmit = (event) => {
    event.preventDefault();
    const values = new FormData(event.target);
    dialog.attempt(() => submit(values));
  };
  const renamed = ({ target }) => point || target.form.elements.examples.value || outdate();
  const content = ({ busy, problem: failure, node }) => form({ class: "fields", onsubmit },
    label("Name", input({
      name: "name", required: true, maxlength: LONGEST_NAME, autofocus: true, autocomplete: "off",
      placeholder: "Keeps logging out", oninput: renamed,
    })),
    point ? pointChoice(points, point, choose) : [
      label("How customers might say it, one way on each line", textarea({
        name: "examples", rows: 3, maxlength: 5000, placeholder: EXAMPLES, oninput: outdate,
      })),
      label("Kind", select({ name: "side", onchange: outdate },
        [["problem", "A problem or a request"], ["praise", "Praise"]])),
    ],
    div({ id: "caught", role: "status" }, preview && caught(preview)),
    problem(failure),
    footer(
      button({}, () => node.close(), "Cancel"),
      tags.button({ class: "primary sends" },
        busy ? "Working…" : preview ? "Save the theme" : "See what it catches")));
  const dialog = new Dialog("edit", "New theme", content);
  dialog.open();
}
