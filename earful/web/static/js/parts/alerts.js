// Alerts that are going on, as banners.
import { quotedComment } from "../comments/text.js";
import { tags } from "../dom.js";
import { when } from "../format.js";
import { elsewhere, link } from "../state.js";
import { prose } from "./basics.js";
import { icon } from "./icons.js";

const { article, div, h2, p, span } = tags;
const ABOVE_THE_PAGE = 2;

// Without a theme or a topic there is no page for an alert, so its quotes are all there is.
const hasPage = ({ theme_id, topic }) => theme_id || topic;

export function alertCard(alert, inFull) {
  const { id, title, detail, raised_at, ended_at, quotes, kind } = alert;
  const ended = ended_at ? `, over ${when(ended_at)}` : "";
  const target = hasPage(alert) ? alert.link
    : kind === "silent" ? elsewhere({ view: "data" })
    : !inFull && elsewhere({ view: "alerts" });
  return article({ key: id, class: `alert ${ended_at ? "over" : "going"}` },
    span({ class: "sign" }, icon("alerts")),
    div(h2(title), p(prose(detail), ` Raised ${when(raised_at)}${ended}.`),
      inFull && quotes.map((comment) => quotedComment(comment, alert))),
    target && link(target, { class: "button" }, "Look into it"));
}

export const alertBanners = (going) =>
  div({ id: "alerts", role: "region", "aria-label": "Alerts", "aria-live": "polite" },
    going.slice(0, ABOVE_THE_PAGE).map((alert) => alertCard(alert, false)),
    going.length > ABOVE_THE_PAGE &&
      link(elsewhere({ view: "alerts" }), {}, `See all ${going.length} alerts`));
