// Where comments come from: files, feeds and past imports. Also the page before there are any.
import { remove } from "../api.js";
import { tags } from "../dom.js";
import { ago, capital, counted, when } from "../format.js";
import { button, joined, named, panel, prose, quiet, row, rows, state } from "../parts/basics.js";
import { confirmFirst, toast } from "../parts/dialog.js";
import { dropzone } from "../parts/dropzone.js";
import { link, refresh } from "../state.js";

const { code, div, h2, li, p, span, strong, ul } = tags;
const HOUR_MS = 3_600_000;
const FEED_STATES = {
  collecting: ["positive", "Collecting"],
  waiting: ["stars", "Waiting for an answer"],
  failing: ["negative", "Failing"],
  stopped: ["neutral", "Stopped"],
  died: ["negative", "Its collector died"],
};
const UNDER_WAY = { waiting: "Not imported yet", importing: "Importing", failed: "Failed" };

function health(feed, source) {
  if (!feed) {
    const isRecent = Math.abs(Date.now() - Date.parse(source.last_comment)) < HOUR_MS;
    return isRecent ? ["positive", "Recent"] : ["neutral", "Imported or posted"];
  }
  return [...FEED_STATES[feed.state], feed.problem ?? feed.notice];
}

function sourceRow(name, source, feed) {
  const [tone, words, advice] = health(feed, source);
  const facts = joined([
    source ? counted(source.comments, "comment") : "No comments yet",
    source && `latest ${ago(source.last_comment)}`,
    feed?.checked_at && `checked ${ago(feed.checked_at)}`,
    feed?.next_try_at && `next try ${when(feed.next_try_at)}`,
  ]);
  const title = source
    ? link(`?${new URLSearchParams({ source: name })}`, { class: "name" }, named(name))
    : named(name);
  return row(name, title, [facts, advice && span({ class: "advice" }, prose(advice))],
    state(tone, words));
}

function sourcePanel({ sources, feeds }) {
  const names = [...new Set([...feeds, ...sources].map(({ source }) => source))];
  const find = (items, name) => items.find(({ source }) => source === name);
  return names.length > 0 && panel("feeds", "Sources", null,
    rows(names.map((name) => sourceRow(name, find(sources, name), find(feeds, name)))));
}

const rejectPanel = (first = [], all) => first.length > 0 && panel("rejects", "Set aside", null,
  quiet(`${counted(all, "record")} could not be used.`, all > first.length && " The first ones:"),
  rows(first.map(({ id, origin, reason, rejected_at }) =>
    row(id, prose(capital(reason)), joined([named(origin), when(rejected_at)])))));

function removeImport({ id, name, source, added }) {
  const words = [
    `This removes the ${counted(added, "comment")} that `, named(name), " added to ", named(source),
    ". Labels are kept, and you can import the file again.",
  ];
  confirmFirst("Remove this import?", words, "Remove", async () => {
    const { removed } = await remove(`imports/${id}`);
    toast(`Removed ${counted(removed, "comment")}.`);
    refresh();
  });
}

const importPanel = (imports) => imports.length > 0 && panel("imports", "Imported files", null,
  rows(imports.map((one) => row(one.id, named(one.name),
    joined([named(one.source), `${counted(one.added, "comment")} added`, when(one.imported_at)]),
    button({ "aria-label": `Remove ${one.name}` }, () => removeImport(one), "Remove")))));

function unfinished(uploads) {
  const open = uploads.filter((upload) => upload.state in UNDER_WAY);
  return open.length > 0 && rows(open.map(({ id, name, state: now }) =>
    row(id, named(name), UNDER_WAY[now], link(`?upload=${id}`, { class: "button" }, "Open"))));
}

export const data = {
  tab: "data",
  load: (get) => ({ imports: get("imports"), uploads: get("uploads"), rejects: get("rejects") }),
  heading: () => ({ title: "Data", about: "Where the comments come from." }),
  render: ({ imports, uploads = [], rejects }, status) => div({ class: "columns even" },
    div({ class: "column" },
      panel("import", "Import a file", null, dropzone(status), unfinished(uploads)),
      importPanel(imports)),
    div({ class: "column" }, sourcePanel(status), rejectPanel(rejects, status.rejects))),
};

const way = (words, command) => li(strong(words), code(command));

export const welcome = {
  tab: "overview",
  load: (get) => ({ uploads: get("uploads"), rejects: get("rejects") }),
  hurried: (_, status) => status.notice,
  heading: (_, status) => (status.notice ? { title: "Reading the first comments…" } : {
    title: "What should we fix first?",
    about: "Give earful what your customers wrote, and it ranks the problems for you.",
  }),
  render: (found, status) => !status.notice && div({ id: "welcome", class: "column" },
    div({ class: "panel" }, dropzone(status), unfinished(found.uploads),
      p({ class: "quiet" }, "Reviews, survey answers or tickets, one on each row. Dates, " +
        "ratings and other columns are used if they are there. You see them before it imports.")),
    sourcePanel(status),
    rejectPanel(found.rejects, status.rejects),
    h2("Or start from a terminal"),
    ul({ class: "ways" },
      way("Try an invented sample", "earful demo"),
      way("Follow some words on Bluesky", "earful watch WORDS"),
      way("Set up live feeds", "earful init"))),
};
