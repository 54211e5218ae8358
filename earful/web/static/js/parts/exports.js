// The buttons that give files: the brief, and the exports.
import { apiUrl, download } from "../api.js";
import { tags } from "../dom.js";
import { query } from "../state.js";
import { menu } from "./basics.js";
import { toast } from "./dialog.js";
import { icon } from "./icons.js";

const { a, p, span } = tags;
const CONTENTS = {
  themes: "Themes", points: "Points", topics: "Topics", aspects: "Aspects", comments: "Comments",
};

// A plain link would replace the page with the message if the request is refused.
function saving(path, attributes, words) {
  const onclick = (event) => {
    event.preventDefault();
    download(path).catch((error) => toast(error.message));
  };
  return a({ href: apiUrl(path), onclick, ...attributes }, words);
}

// `narrowed` has the parameters of the open view that apply too, such as its theme.
export function exportMenu(narrowed = {}) {
  const line = ([content, name]) => p({ class: "formats" }, span(name),
    Object.entries({ csv: "CSV", xlsx: "Excel" }).map(([form, words]) => {
      const path = `export/${content}.${form}?${query(narrowed)}`;
      return saving(path, { "aria-label": `${name} as ${words}` }, words);
    }));
  const label = [icon("download"), span("Export")];
  return menu("export", label, {}, Object.entries(CONTENTS).map(line));
}

export const briefMenu = () =>
  menu("brief", [icon("brief"), "Brief"], { class: "primary" },
    p({ class: "hint" }, "One page to send on, under these filters."),
    a({ class: "item", href: apiUrl(`brief.html?${query()}`), target: "_blank" }, "Open to print"),
    saving(`brief.html?${query()}`, { class: "item" }, "Save as HTML"),
    saving(`brief.md?${query()}`, { class: "item" }, "Save as Markdown"));
