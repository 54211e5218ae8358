// Builds elements, and brings the page into line with freshly built ones.
const SVG = new Set(["svg", "g", "rect", "line", "text", "path", "circle"]);
const handlers = new WeakMap(), mounted = new WeakMap();

export const byId = (id) => document.getElementById(id);
const present = (child) => child !== false && child !== "" && child != null;

// Children are appended as nodes or as text, so nothing a commenter wrote is parsed as HTML.
function element(tag, ...children) {
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const node = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const own = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = own[name] = value || null;
    // The content security policy forbids the style attribute, but not this.
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) {
      node.setAttribute(name === "key" ? "data-key" : name, value);
    }
  }
  handlers.set(node, own);
  for (const child of children.flat(Infinity)) if (present(child)) node.append(child);
  return node;
}

// `const { p, b } = tags` gives functions that take optional attributes, and then children.
export const tags = new Proxy({}, { get: (_, tag) => element.bind(null, tag) });

// A place for a node that looks after its own content, such as an open editor.
export function mount(node) {
  const place = element("div", { class: "mount" });
  mounted.set(place, node);
  return place;
}

function identity(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  return `${node.nodeName} ${node.dataset.key ?? (node.id || node.classList[0])}`;
}

function updateAttributes(old, fresh) {
  // Whether a menu is open is the reader's to decide.
  const ours = (name) => name !== "open" && name !== "style";
  // Once a user has touched a control, its attribute no longer sets its state.
  for (const name of ["selected", "checked"]) {
    if (old.hasAttribute(name) !== fresh.hasAttribute(name)) old[name] = fresh.hasAttribute(name);
  }
  for (const name of old.getAttributeNames().filter(ours)) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const name of fresh.getAttributeNames().filter(ours)) {
    const value = fresh.getAttribute(name);
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (fresh.style.cssText) old.style.cssText = fresh.style.cssText;
  for (const name of Object.keys(handlers.get(old) ?? {})) old[name] = null;
  handlers.set(old, handlers.get(fresh));
  Object.assign(old, handlers.get(fresh));
}

function update(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else if (mounted.has(fresh)) {
    mounted.set(old, mounted.get(fresh));
  } else {
    updateAttributes(old, fresh);
    updateChildren(old, fresh);
  }
  return old;
}

function updateChildren(old, fresh) {
  const spare = Map.groupBy([...old.childNodes].reverse(), identity);
  const wanted = [...fresh.childNodes].map((node) => {
    const match = spare.get(identity(node))?.pop();
    return match ? update(match, node) : node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = old.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else old.insertBefore(node, next);
  }
}

// Changes only what differs, so that a live update keeps the focus, the selection and typed text.
// Nodes are matched by `key`, or else by id or first class.
export function show(parent, ...children) {
  const focused = document.activeElement, around = [];
  for (let node = focused; parent.contains(node); node = node.parentElement) around.push(node);
  updateChildren(parent, element("div", {}, children));
  for (const place of parent.querySelectorAll(".mount")) {
    if (place.firstChild !== mounted.get(place)) place.replaceChildren(mounted.get(place));
  }
  // Where the focused control is gone, the nearest part of the page around it takes the focus.
  if (around.length && document.activeElement !== focused) {
    around
      .find((node) => node.isConnected && (node === focused || node.hasAttribute("tabindex")))
      ?.focus({ preventScroll: true });
  }
}
