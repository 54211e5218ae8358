// The views, and which one the URL asks for. A view has:
//   load(get, round)   its requests, as promises by name
//   heading(data, status)   its title and buttons. `data` is null until the first answer.
//   render(data, status, alerts)
// It may have `tab`, `filtered`, `alerted`, `periods(data)` and `hurried(data, status)`.
import { chosen } from "../state.js";
import { alerts } from "./alerts.js";
import { comments } from "./comments.js";
import { data, welcome } from "./data.js";
import { models } from "./models.js";
import { overview } from "./overview.js";
import { theme } from "./theme.js";
import { topic, topics } from "./topics.js";
import { upload } from "./upload.js";

const VIEWS = { alerts, comments, data, models, overview, theme, topic, topics, upload };

function viewName() {
  if (Object.hasOwn(VIEWS, chosen("view"))) return chosen("view");
  return ["upload", "theme", "topic"].find(chosen) ?? "overview";
}

// Differs from one page to another, but not between filters on the same page.
export const pageKey = () => `${viewName()} ${chosen(viewName())}`;

export function currentView(status) {
  const view = VIEWS[viewName()];
  return view.filtered && !status.sources.length ? welcome : view;
}
