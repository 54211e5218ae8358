// Net as a line, above praise and complaints as bars. The period before is drawn too, shaded.
import { element, part, quiet, show } from "./dom.js";
import { address, go } from "./state.js";
import { compact, count, facts, isoDay, net, signed, stepName } from "./words.js";

const LEFT = 40, TOP = 22, LINE = 86, GAP = 24, BARS = 128, BOTTOM = 24, MARK = 96;
const HEIGHT = TOP + LINE + GAP + BARS + BOTTOM, FLOOR = HEIGHT - BOTTOM;
let drawn, pointed = null;

// The two periods may share a step, which is drawn as one.
export function joined({ previous, current }) {
  const before = previous?.comments ? previous.steps : [];
  const [last, first] = [before.at(-1), current.steps[0]];
  if (!last || last.start !== first?.start) return { steps: [...before, ...current.steps], boundary: before.length };
  const shared = { start: first.start, model_changed: first.model_changed };
  for (const name of ["positive", "negative", "neutral", "mentions", "comments"]) shared[name] = last[name] + first[name];
  shared.net = shared.mentions ? (shared.positive - shared.negative) / shared.mentions : null;
  const [start, end] = [first.start, current.steps[1]?.start ?? current.until].map(Date.parse);
  const boundary = before.length - 1 + (Date.parse(current.since) - start) / (end - start);
  return { steps: [...before.slice(0, -1), shared, ...current.steps.slice(1)], boundary };
}

function rule(y, width, label, strong) {
  return [
    element("line", { x1: LEFT, x2: width, y1: y, y2: y, class: strong && "strong" }),
    element("text", { x: LEFT - 8, y: y + 4, "text-anchor": "end" }, label),
  ];
}

function netLine(steps, centre, width, stride) {
  const points = steps.map((step, at) => ({ ...step, x: centre(at) })).filter((step) => step.mentions);
  // The scale fits the line in steps of 0.2, so that a real move shows and a tiny one stays tiny.
  const fifths = points.map((point) => 5 * point.net);
  const low = Math.min(4, Math.floor(Math.min(...fifths))) / 5, high = Math.max(low + 0.2, Math.ceil(Math.max(...fifths)) / 5);
  const y = (value) => TOP + ((high - value) * LINE) / (high - low);
  const marks = Math.min(high, -low) > (high - low) / 6 ? [high, 0, low] : [high, low];
  return [
    marks.map((value) => rule(y(value), width, signed(value, 1), !value)).flat(),
    element("path", { class: "net", d: points.map((point, at) => `${at ? "L" : "M"}${point.x},${y(point.net)}`).join("") }),
    (stride >= 7 || points.length === 1) &&
      points.map((point) => element("circle", { class: point.mentions < facts.few && "hollow", cx: point.x, cy: y(point.net), r: 3 })),
  ];
}

function bars(steps, centre, width, stride) {
  const most = (polarity) => Math.max(1, ...steps.map((step) => step[polarity]));
  const unit = BARS / (most("positive") + most("negative"));
  const zero = FLOOR - most("negative") * unit, bar = Math.max(1, Math.min(30, stride * 0.66));
  const marks = [most("positive"), -most("negative")].filter((value) => Math.abs(value) * unit > 14);
  return [
    [0, ...marks].map((value) => rule(zero - value * unit, width, compact(Math.abs(value)), !value)).flat(),
    steps.flatMap(({ positive, negative }, at) => {
      const shape = { x: centre(at) - bar / 2, width: bar, rx: Math.min(3, bar / 3) };
      return [
        positive > 0 && element("rect", { class: "positive", ...shape, y: zero - 1 - positive * unit, height: positive * unit }),
        negative > 0 && element("rect", { class: "negative", ...shape, y: zero + 1, height: negative * unit }),
      ];
    }),
  ];
}

// A mark is named only where there is room beside the last name.
function modelMarks(steps, stride, width) {
  let free = 0;
  return steps.flatMap((step, at) => {
    if (!step.model_changed) return [];
    const x = Math.round(LEFT + at * stride) + 0.5, left = x > width - MARK ? x - MARK : x, named = left >= free;
    if (named) free = left + MARK;
    return [
      element("line", { class: "strong model", x1: x, x2: x, y1: TOP, y2: FLOOR, "stroke-dasharray": "4 3" }),
      named && element("text", { x: x + (left < x ? -5 : 5), y: TOP + LINE + 16, "text-anchor": left < x ? "end" : "start" }, "Model changed"),
    ];
  });
}

export function showTrend(overview) {
  const { steps, boundary } = joined(overview), width = part("trend").clientWidth;
  const stride = (width - LEFT) / steps.length, centre = (at) => LEFT + (at + 0.5) * stride;
  drawn = steps.some((step) => step.mentions) && { overview, steps, stride, centre };
  if (!drawn) {
    point(null);
    return show("trend", quiet("No opinions here. Try a longer period, or fewer filters."));
  }
  const every = Math.ceil(78 / stride), edge = LEFT + Math.round(boundary * stride);
  show("trend", element("svg", { width, height: HEIGHT, "aria-hidden": true },
    boundary > 0 && [
      element("rect", { class: "before", x: LEFT, y: 0, width: edge - LEFT, height: FLOOR + 2, rx: 6 }),
      element("text", { x: LEFT + 8, y: 15 }, "Period before"),
      element("text", { x: edge + 8, y: 15 }, "This period"),
    ],
    element("rect", { id: "cursor", y: TOP - 4, height: FLOOR - TOP + 6, width: 0, rx: 4 }),
    ...netLine(steps, centre, width, stride),
    ...bars(steps, centre, width, stride),
    modelMarks(steps, stride, width),
    steps.map((step, at) => at % every === 0 && centre(at) < width - 24 &&
      element("text", { x: centre(at), y: HEIGHT - 5, "text-anchor": "middle" }, stepName(step.start, overview.grain))),
  ));
  point(pointed);
}

function point(at) {
  const step = at != null && drawn && drawn.steps[(pointed = Math.max(0, Math.min(at, drawn.steps.length - 1)))];
  part("tip").hidden = !step;
  part("cursor")?.setAttribute("width", step ? drawn.stride : 0);
  if (!step) return (pointed = null);
  const x = drawn.centre(pointed), row = (name, value) => element("div", {}, element("span", {}, name), " ", element("b", {}, value));
  part("cursor").setAttribute("x", x - drawn.stride / 2);
  show("tip",
    element("strong", {}, stepName(step.start, drawn.overview.grain, true)),
    row("Net", net(step)), row("Praise", count(step.positive)), row("Complaints", count(step.negative)), row("Neutral", count(step.neutral)),
    step.model_changed && element("div", {}, "The model changed here"),
  );
  const aside = drawn.stride / 2 + 6, { offsetWidth } = part("tip");
  part("tip").style.left = `${Math.max(0, x > part("trend").clientWidth / 2 ? x - aside - offsetWidth : x + aside)}px`;
}

function open() {
  if (pointed == null) return;
  const { steps, overview } = drawn, since = steps[pointed].start;
  const until = steps[pointed + 1]?.start ?? overview.current.until;
  point(null);
  go(address(overview.grain === "hour" ? { since, until } : { since: isoDay(since), until: isoDay(Date.parse(until) - 1) }));
}

const chart = part("trend");
chart.onpointermove = chart.onpointerdown = (event) =>
  drawn && point(Math.floor((event.clientX - chart.getBoundingClientRect().left - LEFT) / drawn.stride));
// A finger has no hover, so its tap reads a step and does not open it.
chart.onpointerleave = (event) => event.pointerType === "mouse" && point(null);
chart.onpointerup = (event) => event.pointerType === "mouse" && event.button === 0 && open();
chart.onblur = () => point(null);
chart.onkeydown = (event) => {
  const shift = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (shift) point(pointed == null ? Infinity : pointed + shift);
  else if (event.key === "Enter") open();
  else if (event.key === "Escape") point(null);
};
