// "What changed": each topic's part of the move in net.
import { quote } from "./comments.js";
import { element, named, quiet, show } from "./dom.js";
import { chosen, link } from "./state.js";
import { count, counted, signed, span, tone } from "./words.js";

const opened = new Map();
const thousandths = (number) => Math.round(1000 * number);
const amount = (number) => element("b", { class: "amount" }, signed(number / 1000, 3));

function bar(part, most) {
  const width = Math.max(0.8, (50 * Math.abs(part)) / most);
  return element("svg", { class: "balance", viewBox: "0 0 100 8", preserveAspectRatio: "none", "aria-hidden": true },
    element("rect", { class: "track", width: 100, height: 8 }),
    element("rect", { class: tone(part), x: part < 0 ? 50 - width : 50, width, height: 8 }));
}

function details({ topic, part, from_volume, before, after, quotes }) {
  const volume = thousandths(from_volume);
  const fact = (name, from, to, share) => element("p", {}, element("span", {}, `${name} ${from} → ${to}`), amount(share));
  return element("div", { class: "why" },
    fact("Mentions", count(before.mentions), count(after.mentions), volume),
    fact("Net", signed(before.net), signed(after.net), thousandths(part) - volume),
    quotes.map((comment) => quote(comment, topic)),
    element("p", {}, link({ topic }, { "data-key": `all ${topic}`, "data-then": "comments-panel" }, "Read the comments")));
}

// A row that opens on its details. It stays as the reader left it through live updates.
function row(change, key, open, tags, ...figures) {
  const item = element("details", { class: change.noise && "noise", open: (opened.get(key) ?? open) && "open" },
    element("summary", { "data-key": key },
      element("span", { class: "what" }, element("strong", {}, named(change.topic)), " ", tags.map((tag) => [element("small", {}, tag), " "])),
      figures),
    details(change));
  item.firstChild.onclick = () => opened.set(key, !item.open);
  return item;
}

export function showChanges(found) {
  const { change, topics, other_topics, new_topics } = found;
  show("compared", `${span(found.after)} vs ${span(found.before)}`);
  if (change == null) return show("changes", quiet(`${found.summary} Choose another period.`));
  const most = Math.max(0.001, ...topics.map((topic) => Math.abs(topic.part)));
  // The rest takes up the rounding, so that the column adds up as shown.
  const rest = thousandths(change) - topics.reduce((sum, topic) => sum + thousandths(topic.part), 0);
  const line = (kind, words, number) => element("p", { class: kind }, element("span", {}, words), amount(number));
  show("changes",
    element("p", { class: "summary" }, found.summary.replace(/ -(?=\d\.\d\d)/g, " −").split("`").map((words, at) => (at % 2 ? element("code", {}, words) : words))),
    topics.map((item, at) => row(item, `part ${item.topic}`, chosen("topic") ? item.topic === chosen("topic") : at === 0 && !item.noise,
      item.noise ? [...item.reasons, found.model_changed ? "may be the model" : "noise"] : item.reasons, bar(item.part, most), amount(thousandths(item.part)))),
    other_topics > 0 && line("rest", counted(other_topics, "other topic"), rest),
    line("rest whole", "Move in net", thousandths(change)),
    new_topics.length > 0 && element("h3", {}, "New in this period"),
    new_topics.map((item) => row(item, `new ${item.topic}`, false, item.noise ? ["noise"] : [], element("small", { class: "fresh" }, counted(item.after.mentions, "mention")))),
  );
}
