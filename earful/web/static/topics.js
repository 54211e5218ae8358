// The dialog that merges, splits, renames and ignores topics.
import { button, element, named, part, show } from "./dom.js";
import { address, ask, chosen, go, post } from "./state.js";
import { count } from "./words.js";

const { topic: topicField, verb, other } = part("edit").elements;
const nothing = (words) => element("li", { class: "quiet" }, words);

async function change(route, body, done) {
  try {
    const rules = await post(`topics/${route}`, body);
    // The page follows the chosen topic to its new name, and lets go of one that is ignored.
    const now = rules.find((rule) => [rule.topic, ...rule.includes].includes(chosen("topic")));
    go(address(now ? { topic: !now.ignored && now.topic } : {}), true);
    show("edited", done);
    part("edit").reset();
    verb.onchange();
    await load();
  } catch (error) {
    show("edited", element("span", { class: "advice" }, error.message));
  }
  if (!part("topics").contains(document.activeElement)) topicField.focus();
}

const action = (words, label, ...what) => button({ "aria-label": label }, () => change(...what), words);

function suggestion({ topic, mentions, into, into_mentions, why }) {
  return element("li", {},
    element("div", {},
      element("strong", {}, named(topic), " → ", named(into)),
      element("small", {}, `${why}; ${count(mentions)} and ${count(into_mentions)} mentions`)),
    action("Merge", `Merge ${topic} into ${into}`, "merge", { topics: [topic], into }, `Merged ${topic} into ${into}.`));
}

function rule({ topic, includes, ignored }) {
  const members = includes.map((name) => action([named(name), " ✕"], `Split ${name} from ${topic}`, "split", { topic: name }, `${name} is counted apart again.`));
  return element("li", {},
    element("div", {}, element("strong", {}, named(topic)), ignored && element("small", {}, "ignored"), element("span", { class: "members" }, members)),
    ignored && action("Count again", `Count ${topic} again`, "ignore", { topics: [topic], ignored: false }, `${topic} is counted again.`));
}

async function load() {
  const rules = await ask("topics");
  show("rules", rules.length ? rules.map(rule) : nothing("Nothing yet."));
  const [suggestions, known] = await Promise.all([ask("topics/suggestions"), ask("report?limit=500")]);
  show("suggestions", suggestions.length ? suggestions.map(suggestion) : nothing("No two topics look alike."));
  show("known", known.map(({ topic }) => element("option", { value: topic })));
}

export function openTopics() {
  topicField.value = chosen("topic");
  show("edited");
  if (!part("suggestions").hasChildNodes()) show("suggestions", nothing("Looking…"));
  part("topics").showModal();
  load().catch((error) => show("edited", element("span", { class: "advice" }, error.message)));
}

verb.onchange = () => (part("other-label").hidden = other.disabled = verb.value === "ignore");
part("edit").onsubmit = (event) => {
  event.preventDefault();
  const [topic, name] = [topicField.value, other.value];
  if (verb.value === "merge") change("merge", { topics: [topic], into: name }, `Merged ${topic} into ${name}.`);
  else if (verb.value === "rename") change("rename", { topic, name }, `${topic} is now called ${name}.`);
  else change("ignore", { topics: [topic] }, `${topic} is ignored.`);
};
