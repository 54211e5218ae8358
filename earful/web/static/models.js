// The history of models and of retraining.
import { element, named, part, quiet, show, table } from "./dom.js";
import { ask } from "./state.js";
import "./theme.js";
import { count, counted, facts, signed, when } from "./words.js";

const REFRESH_MS = 5000;
const VERDICTS = { promoted: "positive", failed: "negative", interrupted: "negative" };
const CHECKS = { "all sources": "All sources", general: "General check" };
const CAUSES = {
  command: "Activated", retraining: "Passed the gate", rollback: "Rollback",
  setting: "Named in the settings", upgrade: "Came with an upgrade",
};

const capital = (words) => words[0].toUpperCase() + words.slice(1);
// The server's sentences put commands between backticks.
const prose = (words) => words.split("`").map((piece, at) => (at % 2 ? element("code", {}, piece) : piece));
const state = (kind, words) => element("span", { class: `state ${kind}` }, words);
const rows = (items, none) => (items.length ? element("ul", { class: "rows" }, items) : quiet(prose(none)));

function row(title, detail, end, advice) {
  return element("li", {},
    element("div", {}, element("strong", {}, named(title)), element("small", {}, detail), advice && element("small", { class: "advice" }, prose(advice))),
    end);
}

function headline(name, value, note) {
  return element("div", {}, element("dt", {}, name), element("dd", {}, element("b", {}, value), element("small", {}, prose(note))));
}

function nextRun({ next_at, least_new_labels, scheduler_running, problem }, latest) {
  if (latest?.verdict === "running") return ["Training now", `Since ${when(latest.started_at)}. Scoring goes on.`];
  if (problem) return ["Not possible", "A package is missing: see above."];
  if (!scheduler_running) return ["No scheduler", "Start `earful run` or `earful scheduler`."];
  if (!next_at) return ["By hand", "The schedule is off. Use `earful retrain`."];
  return [when(next_at), `If there are ${counted(least_new_labels, "new label")} by then.`];
}

function scoreRow(score, verdict) {
  const kind = score.worse >= 0.95 ? "negative" : verdict === "promoted" && score.better >= 0.75 && "positive";
  return element("tr", {},
    element("th", { scope: "row" }, CHECKS[score.check] ?? named(score.source)),
    [count(score.texts), score.live.toFixed(1), score.candidate.toFixed(1)].map((figure) => element("td", {}, figure)),
    element("td", { class: kind }, signed(score.candidate - score.live, 1)),
    element("td", {}, `${Math.floor(100 * score.better)}%`));
}

function dataLine({ data, base, live, candidate }) {
  const sum = (name) => data.sources.reduce((total, source) => total + source[name], 0);
  const labels = `${counted(sum("training"), "label")} to train on and ${count(sum("held_out"))} held out, from ${counted(data.sources.length, "source")}.`;
  return candidate ? `${labels} Candidate ${candidate}, trained from ${base}, against ${live}.` : labels;
}

function runEntry(run) {
  const seconds = run.finished_at && (Date.parse(run.finished_at) - Date.parse(run.started_at)) / 1000;
  const took = seconds >= 1 ? `, took ${seconds < 120 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`}` : "";
  // With one source, the whole is that source.
  const single = run.scores.filter((score) => score.source != null).length === 1;
  const scores = run.scores.filter((score) => !(single && score.check === "all sources"));
  return element("article", { class: "run" },
    element("header", {},
      element("h3", {}, `Run ${run.number}`),
      element("small", {}, `${when(run.started_at)}, ${run.scheduled ? "by schedule" : "by command"}${took}`),
      state(VERDICTS[run.verdict] ?? "neutral", capital(run.verdict))),
    element("p", {}, run.reason),
    scores.length > 0 && table(["Tested on", "Texts", "Old F1", "New F1", "Change", "Wins"], scores.map((score) => scoreRow(score, run.verdict))),
    quiet(dataLine(run)));
}

function origin(model) {
  return model.base ? `Retrained from ${model.base}` : capital(model.origin);
}

function render({ time_zone, retraining, workers, models, activations, runs }) {
  facts.timeZone = time_zone;
  const live = models.find((model) => model.state === "live");
  const problems = new Set([retraining.problem, ...workers.map((worker) => worker.problem)].filter(Boolean));
  show("caution", [...problems].map((problem) => element("p", {}, prose(problem))));
  show("headlines",
    live
      ? headline("Live model", live.version, origin(live) + (live.last_activated_at ? `, live since ${when(live.last_activated_at)}.` : "."))
      : headline("Live model", "Bundled", "No worker has started yet."),
    headline("Labels", count(retraining.labels), retraining.labels ? `${count(retraining.new_labels)} new since the last verdict.` : "Correct comments on the dashboard to add some."),
    headline("Next retraining", ...nextRun(retraining, runs[0])));
  show("runs", runs.length ? runs.map(runEntry) : quiet(prose(retraining.problem ? "None yet." : "None yet. `earful retrain` starts one now.")));
  show("models",
    rows(models.map((model) => row(model.version, `${origin(model)}, ${when(model.added_at)}`, state(model === live ? "positive" : "neutral", capital(model.state)))), "None yet."),
    models.length > 1 && quiet(prose("Change with `earful models activate` or `rollback`.")));
  show("workers", rows(workers.map((worker) => {
    const current = worker.model_version === live?.version;
    const now = worker.problem ? state("negative", "Cannot load") : current ? state("positive", "Up to date") : state("neutral", "Switching");
    return row(worker.name, `${worker.model_version} on ${worker.device}`, now);
  }), "None is running."));
  show("activations", rows(activations.map((change) => row(change.version, CAUSES[change.cause], element("small", {}, when(change.at)))), "None yet."));
  part("board").hidden = false;
}

async function refresh() {
  try {
    render(await ask("models"));
    show("problem");
  } catch (error) {
    show("problem", error.message);
  }
  setTimeout(refresh, REFRESH_MS);
}

refresh();
