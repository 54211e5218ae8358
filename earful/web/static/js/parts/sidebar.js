// The navigation, and the switch between light and dark.
import { openReview } from "../comments/review.js";
import { tags } from "../dom.js";
import { clock } from "../format.js";
import { elsewhere, link } from "../state.js";
import { button, state, unseen } from "./basics.js";
import { icon } from "./icons.js";

const { div, img, nav, p, span } = tags;
const TABS = {
  overview: "Overview", topics: "Topics", comments: "Comments",
  alerts: "Alerts", data: "Data", models: "Models",
};

const { style } = document.documentElement;
style.colorScheme = localStorage.getItem("theme") ?? "";

function switchColours() {
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (style.colorScheme = isDark ? "light" : "dark"));
}

export function sidebar(view, status, alerts, offline) {
  const tab = ([name, words]) =>
    link(elsewhere({ view: name !== "overview" && name }),
      { key: name, "aria-current": view?.tab === name && "page" },
      icon(name), span(words),
      name === "alerts" && alerts > 0 && span({ class: "count" }, alerts, unseen(" going on")));
  return [
    link("?", { class: "brand" }, img({ src: "icon.svg", alt: "" }), "earful"),
    nav({ "aria-label": "Views" }, Object.entries(TABS).map(tab)),
    status?.sources.length > 0 &&
      button({ id: "open-review" }, openReview, icon("review"), "Review"),
    p({ id: "notice" }, status?.notice),
    div({ class: "foot" },
      span({ id: "live", title: `Times are in ${clock.timeZone}` },
        offline ? state("negative", "Offline") : state("positive", "Live")),
      button({ class: "plain", "aria-label": "Switch between light and dark" },
        switchColours, icon("moon"))),
  ];
}
