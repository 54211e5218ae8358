// Keeps the page in step with its URL and with the database.
import { get } from "./api.js";
import { checkReview } from "./comments/review.js";
import { byId, show, tags } from "./dom.js";
import { clock } from "./format.js";
import "./input.js";
import { alertBanners } from "./parts/alerts.js";
import { notice, prose } from "./parts/basics.js";
import { filterBar } from "./parts/filters.js";
import { sidebar } from "./parts/sidebar.js";
import { warnings } from "./parts/warnings.js";
import { address, chosen, hasPeriod, link, mayLeave } from "./state.js";
import { currentView, pageKey } from "./views/index.js";

const { div, h1, p } = tags;
// The pause is ten times as long as a refresh took, so an open page never loads a database much.
const PAUSE_MS = 2500, LONGEST_PAUSE_MS = 30_000, HURRIED_MS = 500;

let status, alerts = [], problem, timer, round;
// What is on the screen: the `view`, its `key`, its `data` and the `search` they were loaded for.
let shown = {};

function problemNotice() {
  const next = problem.status === 400
    ? link("?", {}, "Clear the filters")
    : "This page keeps trying.";
  return notice(prose(problem.message), " ", next);
}

function draw() {
  const view = status && currentView(status);
  const data = view && shown.view === view && shown.key === pageKey() ? shown.data : null;
  const heading = view?.heading(data, status) ?? { title: "earful" };
  const going = alerts.filter((alert) => !alert.ended_at);
  const name = typeof heading.title === "string" && `${heading.title} · `;
  document.title = `${going.length ? `(${going.length}) ` : ""}${name || ""}earful`;
  show(byId("side"), sidebar(view, status, going.length, problem && problem.status !== 400));
  show(byId("main"),
    div({ class: "heading" },
      div(heading.above, h1({ id: "title", tabindex: -1, dir: "auto" }, heading.title),
        heading.about && p({ id: "about" }, heading.about)),
      div({ class: "actions" }, heading.actions)),
    view?.filtered && filterBar(status, data && view.periods?.(data)),
    div({ id: "problem", role: "alert" }, problem && problemNotice()),
    view && div({ id: "warnings" }, warnings(status, view)),
    view?.alerted && alertBanners(going),
    data
      ? div({ id: "view", key: shown.key, "aria-busy": shown.search !== location.search },
        view.render(data, status, alerts))
      : !problem && div({ class: "skeleton", role: "img", "aria-label": "Loading" }));
}

// The usual period is written into the URL, so that a shared link opens on the same one.
function settlePeriod(view) {
  const stillArriving = status.notice && !status.usual_days;
  if (!view.filtered || hasPeriod() || stillArriving) return;
  const since = status.usual_days ? `${status.usual_days}d` : "all";
  history.replaceState(null, "", address({ since }));
  lastSearch = location.search;
}

// A view loads several things at once. It shows when the first is there, and the rest fill in.
async function loadView(signal, anew) {
  const view = currentView(status);
  settlePeriod(view);
  const { search } = location, unmoved = shown.view === view && shown.search === search;
  const data = unmoved ? shown.data : {};
  const parts = view.load((path) => get(path, { signal }), { signal, anew: anew || !unmoved });
  const names = Object.keys(parts);
  const arrived = () => {
    if (signal.aborted || (names.length && !(names[0] in data))) return;
    shown = { view, key: pageKey(), data, search };
    draw();
  };
  if (!names.length) arrived();
  await Promise.all(names.map(async (name) => {
    const value = await parts[name];
    if (!signal.aborted) data[name] = value;
    arrived();
  }));
}

async function load(signal, anew) {
  const loadStatus = async () => {
    status = await get(`status?${new URLSearchParams({ source: chosen("source") })}`, { signal });
    clock.timeZone = status.time_zone;
  };
  const loadAlerts = async () => (alerts = await get("alerts", { signal }));
  // The status decides the view and its period only while there is neither.
  const needsStatus = !status?.sources.length || !hasPeriod();
  if (needsStatus) await loadStatus();
  await Promise.all([
    loadView(signal, anew), needsStatus || loadStatus(), loadAlerts(), checkReview(signal),
  ]);
}

async function refresh(anew = false) {
  clearTimeout(timer);
  round?.abort();
  const { signal } = (round = new AbortController()), started = performance.now();
  const failure = await load(signal, anew).catch((error) => error);
  if (signal.aborted) return;
  problem = failure;
  // Numbers that belong to other filters must not stay up under these.
  if (problem && shown.search !== location.search) shown = {};
  draw();
  const usual = Math.min(LONGEST_PAUSE_MS, Math.max(PAUSE_MS, 10 * (performance.now() - started)));
  const pause = problem ? PAUSE_MS : shown.view?.hurried?.(shown.data, status) ? HURRIED_MS : usual;
  if (!document.hidden) timer = setTimeout(refresh, pause);
}

// Fields go back to what the URL says, so that none shows a filter that is not applied.
function resetFilters() {
  draw();
  for (const form of document.querySelectorAll("#filters form")) form.reset();
}

let lastSearch = location.search, lastPage = pageKey();

function moved() {
  const isOtherPage = lastPage !== pageKey();
  [lastSearch, lastPage, problem] = [location.search, pageKey(), null];
  resetFilters();
  if (isOtherPage) {
    scrollTo(0, 0);
    byId("title").focus({ preventScroll: true });
  }
  refresh();
}

addEventListener("popstate", () => {
  // The browser also reports a jump within the page.
  if (location.search === lastSearch) return;
  if (mayLeave()) moved();
  else history.pushState(null, "", lastSearch || "?");
});
addEventListener("beforeunload", (event) => mayLeave() || event.preventDefault());
addEventListener("moved", moved);
addEventListener("stayed", resetFilters);
addEventListener("redraw", draw);
addEventListener("refresh", (event) => refresh(event.detail));
document.addEventListener("visibilitychange", () => document.hidden || refresh());
draw();
refresh();
