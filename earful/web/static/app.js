import { commentItem } from "./comments.js";
import { count, element } from "./dom.js";
import { trendChart } from "./trend.js";

const REFRESH_MS = 2000, WAITING_MS = 400;
const part = (id) => document.getElementById(id);
const chosen = (name) => new URLSearchParams(location.search).get(name) ?? "";
let shown = "", timer, latest = 0;

// The URL is the page's whole state.
function choose(name, value) {
  const url = new URL(location);
  if (value) url.searchParams.set(name, value);
  else url.searchParams.delete(name);
  history.pushState(null, "", url);
  refresh();
}

function topicRow({ topic, positive, negative, net }, most) {
  const active = topic === chosen("topic");
  const button = element("button", { "aria-pressed": active, "data-topic": topic }, topic);
  button.onclick = () => choose("topic", active ? "" : topic);
  const width = (number) => (50 * number) / most;
  return element("tr", {},
    element("th", { scope: "row" }, button),
    element("td", { class: "number" }, count(negative)),
    element("td", { class: "bars" }, element("svg", { viewBox: "0 0 100 10", preserveAspectRatio: "none", "aria-hidden": true },
      element("rect", { class: "negative", x: 49.7 - width(negative), width: width(negative), height: 10 }),
      element("rect", { class: "positive", x: 50.3, width: width(positive), height: 10 }),
    )),
    element("td", {}, count(positive)),
    element("td", { class: "number" }, (net > 0 ? "+" : "") + net.toFixed(2)),
  );
}

function render({ notice, time_zone, sources, topics, days, comments }) {
  part("notice").textContent = notice ?? "";
  document.querySelector("main").hidden = !sources.length;
  if (part("source").length !== sources.length + 1) {
    part("source").replaceChildren(new Option("All", ""), ...sources.map((name) => new Option(name, name)));
  }
  part("source").value = chosen("source");
  part("topic").hidden = !chosen("topic");
  part("topic").textContent = `${chosen("topic")} ✕`;

  const focused = document.activeElement.dataset.topic;
  const most = Math.max(1, ...topics.flatMap((topic) => [topic.positive, topic.negative]));
  part("topics").replaceChildren(...topics.map((topic) => topicRow(topic, most)));
  [...part("topics").querySelectorAll("button")].find((button) => button.dataset.topic === focused)?.focus();
  part("trend").replaceChildren(trendChart(days, part("trend").clientWidth));
  part("comments").replaceChildren(...comments.map((comment) => commentItem(comment, time_zone)));
}

async function refresh() {
  clearTimeout(timer);
  const request = ++latest;
  let message = "", pause = REFRESH_MS;
  try {
    const response = await fetch(`api/overview${location.search}`);
    const body = await response.text();
    if (request !== latest) return;
    const answer = JSON.parse(body);
    if (response.ok) {
      const state = body + location.search + innerWidth;
      if (state !== shown) render(answer);
      shown = state;
      if (!answer.sources.length && answer.notice) [message, pause] = ["Scoring the first comments…", WAITING_MS];
      else if (!answer.sources.length) message = "No comments yet. Add some with: earful import FILE --source NAME";
    } else message = answer.detail;
  } catch {
    if (request !== latest) return;
    message = "earful is not answering. Is it still running? This page keeps trying.";
  }
  part("message").textContent = message;
  if (!document.hidden) timer = setTimeout(refresh, pause);
}

part("source").onchange = (event) => choose("source", event.target.value);
part("topic").onclick = () => choose("topic", "");
onpopstate = onresize = document.onvisibilitychange = refresh;
refresh();
