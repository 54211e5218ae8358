import { element } from "./dom.js";

function highlighted({ text, aspects }) {
  const points = Array.from(text); // offsets count code points, and strings here count UTF-16 units
  const parts = [];
  let at = 0;
  for (const { start, end, polarity, confidence } of aspects) {
    const title = `${polarity}, ${Math.round(100 * confidence)}% sure`;
    parts.push(points.slice(at, start).join(""), element("mark", { class: polarity, title }, points.slice(start, end).join("")));
    at = end;
  }
  return [...parts, points.slice(at).join("")];
}

export function commentItem(comment, timeZone) {
  const when = new Date(comment.created_at).toLocaleString("en", { dateStyle: "medium", timeStyle: "short", timeZone });
  const facts = [comment.source, comment.subject, when, !comment.scored && "not English, not scored"];
  return element("li", {},
    element("p", { dir: "auto" }, ...highlighted(comment)),
    element("small", {}, facts.filter(Boolean).join(" · ")),
  );
}
