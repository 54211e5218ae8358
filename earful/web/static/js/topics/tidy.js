// The dialog that merges, splits, renames and ignores topics.
import { get, post } from "../api.js";
import { tags } from "../dom.js";
import { count } from "../format.js";
import { button, named, onSubmit, problem, quiet, row, rows, select } from "../parts/basics.js";
import { Dialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { address, chosen, go, refresh } from "../state.js";

const { datalist, div, form, h3, input, label, option, p, span } = tags;
const VERBS = [["merge", "Merge into"], ["rename", "Rename to"], ["ignore", "Ignore"]];

const groupOf = (rules, name) =>
  rules.find(({ topic, includes }) => topic === name || includes.includes(name));

export function tidyTopics() {
  let rules = [], suggestions = null, known = [], lastEdit = null, verb = "merge", said = "";

  async function load() {
    const paths = ["topics", "topics/suggestions", "report?limit=500", "topics/last-edit"];
    [rules, suggestions, known, lastEdit] = await Promise.all(paths.map((path) => get(path)));
  }

  // The page follows its topic to a new name, or back from one that is gone.
  function follow(edit, groupBefore) {
    const open = chosen("topic"), isGone = !known.some(({ topic }) => topic === open);
    const heir = isGone && groupBefore?.includes.includes(edit.topic) ? edit.topic : open;
    const now = groupOf(rules, open)?.topic ?? heir;
    if (now !== open) go(address({ topic: now }), true);
  }

  const change = (route, body) => dialog.attempt(async () => {
    said = "";
    const groupBefore = groupOf(rules, chosen("topic"));
    const edit = await post(`topics/${route}?describe=true`, body);
    await load();
    said = edit.summary;
    follow(edit, groupBefore);
    refresh(true);
    verb = "merge";
    dialog.draw();
    dialog.node.querySelector("form").reset();
  });

  const apply = ({ topic, other }) => change(verb, {
    merge: { topics: [topic], into: other },
    rename: { topic, name: other },
    ignore: { topics: [topic] },
  }[verb]);

  const action = (attributes, words, ...what) =>
    button({ class: "sends", ...attributes }, () => change(...what), words);

  const suggestion = ({ topic, mentions, into, into_mentions, why }) =>
    row(`${topic} ${into}`, [named(topic), " → ", named(into)],
      `${why}; ${count(mentions)} and ${count(into_mentions)} mentions`,
      action({ "aria-label": `Merge ${topic} into ${into}` }, "Merge",
        "merge", { topics: [topic], into }));

  const member = (topic) => (name) =>
    action({ class: "chip sends", key: name, "aria-label": `Split ${name} from ${topic}` },
      [named(name), icon("close")], "split", { topic: name });

  const rule = ({ topic, includes, ignored }) =>
    row(topic, named(topic),
      [ignored && "Ignored", span({ class: "members" }, includes.map(member(topic)))],
      ignored && action({ "aria-label": `Count ${topic} again` }, "Count again",
        "ignore", { topics: [topic], ignored: false }));

  const field = (words, name, value) => label({ key: name }, words,
    input({ name, value, list: "known", required: true, autocomplete: "off", maxlength: 100 }));

  const onchange = ({ target }) => {
    verb = target.value;
    dialog.draw();
  };

  const dialog = new Dialog("topics", "Tidy up topics", (own) => div({ class: "stack" },
    quiet("A change applies to all history at once, for everyone, and can be undone."),
    form({ class: "fields across", onsubmit: onSubmit(apply) },
      field("Topic", "topic", chosen("topic")),
      label("Action", select({ name: "verb", onchange }, VERBS, verb)),
      verb !== "ignore" && field("Other name", "other"),
      tags.button({ class: "primary sends" }, "Apply")),
    datalist({ id: "known" }, known.map(({ topic }) => option({ value: topic }))),
    div({ id: "edited", role: "status" },
      said !== lastEdit && said && p(said),
      lastEdit && rows([row(lastEdit, "Last change", lastEdit, action({}, "Undo", "undo"))])),
    problem(own.problem),
    h3("Suggested merges"),
    div({ id: "suggestions" }, rows((suggestions ?? []).map(suggestion),
      suggestions ? "No two topics look alike." : "Looking…")),
    h3("Merged and ignored"),
    div({ id: "rules" }, rows(rules.map(rule), "Nothing yet."))));
  dialog.open().attempt(load);
}
