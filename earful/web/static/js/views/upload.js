// An uploaded file: checking its columns, and then its import.
import { post, remove } from "../api.js";
import { tags } from "../dom.js";
import { count, counted, fileSize, percent } from "../format.js";
import { badge, button, joined, named, notice, nothing, panel } from "../parts/basics.js";
import { problem, prose, quiet, select, table } from "../parts/basics.js";
import { toast } from "../parts/dialog.js";
import { chosen, go, redraw, refresh } from "../state.js";

const { datalist, div, footer, form, input, label, option, progress, span, td, tr } = tags;
const USES = {
  "": "Not used", text: "Text", title: "Title", created_at: "Date", rating: "Rating",
  tag: "Tag to filter by", subject: "Subject (product)", id: "Id", author: "Author",
  url: "Link", language: "Language", revised_at: "Date of edit",
};
const ROLES = Object.keys(USES).filter((use) => !["", "text", "tag"].includes(use));
const NO_COLUMN = "none";
const DATE_ORDER = "These dates could have the day or the month first. Choose under Dates.";

// The user's choices for one upload, and the preview that they give.
let draft = {};

function useOf(column, { text_columns, roles, tag_columns }) {
  if (text_columns.includes(column)) return "text";
  const role = ROLES.find((one) => roles[one] === column);
  return role ?? (tag_columns.includes(column) ? "tag" : "");
}

async function loadPreview(mine) {
  const { options } = mine;
  const preview = await post(`uploads/${mine.id}/preview`, options);
  if (options !== mine.options) return;
  Object.assign(mine, { preview, previewed: options });
  // A preview that got as far as choosing columns is the truth about what would be imported.
  if (preview.text_columns.length || !mine.uses) {
    mine.uses = new Map(preview.columns.map((column) => [column, useOf(column, preview)]));
  }
}

async function setOptions(options) {
  const mine = Object.assign(draft, { options, problem: "" });
  redraw();
  await loadPreview(mine).catch((error) => (mine.problem = error.message));
  redraw();
}

// A change states all columns, so that no other one moves. Only while earful has not got as far
// as choosing any is the rest left to it.
function setUse(column, use) {
  const { uses } = draft, having = (one) => [...uses.keys()].filter((c) => uses.get(c) === one);
  if (ROLES.includes(use)) for (const other of having(use)) uses.set(other, "");
  uses.set(column, use);
  const rest = draft.preview.text_columns.length ? [NO_COLUMN] : [];
  const roles = ROLES.map((role) => [role, having(role)[0] ?? rest[0]]);
  setOptions({
    ...draft.options,
    text_columns: having("text"),
    tag_columns: [...rest, ...having("tag")],
    columns: Object.fromEntries(roles.filter(([, name]) => name)),
  });
}

// Another sheet or encoding has other columns, so earful chooses among them afresh.
function reread(changes) {
  const { sheet, encoding } = draft.options;
  draft.uses = null;
  setOptions({ sheet, encoding, ...changes });
}

function columns({ columns: names, rows }) {
  const useAt = (column) => draft.uses?.get(column) ?? "";
  const head = (column) => [{ key: column, class: useAt(column) || "unused" }, [
    span({ class: "name" }, named(column)),
    select({
      "aria-label": `Use of ${column}`,
      onchange: ({ target }) => setUse(column, target.value),
    }, Object.entries(USES), useAt(column)),
  ]];
  const cell = (row) => (column) =>
    td({ class: useAt(column) || "unused" }, div({ dir: "auto" }, row[column]));
  const place = { class: "sideways", tabindex: 0, role: "group", "aria-label": "The first rows" };
  return names.length > 0 && div(place,
    table({ id: "sample" }, names.map(head), rows.map((row) => tr(names.map(cell(row))))));
}

function settings({ sheets, needs, date_order }) {
  const { options } = draft, set = (changes) => setOptions({ ...options, ...changes });
  const orders = [["", "Choose…"], ["dmy", "Day first: 31/12"], ["mdy", "Month first: 12/31"]];
  return [
    sheets.length > 1 && label({ key: "sheet" }, "Sheet", select(
      { onchange: ({ target }) => reread({ sheet: target.value || null }) },
      [["", "Let earful choose"], ...sheets.map((name) => [name, name])], options.sheet)),
    (needs === "date-order" || date_order || options.date_order) && label({ key: "order" }, "Dates",
      select({ onchange: ({ target }) => set({ date_order: target.value || null }) },
        orders, options.date_order ?? date_order)),
    (needs === "encoding" || options.encoding) && label({ key: "encoding" }, "Encoding", input({
      placeholder: "windows-1252",
      onchange: ({ target }) => reread({ encoding: target.value || null }),
    })),
    (needs === "erase-authors" || options.erase_authors) && label({ class: "check" },
      input({ type: "checkbox", onchange: ({ target }) => set({ erase_authors: target.checked }) }),
      span("Erase everything by the authors that this file marks as deleted")),
  ];
}

async function attempt(request) {
  const mine = Object.assign(draft, { problem: "" });
  await request.catch((error) => (mine.problem = error.message));
  refresh();
}

const abandon = ({ id }) => attempt(remove(`uploads/${id}`).then(() => go("?view=data", true)));

function check(upload, { sources }) {
  const { preview, options, previewed } = draft;
  const busyBar = progress({ "aria-label": "Reading" });
  if (!preview) return panel("check", "Reading the file…", null, busyBar);
  const onsubmit = (event) => {
    event.preventDefault();
    const source = event.target.elements.source.value;
    attempt(post(`uploads/${upload.id}/import`, { source, options }));
  };
  const doubt = preview.needs === "date-order" ? DATE_ORDER : preview.problem;
  const disabled = Boolean(preview.problem) || options !== previewed;
  const rows = preview.row_count == null ? "" : ` ${counted(preview.row_count, "row")}`;
  return panel("check", "Check the columns", preview.format && badge(preview.format),
    quiet("This is how earful would read the file. Change any column that it has wrong."),
    columns(preview),
    div({ role: "status", class: "stack" },
      [upload.problem, doubt].filter(Boolean).map((words) => notice(prose(words))),
      preview.notices.map((words) => quiet(prose(words)))),
    form({ class: "fields across", onsubmit },
      label({ key: "source" }, "Source: use the same name for later exports", input({
        name: "source", required: true, maxlength: 100, list: "known", autocomplete: "off",
        value: upload.source ?? upload.name.replace(/(\.\w{1,6})+$/, "").slice(0, 100),
      })),
      datalist({ id: "known" }, sources.map(({ source }) => option({ value: source }))),
      settings(preview),
      footer(
        button({}, () => abandon(upload), "Cancel"),
        tags.button({ class: "primary", disabled }, `Import${rows}`))),
    problem(draft.problem));
}

function importing(upload) {
  const { done, total, stage } = upload, isReading = stage !== "themes" && total > 0;
  const words = isReading
    ? `${count(done)} of ${counted(total, "row")} (${percent(done, total)})`
    : stage === "themes" ? "Every row is read. Finding the themes…" : "Reading the first rows…";
  return panel("progress", "Reading the comments", null,
    progress({ value: isReading && done / total, "aria-label": "Imported so far" }),
    tags.p({ role: "status" }, words),
    footer(quiet("It goes on if you leave this page."),
      button({}, () => abandon(upload), "Stop")),
    problem(draft.problem));
}

function finish({ source, lines }) {
  go(`?${new URLSearchParams({ source, since: "all" })}`, true);
  toast(lines.join("\n"));
}

async function loadUpload(get) {
  const id = chosen("upload"), found = (await get("uploads")).find((one) => one.id === id);
  if (draft.id !== id) draft = { id, options: {} };
  if (found?.state === "done") finish(found);
  else if (found && found.state !== "importing" && !draft.preview) {
    const mine = draft;
    await (mine.loading ??= loadPreview(mine).finally(() => (mine.loading = null)));
  }
  return found ?? null;
}

export const upload = {
  tab: "data",
  load: (get) => ({ file: loadUpload(get) }),
  hurried: ({ file }) => file?.state === "importing",
  heading: (data) => ({
    title: "Import a file",
    about: data?.file ? joined([named(data.file.name), fileSize(data.file.size)]) : " ",
  }),
  render({ file }, status) {
    if (!file) return nothing("earful no longer has this file. Drop it again under Data.");
    return ["importing", "done"].includes(file.state) ? importing(file) : check(file, status);
  },
};
