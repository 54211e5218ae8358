// Models and retraining: which model is live, how it got there, and buttons to change it.
import { post } from "../api.js";
import { tags } from "../dom.js";
import { capital, count, counted, signed, when } from "../format.js";
import { button, named, notice, nothing, panel, prose, quiet } from "../parts/basics.js";
import { row, rows, state, table } from "../parts/basics.js";
import { confirmFirst, toast } from "../parts/dialog.js";
import { card, headlines } from "../parts/figures.js";
import { refresh } from "../state.js";

const { article, dd, div, dl, dt, h3, header, p, small, td, th, tr } = tags;
const VERDICTS = { promoted: "positive", failed: "negative", interrupted: "negative" };
const CHECKS = { "all sources": "All sources", general: "General check" };
const CAUSES = {
  command: "Activated", retraining: "Passed the tests", rollback: "Rolled back",
  setting: "Named in the settings", upgrade: "Came with an upgrade",
};
const TERMS = {
  "Held out": "Labels that training never sees, kept to test the old and the new model on.",
  F1: "From 0 to 100: how well a model's aspects match those labels, in words and polarity.",
  "Chance it is better": "How often the new model won when the test was drawn again at random.",
};

const origin = (model) => (model.base ? `Retrained from ${model.base}` : capital(model.origin));

function nextRun({ next_at, least_new_labels, scheduler_running, problem }, latest) {
  if (latest?.verdict === "running") {
    return ["Training now", `Since ${when(latest.started_at)}. Scoring goes on.`];
  }
  if (problem) return ["Not possible", "A package is missing: see above."];
  if (!scheduler_running) return ["None planned", "No scheduler is running."];
  if (!next_at) return ["None planned", "The schedule is switched off in the settings."];
  return [when(next_at), `If there are ${counted(least_new_labels, "new label")} by then.`];
}

function cards(live, { retraining, runs }) {
  const since = live?.last_activated_at ? `, live since ${when(live.last_activated_at)}` : "";
  const [value, note] = nextRun(retraining, runs[0]);
  return headlines(
    card({
      name: "Live model",
      value: live?.version ?? "Bundled",
      note: live ? origin(live) + since : "No worker has started yet.",
    }),
    card({
      name: "Labels",
      value: count(retraining.labels),
      note: retraining.labels
        ? `${count(retraining.new_labels)} new since the last run.`
        : "Press Review to add some.",
    }),
    card({ name: "Next retraining", value, note }));
}

function scoreRow({ check, source, texts, live, candidate, better, worse }, verdict) {
  const isBetter = verdict === "promoted" && better >= 0.75;
  return tr(
    th({ scope: "row" }, CHECKS[check] ?? named(source)),
    td(count(texts)), td(live.toFixed(1)), td(candidate.toFixed(1)),
    td({ class: `move ${worse >= 0.95 ? "negative" : isBetter ? "positive" : ""}` },
      signed(candidate - live, 1)),
    td(`${Math.floor(100 * better)}%`));
}

function dataLine({ data, base, live, candidate }) {
  const sum = (name) => data.sources.reduce((total, source) => total + source[name], 0);
  return [
    `${counted(sum("training"), "label")} to train on and ${count(sum("held_out"))} held out, `,
    `from ${counted(data.sources.length, "source")}.`,
    candidate && ` Candidate ${candidate}, trained from ${base}, against ${live}.`,
  ];
}

function runEntry(run) {
  const seconds = Math.round((Date.parse(run.finished_at) - Date.parse(run.started_at)) / 1000);
  const took = seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
  // With one source, "all sources" would repeat its row.
  const isSingle = run.scores.filter((score) => score.source != null).length === 1;
  const scores = run.scores.filter((score) => !(isSingle && score.check === "all sources"));
  const heads = ["Tested on", "Texts", "Old F1", "New F1", "Change", "Chance it is better"];
  return article({ class: "run", key: run.number },
    header(
      h3(`Run ${run.number}`),
      small(when(run.started_at), run.scheduled ? ", by schedule" : ", on request",
        seconds >= 1 && `, took ${took}`),
      state(VERDICTS[run.verdict] ?? "neutral", capital(run.verdict))),
    p(prose(run.reason ?? "")),
    scores.length > 0 && table({}, heads, scores.map((score) => scoreRow(score, run.verdict))),
    quiet(dataLine(run)));
}

function switchTo({ version }, route, verb) {
  const words = `New comments will be read by model ${version}. Labels are kept.`;
  confirmFirst(`${verb} ${version}?`, words, "Make it live", async () => {
    toast((await post(`models/${route}`, { version })).message);
    refresh();
  });
}

function modelRow(model) {
  const [route, verb, words] = model.state === "rollback's target"
    ? ["rollback", "Roll back to", "Roll back"]
    : ["activate", "Activate", "Activate"];
  const end = { live: state("positive", "Live"), gone: state("neutral", "No longer kept") };
  return row(model.version, model.version, `${origin(model)}, ${when(model.added_at)}`,
    end[model.state] ?? button({ "aria-label": `${verb} ${model.version}` },
      () => switchTo(model, route, verb), words));
}

function workerRow({ name, model_version, device, problem }, live) {
  const isCurrent = model_version === live?.version;
  const now = problem ? ["negative", "Cannot load"]
    : isCurrent ? ["positive", "Up to date"] : ["neutral", "Switching"];
  return row(name, named(name), `${model_version} on ${device}`, state(...now));
}

function render({ history }) {
  const { retraining, workers, models: all, activations, runs } = history;
  const live = all.find((model) => model.state === "live");
  const problems = new Set([retraining, ...workers].map((one) => one.problem).filter(Boolean));
  const terms = Object.entries(TERMS).map(([term, meaning]) => div(dt(term), dd(meaning)));
  return [
    [...problems].map((words) => notice(prose(words))),
    cards(live, history),
    div({ class: "columns" },
      div({ class: "column" }, panel("runs", "Retraining runs", null, runs.length
        ? [runs.map(runEntry), dl({ class: "terms" }, terms)]
        : nothing("None yet."))),
      div({ class: "column" },
        panel("models", "Models", null, rows(all.map(modelRow), "None yet.")),
        panel("workers", "Workers", null,
          rows(workers.map((worker) => workerRow(worker, live)), "None is running.")),
        panel("activations", "Changes of model", null, rows(activations.map(
          ({ version, cause, at }) => row(at, version, CAUSES[cause], small(when(at)))),
        "None yet.")))),
  ];
}

export const models = {
  tab: "models",
  load: (get) => ({ history: get("models") }),
  heading: () => ({
    title: "Models",
    about: "earful learns from your corrections. A new model goes live only if it tests better.",
  }),
  render,
};
