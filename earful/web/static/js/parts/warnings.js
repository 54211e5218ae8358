// What stops comments or alerts from arriving, said at the top of every view.
import { tags } from "../dom.js";
import { counted, when } from "../format.js";
import { elsewhere, link } from "../state.js";
import { joined, named, notice, prose } from "./basics.js";

const { p } = tags;
const NAMED = 3;

const some = (names) => [
  joined(names.slice(0, NAMED).map(named)),
  names.length > NAMED && ` and ${names.length - NAMED} more`,
];

const isFailing = ({ state }) => state === "failing" || state === "died";

export function warnings({ feeds, alert_health, losses }, view) {
  const failing = feeds.filter(isFailing).map(({ source }) => source);
  const { too_new = [], undelivered } = alert_health ?? {};
  return [
    losses.map(({ summary, noticed_at }) =>
      notice(prose(summary), ` Noticed ${when(noticed_at)}.`)),
    failing.length > 0 && notice("No comments are coming from ", some(failing), ". ",
      link(elsewhere({ view: "data" }), {}, "See why")),
    undelivered > 0 && notice(`${counted(undelivered, "alert message")} could not be delivered. `,
      "Check the address under ", prose("`[alerts]`"), " in the settings."),
    too_new.length > 0 && (view.alerted || view.tab === "alerts") && p({ class: "quiet" },
      "Too new for alerts on bursts, while earful learns what is usual: ", some(too_new), "."),
  ];
}

// What a view's own numbers come with.
export const cautions = ({ recounting, search_left_out }) => [
  recounting && notice("History is being counted again, so these numbers may still move."),
  search_left_out && notice("There are too many comments here to count a search, so the numbers ",
    "are of them all. Choose fewer days, or ",
    link(elsewhere({ view: "comments" }), {}, "read the comments that match"), "."),
];
