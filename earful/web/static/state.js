// The URL is the page's whole state.
import { element } from "./dom.js";

const FILTERS = ["source", "subject", "topic", "since", "until", "search"];
export const defaults = { since: "all" };

export const chosen = (name) => new URLSearchParams(location.search).get(name) ?? "";
export const since = () => chosen("since") || (chosen("until") ? "all" : defaults.since);

export function address(changes) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return `?${query}`;
}

export const link = (changes, attributes, ...children) => element("a", { href: address(changes), ...attributes }, ...children);

// A link that chooses `value`, or lets go of it if it is chosen.
export function toggle(name, value, changes = {}) {
  const active = chosen(name) === value;
  const cleared = Object.fromEntries(Object.keys(changes).map((other) => [other, ""]));
  const target = active ? { ...cleared, [name]: "" } : { ...changes, [name]: value };
  return link(target, { class: "name", dir: "auto", title: value, "data-key": value, "aria-current": active }, value);
}

export function go(url, replace = false) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

// The API's query string: the filters, and those of `more` that have a value.
export function query(more = {}) {
  const values = { ...Object.fromEntries(FILTERS.map((name) => [name, chosen(name)])), since: since(), ...more };
  if (values.since === "all") values.since = "";
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value));
}

export async function ask(path, options) {
  let response;
  try {
    // Built on the origin, since a page opened with a password in its URL may not fetch from that.
    response = await fetch(new URL(`api/${path}`, location.origin + location.pathname), options);
    if (response.ok) return await response.json();
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("earful is not answering. Is it still running?");
  }
  const { detail, ...more } = await response.json().catch(() => ({ detail: "earful could not answer. Its log says why." }));
  throw Object.assign(new Error(detail), { ...more, status: response.status });
}

export const post = (path, body) =>
  ask(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
