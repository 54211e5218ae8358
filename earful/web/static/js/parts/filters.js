// The bar of filters above every view that counts comments.
import { get } from "../api.js";
import { tags } from "../dom.js";
import { address, allChosen, chosen, elsewhere, go, link, query, redraw } from "../state.js";
import { button, menu, named, nothing, onSubmit, select } from "./basics.js";
import { icon } from "./icons.js";
import { periodMenu } from "./period.js";

const { div, fieldset, form, input, label, legend, span } = tags;
const SEARCHES = [["words", "by words"], ["meaning", "by meaning"]];
// What the menu of ratings and tags offers. It is asked for when the menu opens.
let segments = null;
// On a phone, the filters that are not in use are folded away.
let isUnfolded = false;

// A backslash escapes "=" in a key, so that the first bare one ends the key.
export const tagValue = (key, value) => `${key.replace(/[\\=]/g, "\\$&")}=${value}`;
const tagWords = (tag) =>
  tag.replace(/^((?:\\.|[^\\=])*)=/s, (_, key) => `${key.replace(/\\([\\=])/g, "$1")}: `);

// A list, not a select, so that long names which differ only at the end can be told apart.
function placeMenu(name, plural, values) {
  const all = [...new Set([...values, chosen(name)])].filter(Boolean);
  const choice = (value, words) => {
    const changes = name === "source" ? { source: value, subject: "" } : { subject: value };
    const attributes = { class: "item", key: value, "aria-current": value === chosen(name) };
    return link(address(changes), attributes, named(words));
  };
  const attributes = { id: name, class: chosen(name) && "set", title: chosen(name) || null };
  return (all.length > 1 || chosen(name)) &&
    menu(name, span(named(chosen(name) || `All ${plural}`)), attributes,
      choice("", `All ${plural}`), all.map((value) => choice(value, value)));
}

function checkbox(name, value, words) {
  const others = allChosen(name).filter((one) => one !== value);
  const onchange = ({ target }) =>
    go(address({ [name]: target.checked ? [...others, value] : others }));
  return label({ class: "check", key: value },
    input({ type: "checkbox", checked: allChosen(name).includes(value), onchange }),
    span(named(words)));
}

async function loadSegments() {
  segments = await get(`segments?${query({ tag: "", rating: "" })}`).catch((error) => error);
  redraw();
}

function segmentChoices() {
  if (!segments) return nothing("Looking…");
  if (segments instanceof Error) return nothing(segments.message);
  const groups = [
    segments.ratings.length > 0 && fieldset(legend("Rating"), segments.ratings.toReversed().map(
      (stars) => checkbox("rating", String(stars), `${stars} ★`))),
    ...segments.tags.map(({ key, values }) => fieldset({ key }, legend(named(key)), values.map(
      ([value]) => checkbox("tag", tagValue(key, value), value)))),
  ].filter(Boolean);
  return groups.length ? form(groups) : nothing("These comments have no ratings and no tags.");
}

function chips() {
  const chip = (name, value, words) =>
    link(address({ [name]: allChosen(name).filter((one) => one !== value) }),
      { class: "chip", key: `${name} ${value}`, "aria-label": `Remove the filter ${words}` },
      named(words), icon("close"));
  return [
    allChosen("rating").map((stars) => chip("rating", stars, `${stars} ★`)),
    allChosen("tag").map((tag) => chip("tag", tag, tagWords(tag))),
    allChosen("search").map((words) => chip("search", words, `“${words}”`)),
  ];
}

// Words narrow the view that is open. A meaning ranks comments, so it opens them.
function search({ words, by }) {
  const typed = words.trim();
  if (by === "meaning") go(elsewhere({ view: "comments", meaning: typed, search: "" }));
  else go(address({ search: typed, meaning: "" }));
}

function searchForm() {
  const submit = ({ target }) => target.form.requestSubmit();
  const state = chosen("meaning") && "set";
  return form({ id: "find", class: state, role: "search", onsubmit: onSubmit(search) },
    icon("search"),
    input({
      id: "search", name: "words", type: "search", maxlength: 200, enterkeyhint: "search",
      placeholder: "Search comments", "aria-label": "Search comments",
      value: chosen("meaning") || chosen("search"),
    }),
    select({
      name: "by", "aria-label": "Search by",
      onchange: (event) => event.target.form.elements.words.value && submit(event),
    }, SEARCHES, chosen("meaning") ? "meaning" : "words"));
}

function fold() {
  isUnfolded = !isUnfolded;
  redraw();
}

export const filterBar = (status, periods) =>
  div({ id: "filters", role: "group", "aria-label": "Filters", tabindex: -1 },
    periodMenu(status, periods),
    button({ id: "fold", "aria-expanded": String(isUnfolded) }, fold,
      icon("filter"), "Filters"),
    placeMenu("source", "sources", status.sources.map(({ source }) => source)),
    placeMenu("subject", "subjects", status.subjects),
    menu("segments", [icon("filter"), "Rating and tags"], { id: "segments", onclick: loadSegments },
      segmentChoices()),
    chips(),
    searchForm());
