// Alerts of the last two weeks, and the words and themes that are watched.
import { post, remove } from "../api.js";
import { inQuotes } from "../comments/text.js";
import { tags } from "../dom.js";
import { alertCard } from "../parts/alerts.js";
import { button, notice, nothing, onSubmit, panel, prose, quiet } from "../parts/basics.js";
import { row, rows } from "../parts/basics.js";
import { toast } from "../parts/dialog.js";
import { refresh } from "../state.js";
import { themeLink } from "../themes/ranking.js";

const { div, form, input } = tags;

const change = (request) => request.then(() => refresh(), (error) => toast(error.message));

function watchRow({ id, words, theme_id, theme }) {
  const name = words ? inQuotes(words) : themeLink(theme_id, theme);
  return row(id, name, words ? "Words" : "Theme",
    button({ "aria-label": `Stop watching ${words ?? theme}` },
      () => change(remove(`watches/${id}`)), "Stop"));
}

function addWatch(values, { target }) {
  change(post("watches", values).then(() => target.reset()));
}

const watchPanel = (watches) => panel("watches", "Watch words", null,
  quiet("One live comment with these words raises an alert. To watch a theme, open its page."),
  form({ class: "inline", onsubmit: onSubmit(addWatch) },
    input({
      name: "words", required: true, maxlength: 100, autocomplete: "off",
      placeholder: "lawsuit", "aria-label": "Words to watch",
    }),
    tags.button({ class: "primary" }, "Watch")),
  watches.length > 0 && rows(watches.map(watchRow)));

export const alerts = {
  tab: "alerts",
  load: (get) => ({ watches: get("watches") }),
  heading: () => ({ title: "Alerts", about: "What is going on now, and the last two weeks." }),
  render: ({ watches }, status, all) => [
    !status.alerts_enabled
      ? notice("Alerts are switched off in the settings.")
      : !status.scheduler_running && notice(prose(
        "Nothing is checking for alerts. Start `earful run` or `earful scheduler`.")),
    div({ class: "columns" },
      div({ class: "column" }, all.length
        ? all.map((alert) => alertCard(alert, true))
        : panel("calm", "All quiet", null, nothing(
          "earful raises an alert when live comments show a burst of complaints, a new problem " +
          "or a watched word, or when a source goes silent."))),
      div({ class: "column" }, watchPanel(watches))),
  ],
};
