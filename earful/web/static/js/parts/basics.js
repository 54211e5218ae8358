// Small pieces that every view is made of.
import { tags } from "../dom.js";
import { icon } from "./icons.js";

const { bdi, code, details, div, h2, header, li, option, p, section, small, span } = tags;
const { strong, summary, tbody, th, thead, tr, ul } = tags;

// Isolated, so that a right-to-left name does not reorder the words around it.
export const named = (name) => bdi(name);
export const quiet = (...words) => p({ class: "quiet" }, words);
export const nothing = (...words) => p({ class: "nothing" }, words);
export const unseen = (...words) => span({ class: "unseen" }, words);
export const state = (tone, words) => span({ class: `state ${tone}` }, words);
export const badge = (words, tone = "neutral") => span({ class: `badge ${tone}` }, words);
export const joined = (parts) => parts.filter(Boolean).map((part, at) => [at > 0 && " · ", part]);

// The server's sentences put settings between backticks. In a name, as in "won`t", one is text.
export const prose = (words) =>
  words.split(/(?<!\w)`([^`]+)`(?!\w)/).map((piece, at) => (at % 2 ? code(piece) : piece));

export const problem = (words) => p({ class: "advice", role: "alert" }, words && prose(words));

export const button = (attributes, onclick, ...children) =>
  tags.button({ type: "button", ...attributes, onclick }, children);

export const notice = (...words) => div({ class: "notice" }, icon("warning"), p(words));

export const panel = (id, title, aside, ...content) =>
  section({ id, class: "panel", tabindex: -1 }, header(h2(title), aside), content);

export const rows = (items, none) => (items.length ? ul({ class: "rows" }, items) : nothing(none));

export const row = (key, title, detail, ...end) =>
  li({ key }, div(strong(title), detail && small(detail)), end);

// A head is its words, or its attributes and its words.
export function table(attributes, heads, body) {
  const cells = heads.filter(Boolean).map((head) => {
    const [own, words] = Array.isArray(head) ? head : [{}, head];
    return th({ scope: "col", ...own }, words);
  });
  return tags.table(attributes, thead(tr(cells)), tbody(body));
}

// `choices` are pairs of a value and its name.
export const select = (attributes, choices, chosen) =>
  tags.select(attributes, choices.map(([value, name]) =>
    option({ key: value, value, selected: value === chosen }, name)));

// Moves an opened menu sideways until all of it is on the screen.
function keepOnScreen({ target }) {
  const box = target.lastElementChild, margin = 8;
  box.style.translate = "";
  const { left, right } = box.getBoundingClientRect();
  const room = document.documentElement.clientWidth - margin;
  if (target.open) box.style.translate = `${Math.max(margin - left, Math.min(0, room - right))}px`;
}

export const menu = (key, label, attributes, ...content) =>
  details({ class: "menu", key, ontoggle: keepOnScreen },
    summary(attributes, label),
    div({ class: "popup" }, content));

// The focus goes back to the button of a menu that it was in.
export function closeMenus(except) {
  for (const open of document.querySelectorAll(".menu[open]")) {
    if (open.contains(except)) continue;
    if (open.contains(document.activeElement)) open.firstChild.focus();
    open.open = false;
  }
}

export const onSubmit = (handle) => (event) => {
  event.preventDefault();
  handle(Object.fromEntries(new FormData(event.target)), event);
};
