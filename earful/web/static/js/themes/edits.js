// Renaming, merging, splitting and hiding themes, moving comments, and undoing any of it.
import { get, post } from "../api.js";
import { inQuotes } from "../comments/text.js";
import { tags } from "../dom.js";
import { when } from "../format.js";
import { button, named, problem, quiet, row, rows, select } from "../parts/basics.js";
import { Dialog, toast } from "../parts/dialog.js";
import { elsewhere, go, refresh } from "../state.js";

const { div, fieldset, h3, input, label, legend, span } = tags;
export const LONGEST_NAME = 100;
export const sideOf = (point) => (point.kind === "praise" ? "praise" : "problem");

// Says what was done and offers to undo it. `next` is the page to go on to, if this one is gone.
export function announce(edits, next) {
  const here = location.search;
  toast(edits[0].summary, async () => {
    for (const { id } of edits.toReversed()) await post("themes/undo", { edit: id });
    toast("Undone.");
    if (next) go(here);
    refresh(true);
  });
  if (next) go(next);
  refresh(true);
}

const edit = async (action, body, next) => announce([await post(`themes/${action}`, body)], next);
const orToast = (promise) => promise.catch((error) => toast(error.message));

export const rename = ({ id, name }) =>
  new Dialog("edit", "Rename the theme", (own) => own.form("Rename",
    (values) => edit("rename", { theme: id, name: values.get("name") }),
    label("Name", input({
      name: "name", value: name, required: true, maxlength: LONGEST_NAME, autofocus: true,
    })))).open();

// A dialog whose content needs the list of all themes.
function withCatalog(title, content) {
  let catalog;
  const dialog = new Dialog("edit", title, (own) =>
    (catalog ? content(own, catalog, reload) : problem(own.problem)));
  const reload = async () => (catalog = await get("themes/catalog"));
  dialog.attempt(reload).then(() => dialog.open());
}

const choices = ({ themes }, side, but) => themes
  .filter((theme) => theme.side === side && theme.id !== but && !theme.hidden)
  .map(({ id, name }) => [id, name])
  .sort((one, other) => one[1].localeCompare(other[1]));

export const merge = (theme) => withCatalog("Merge into another theme", (own, catalog) =>
  own.form("Merge",
    (values) => {
      const into = Number(values.get("into"));
      return edit("merge", { themes: [theme.id], into }, elsewhere({ theme: into }));
    },
    quiet("The comments of ", inQuotes(theme.name), " will count under the theme you choose."),
    label("Merge into", select({ name: "into", required: true, autofocus: true },
      [["", "Choose a theme…"], ...choices(catalog, theme.side, theme.id)]))));

export const split = ({ id, name }) =>
  new Dialog("edit", "Split the theme", (own) => own.form("Split",
    (values) => edit("split", { theme: id, parts: Number(values.get("parts")) }, elsewhere({})),
    quiet("earful sorts the comments of ", inQuotes(name), " by meaning, and names each part."),
    label("Parts", select({ name: "parts", autofocus: true }, [2, 3, 4, 5].map((n) => [n, n])))))
    .open();

export const hide = ({ id }, hidden) =>
  orToast(edit("hide", { theme: id, hidden }, hidden && elsewhere({})));

async function move({ source, id }, points, to) {
  const edits = [];
  for (const { start } of points) edits.push(await post("themes/move", { source, id, start, to }));
  announce(edits);
}

export const moveOut = (comment, points) => orToast(move(comment, points, null));

// Radio buttons for one of a comment's points. `choose` is told the point.
export const pointChoice = (points, current, choose) =>
  fieldset(legend(points.length > 1 ? "Which point?" : "The point"), points.map((point) =>
    label({ class: "check" },
      input({
        type: "radio", name: "point", checked: point === current, onchange: () => choose(point),
      }),
      span(inQuotes(point.quote)))));

export function movePoint(comment, points) {
  let [point] = points;
  withCatalog("Move to another theme", (own, catalog) => own.form("Move",
    (values) => move(comment, [point], Number(values.get("to")) || null),
    pointChoice(points, point, (other) => {
      point = other;
      own.draw();
    }),
    label("Move to", select({ name: "to" },
      [["", "No theme"], ...choices(catalog, sideOf(point), point.theme_id)]))));
}

export const showHistory = () => withCatalog("Changes to themes", (own, catalog, reload) => {
  const action = (words, what, route, body) => button(
    { class: "sends", "aria-label": `${words}: ${what}` },
    () => own.attempt(async () => {
      await post(`themes/${route}`, body);
      refresh(true);
      await reload();
    }), words);
  const hidden = catalog.themes.filter((theme) => theme.hidden);
  return div({ class: "stack" },
    quiet("A change applies to all history, for everyone. It outlasts finding themes again."),
    problem(own.problem),
    rows(catalog.edits.map(({ id, summary, made_at }) =>
      row(id, summary, when(made_at), action("Undo", summary, "undo", { edit: id }))),
    "Nothing yet. Open a theme to rename, merge, split or hide it."),
    hidden.length > 0 && [
      h3("Hidden themes"),
      rows(hidden.map(({ id, name }) => row(id, named(name), null,
        action("Show again", name, "hide", { theme: id, hidden: false })))),
    ]);
});
