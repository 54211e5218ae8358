// Keeps the page in step with its URL and with the database.
import { showChanges } from "./changes.js";
import { refreshComments } from "./comments.js";
import { showControls } from "./controls.js";
import { element, part, quiet, show } from "./dom.js";
import { LISTED, showOverview } from "./overview.js";
import { ask, chosen, defaults, query } from "./state.js";
import { showTrend } from "./trend.js";
import { feedList, showAlerts } from "./watch.js";
import { facts } from "./words.js";

// The pause is ten times as long as a refresh took, so an open page never loads a database much.
const PAUSE_MS = 2500, WAITING_MS = 400, LONGEST_PAUSE_MS = 30_000;
let status, overview, timer, round;

function welcome() {
  if (status.notice) return quiet("Scoring the first comments…");
  const way = (words, command) => element("li", {}, words, element("code", {}, command));
  return [
    element("h2", {}, "No comments yet"),
    quiet("This page fills by itself as they arrive."),
    element("ul", { class: "ways" },
      way("Import a spreadsheet or an export", "earful import FILE --source NAME"),
      way("Follow some words on Bluesky", "earful watch WORDS"),
      way("See it with an invented sample", "earful demo")),
    (status.feeds.length > 0 || status.rejects > 0) && feedList(status),
  ];
}

function showStatus(found) {
  status = found;
  facts.timeZone = status.time_zone;
  // Settled once, so that the period does not jump while someone reads.
  if (!overview || status.notice) defaults.since = status.usual_days ? `${status.usual_days}d` : "all";
  show("notice", status.notice);
  show("feeds", feedList(status));
  showControls(status);
}

function showProblem(error) {
  const mistake = error?.status === 400;
  show("live", element("span", { class: `state ${error && !mistake ? "negative" : "positive"}`, title: `Times are in ${facts.timeZone}` },
    error && !mistake ? "Offline" : "Live"));
  show("problem", error && element("p", {}, error.message, " ",
    mistake ? element("a", { href: "?" }, "Clear the filters") : "This page keeps trying."));
}

async function load(signal, moved) {
  const get = (path) => ask(path, { signal });
  if (moved && status) showControls(status);
  if (!moved || !overview) showStatus(await get("status"));
  const empty = !status.sources.length;
  part("filters").hidden = empty;
  if (empty) {
    part("board").hidden = true;
    return show("message", welcome());
  }
  const numbers = get(`overview?${query({ limit: chosen("topics") || LISTED })}`).then((found) => {
    show("message");
    part("board").hidden = false;
    showOverview((overview = found));
  });
  // "What changed" counts a search only where the other numbers do.
  const changes = async () => {
    if (chosen("search")) await numbers;
    showChanges(await get(`changes?${query({ topic: "", search: !overview?.search_left_out && chosen("search") })}`));
  };
  await Promise.all([
    numbers,
    changes(),
    get("alerts").then(showAlerts),
    refreshComments(moved),
  ]);
}

async function refresh(moved = false) {
  clearTimeout(timer);
  round?.abort();
  const { signal } = (round = new AbortController()), started = performance.now();
  if (moved) part("board").setAttribute("aria-busy", true);
  let problem;
  try {
    await load(signal, moved);
  } catch (error) {
    problem = error;
  }
  if (signal.aborted) return;
  // Numbers that belong to other filters must not stay up under these.
  if (problem?.status === 400) part("board").hidden = true;
  if (problem && part("board").hidden) show("message");
  if (!problem) part("board").removeAttribute("aria-busy");
  showProblem(problem);
  const waiting = !problem && status.notice && !status.usual_days;
  const pause = Math.min(LONGEST_PAUSE_MS, Math.max(PAUSE_MS, 10 * (performance.now() - started)));
  if (!document.hidden) timer = setTimeout(refresh, waiting ? WAITING_MS : problem ? PAUSE_MS : pause);
}

let shown = location.search;
onpopstate = (event) => {
  // The browser also reports a jump within the page.
  if (!event.isTrusted || location.search !== shown) refresh(true);
  shown = location.search;
};
addEventListener("corrected", () => refresh());
document.onvisibilitychange = () => document.hidden || refresh();
new ResizeObserver(() => overview && part("trend").clientWidth && showTrend(overview)).observe(part("trend"));
refresh();
