// The URL is the page's whole state.
import { tags } from "./dom.js";

const PERIOD = ["period", "since", "until", "versus", "versus_since", "versus_until"];
// These follow the reader from view to view. Any other parameter belongs to one view.
const FILTERS = ["source", "subject", "tag", "rating", "search", ...PERIOD];

const current = () => new URLSearchParams(location.search);
export const chosen = (name) => current().get(name) ?? "";
export const allChosen = (name) => current().getAll(name);
const filters = () => new URLSearchParams([...current()].filter(([n]) => FILTERS.includes(n)));

// A change is a value or a list of values. An empty one removes the parameter.
function changed(parameters, changes) {
  for (const [name, values] of Object.entries(changes)) {
    parameters.delete(name);
    for (const value of [values].flat()) if (value) parameters.append(name, value);
  }
  return parameters;
}

// This view, with changes.
export const address = (changes) => `?${changed(current(), changes)}`;
// Another view, under the same filters.
export const elsewhere = (changes) => `?${changed(filters(), changes)}`;
// The filters as the API takes them.
export const query = (changes = {}) => changed(filters(), changes);
// The same for a view's further requests. They count a search only if its first request did.
export async function queryAfter(first, changes = {}) {
  const isLeftOut = chosen("search") && (await first).search_left_out;
  return query(isLeftOut ? { ...changes, search: "" } : changes);
}
// The changes that choose a period, and forget what the last one was compared with.
export const during = (since, until = "") =>
  ({ ...Object.fromEntries(PERIOD.map((name) => [name, ""])), since, until });
export const hasPeriod = () => ["period", "since", "until"].some(chosen);
// Under "All time" the server chooses which periods to compare, so links must carry its choice.
export const periodOf = ({ since, until }) =>
  (chosen("period") || !["", "all"].includes(chosen("since")) ? {} : during(since, until));

export const link = (href, attributes, ...children) => tags.a({ href, ...attributes }, children);

// Each is asked before the address changes, and may refuse so that no unsaved work is lost.
export const guards = new Set();
export const mayLeave = () => [...guards].every((guard) => guard());

export function go(url, replace = false) {
  if (mayLeave()) {
    history[replace ? "replaceState" : "pushState"](null, "", url);
    dispatchEvent(new Event("moved"));
  } else {
    dispatchEvent(new Event("stayed"));
  }
}

// Draws the page again from what is loaded.
export const redraw = () => dispatchEvent(new Event("redraw"));
// Loads the page's data again. With `anew`, lists start over too.
export const refresh = (anew = false) =>
  dispatchEvent(new CustomEvent("refresh", { detail: anew }));
