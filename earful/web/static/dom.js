const SVG = new Set(["svg", "g", "rect", "line", "text", "path", "circle"]);

export const part = (id) => document.getElementById(id);
const present = (child) => child !== false && child !== "" && child != null;

// Children are appended as nodes or as text, so nothing a commenter wrote is ever parsed as HTML.
export function element(tag, attributes = {}, ...children) {
  const node = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(2).filter(present));
  return node;
}

// Isolated, so that a right-to-left name does not reorder the words around it.
export const named = (name) => element("bdi", {}, name);
export const quiet = (...words) => element("p", { class: "quiet" }, ...words);
export const unseen = (...words) => element("span", { class: "unseen" }, ...words);

export const button = (attributes, onclick, ...children) =>
  Object.assign(element("button", { type: "button", ...attributes }, ...children), { onclick });

export function table(heads, rows, attributes = {}) {
  const head = element("tr", {}, heads.map((words) => element("th", { scope: "col" }, words)));
  return element("table", attributes, element("thead", {}, head), element("tbody", {}, rows));
}

// Leaves alone what has not changed, and keeps the focus, so live updates disturb no reader.
export function show(id, ...children) {
  const old = part(id), fresh = [...element("div", {}, ...children).childNodes];
  if (old.childNodes.length === fresh.length && fresh.every((node, at) => node.isEqualNode(old.childNodes[at]))) return;
  const key = old.contains(document.activeElement) && document.activeElement.dataset.key;
  old.replaceChildren(...fresh);
  if (key) [...old.querySelectorAll("[data-key]")].find((node) => node.dataset.key === key)?.focus({ preventScroll: true });
}
