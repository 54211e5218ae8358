// Alerts, and the health of each feed.
import { quote } from "./comments.js";
import { element, named, part, quiet, show } from "./dom.js";
import { ago, counted, when } from "./words.js";

const IN_FULL = 2, HOUR_MS = 3_600_000;

export function showAlerts(alerts) {
  const going = alerts.filter((alert) => !alert.ended_at), past = alerts.filter((alert) => alert.ended_at);
  show("alerts", going.map((alert, at) => element("article", {},
    element("span", { class: "sign", "aria-hidden": true }, "!"),
    element("div", {},
      element("h2", {}, alert.title),
      element("p", {}, `${alert.detail} Raised ${when(alert.raised_at)}.`)),
    at < IN_FULL && alert.quotes.slice(0, 1).map((comment) => quote(comment, alert.topic)),
    element("a", { class: "button", href: alert.link, "data-key": alert.id }, "Look into it"))));
  part("past-panel").hidden = !past.length;
  show("past", past.map((alert) => element("li", {},
    element("a", { href: alert.link, "data-key": alert.id }, alert.title),
    element("small", {}, `${when(alert.raised_at)}, over ${when(alert.ended_at)}`))));
  document.title = going.length ? `(${going.length}) earful` : "earful";
}

function health(feed, source) {
  if (!feed) return Math.abs(Date.now() - Date.parse(source.last_comment)) < HOUR_MS ? ["positive", "Receiving"] : ["neutral", "Imported or posted"];
  if (feed.problem) return ["negative", "Failing", feed.problem];
  if (!feed.running) return ["negative", "Not collecting", "Start it with `earful run`."];
  return ["positive", "Collecting", feed.notice];
}

export function feedList({ sources, feeds, rejects, alerts_enabled }) {
  const names = new Set([...feeds, ...sources].map((item) => item.source));
  const rows = [...names].map((name) => {
    const [source, feed] = [sources, feeds].map((items) => items.find((item) => item.source === name));
    const [kind, state, advice] = health(feed, source);
    const facts = source ? [counted(source.comments, "comment"), `latest ${ago(source.last_comment)}`] : ["No comments yet"];
    if (feed?.checked_at) facts.push(`checked ${ago(feed.checked_at)}`);
    return element("li", {},
      element("div", {}, element("strong", {}, named(name)), element("small", {}, facts.join(", ")), advice && element("small", { class: "advice" }, advice)),
      element("span", { class: `state ${kind}` }, state));
  });
  return [
    element("ul", { class: "rows" }, rows),
    rejects > 0 && quiet(`${counted(rejects, "record")} could not be used. `, element("code", {}, "earful rejects"), " says why."),
    !alerts_enabled && quiet("Alerts are switched off in the settings."),
  ];
}
