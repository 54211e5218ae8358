// The filters, the menus and the theme.
import { element, named, part, show } from "./dom.js";
import { openReview } from "./review.js";
import { address, chosen, go, link, query, since } from "./state.js";
import "./theme.js";
import { openTopics } from "./topics.js";

const PERIODS = { "24h": "24 h", "7d": "7 days", "30d": "30 days", "90d": "90 days", "365d": "Year", all: "All" };
const TYPING_MS = 300;

function choices(name, values) {
  const all = [...new Set([...values, chosen(name)])].filter(Boolean);
  show(name, element("option", { value: "" }, "All"), all.map((value) => element("option", { value }, value)));
  // The property is set only when it differs, which leaves an open list alone.
  if (part(name).value !== chosen(name)) part(name).value = chosen(name);
  return all.length;
}

export function showControls({ sources, subjects }) {
  choices("source", sources.map((item) => item.source));
  part("subject-label").hidden = !choices("subject", subjects);
  show("periods", Object.entries(PERIODS).map(([value, name]) =>
    link({ since: value, until: "" }, { "aria-current": since() === value && !chosen("until"), "data-key": value }, name)));
  if (document.activeElement !== part("search")) part("search").value = chosen("search");
  show("chosen-topic",
    chosen("topic") && link({ topic: "", polarity: "" },
      { class: "chip", "aria-label": `Stop showing only ${chosen("topic")}` }, "Topic: ", named(chosen("topic")), " ✕"),
    (chosen("topic") || chosen("search")) && element("a", { href: "#comments-panel" }, "Read the comments ↓"));
  show("exports", Object.entries({ topics: "Topics", aspects: "Aspects", comments: "Comments" }).map(([content, name]) => {
    const filters = query({ polarity: chosen("polarity") });
    return element("p", {}, element("span", {}, name), Object.entries({ csv: "CSV", xlsx: "Excel" }).map(([form, label]) =>
      element("a", { href: `api/export/${content}.${form}?${filters}`, "aria-label": `${name} as ${label}` }, label)));
  }));
}

for (const name of ["source", "subject"]) part(name).onchange = (event) => go(address({ [name]: event.target.value }));

part("range").onsubmit = (event) => {
  event.preventDefault();
  part("custom").open = false;
  go(address(Object.fromEntries(new FormData(event.target))));
};

let typing;
const search = () => {
  clearTimeout(typing);
  const words = part("search").value.trim();
  if (words !== chosen("search")) go(address({ search: words }), Boolean(chosen("search")));
};
part("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(search, TYPING_MS);
};
part("find").onsubmit = (event) => (event.preventDefault(), search());
part("open-topics").onclick = openTopics;
part("open-review").onclick = openReview;

const closeMenus = (but) => document.querySelectorAll(".menu[open]").forEach((menu) => menu.contains(but) || (menu.open = false));

addEventListener("click", (event) => {
  closeMenus(event.target);
  const target = event.target.closest("a[href^='?']");
  if (!target || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  go(target.href);
  if (target.dataset.then) part(target.dataset.then).scrollIntoView();
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus(null);
  if (event.key === "/" && !event.target.matches("input, select")) (event.preventDefault(), part("search").focus());
});
