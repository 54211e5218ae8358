// Charts over time: plots stacked over the same steps, read by pointer, finger or keys.
// Places across are percentages, so a chart follows its width without being drawn again.
import { tags } from "../dom.js";
import { compact, isoDay, stepName } from "../format.js";
import { address, during, go, redraw } from "../state.js";

const { b, circle, div, line, path, rect, span, strong, svg, text } = tags;
const TOP = 26, GAP = 24, AXIS = 24, MOST_LABELS = 8, MOST_DOTS = 62;
// The chart and the step that the reader is on.
let pointed = {};

const across = (place, steps) => `${(100 * place) / steps.length}%`;

const rule = (y, words, isZero) => [
  line({ class: isZero ? "zero" : "rule", x1: 0, x2: "100%", y1: y, y2: y }),
  text({ x: -8, y: y + 4, "text-anchor": "end" }, words),
];

// The least of 1, 2 or 5 times a power of ten that reaches `value`.
export function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return power * [1, 2, 5, 10].find((times) => times * power >= value);
}

// `value(step)` is null where there is none. A step that `isWeak` gets a hollow dot.
export const linePlot = ({ height, marks, name, value, isWeak }) => ({
  height,
  draw(steps, top) {
    const [low, high] = [Math.min(...marks), Math.max(...marks)];
    const y = (number) => top + ((high - number) * height) / (high - low);
    const points = steps
      .map((step, at) => ({ step, x: at + 0.5, number: value(step) }))
      .filter(({ number }) => number != null);
    const d = `M${points.map(({ x, number }) => `${x},${y(number) - top}`).join("L")}`;
    const viewBox = `0 0 ${steps.length} ${height}`;
    return [
      marks.map((number) => rule(y(number), name(number), !number)),
      points.length > 1 && svg({ y: top, height, viewBox, preserveAspectRatio: "none" },
        path({ class: "course", d })),
      points.length <= MOST_DOTS && points.map(({ step, x, number }) => circle({
        class: isWeak(step) ? "hollow" : "solid", cx: across(x, steps), cy: y(number), r: 3,
      })),
    ];
  },
});

// `bars(step)` gives pairs of a tone and a count, the larger first. A negative one hangs down.
export const barPlot = ({ height, bars }) => ({
  height,
  draw(steps, top) {
    const counts = steps.flatMap(bars).map(([, number]) => number);
    const [high, low] = [Math.max(1, ...counts), Math.min(0, ...counts)];
    const unit = height / (high - low), zero = top + high * unit;
    const width = Math.min(0.7, 0.05 * steps.length);
    return [
      [high, 0, low].filter((number, at) => at === 1 || Math.abs(number) * unit > 14)
        .map((number) => rule(zero - number * unit, compact(Math.abs(number)), !number)),
      steps.map((step, at) => bars(step).map(([tone, number]) => number !== 0 && rect({
        class: `bar ${tone}`, x: across(at + (1 - width) / 2, steps), width: across(width, steps),
        y: zero - Math.max(0, number) * unit, height: Math.abs(number) * unit, rx: 2,
      }))),
    ];
  },
});

// Where `since` falls among the steps, as a number of steps.
function placeOf(since, steps, until) {
  const starts = [...steps.map(({ start }) => start), until].map(Date.parse);
  const at = starts.findLastIndex((start) => start <= Date.parse(since));
  if (at <= 0) return 0;
  return at + ((Date.parse(since) - starts[at]) / (starts[at + 1] - starts[at]) || 0);
}

function backdrop({ steps, since, until }, floor) {
  const edge = placeOf(since, steps, until);
  return [
    edge > 0 && [
      rect({ class: "before", width: across(edge, steps), height: floor + 2, rx: 6 }),
      text({ x: 8, y: 15 }, "Period before"),
    ],
    steps.map((step, at) => step.model_changed && line({
      class: "model", x1: across(at, steps), x2: across(at, steps), y1: TOP, y2: floor,
    })),
  ];
}

function axis({ steps, grain }, y) {
  const every = Math.ceil(steps.length / MOST_LABELS);
  return steps.map((step, at) => at % every === 0 && text({
    class: at % (2 * every) ? "minor" : "major",
    x: across(at + 0.5, steps), y, "text-anchor": "middle",
  }, stepName(step.start, grain)));
}

function tip({ steps, grain, facts }, at) {
  const step = steps[at], isLate = at >= steps.length / 2;
  const style = isLate
    ? { right: across(steps.length - at, steps) }
    : { left: across(at + 1, steps) };
  return div({ class: "tip", style },
    strong(stepName(step.start, grain, true)),
    Object.entries(facts(step)).map(([name, value]) => div(span(name), " ", b(value))),
    step.model_changed && div("The model changed here"));
}

function controls({ id, steps, grain, until }, at) {
  const point = (to) => {
    const next = to == null ? null : Math.max(0, Math.min(to, steps.length - 1));
    if (next === at) return;
    pointed = { id, at: next };
    redraw();
  };
  const follow = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    point(Math.floor(((clientX - left) / width) * steps.length));
  };
  const open = () => {
    if (at == null) return;
    const [start, end] = [steps[at].start, steps[at + 1]?.start ?? until];
    const ends = grain === "hour" ? [start, end] : [isoDay(start), isoDay(Date.parse(end) - 1)];
    pointed = {};
    go(address(during(...ends)));
  };
  return {
    onpointermove: follow,
    onpointerdown: follow,
    // A finger cannot hover, so its tap reads a step and does not open it.
    onpointerleave: ({ pointerType }) => pointerType === "mouse" && point(null),
    onpointerup: ({ pointerType, button }) => pointerType === "mouse" && !button && open(),
    // The blur may come from a redraw, which must finish first.
    onblur: () => queueMicrotask(() => point(null)),
    onkeydown({ key }) {
      const shift = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (shift) point(at == null ? steps.length : at + shift);
      else if (key === "Enter") open();
      else if (key === "Escape") point(null);
    },
  };
}

// `frame` has an `id`, the `steps` with their `grain`, the period's `since` and `until`, and
// `facts(step)` for the tooltip. Steps before `since` are shaded as the period before.
export function chart(frame, ...plots) {
  const { id, steps } = frame;
  const at = pointed.id === id && pointed.at != null && steps[pointed.at] ? pointed.at : null;
  let floor = TOP - GAP;
  const drawn = plots.map((plot) => plot.draw(steps, (floor += GAP + plot.height) - plot.height));
  const label = "Chart. Arrow keys read each step, and Enter opens it.";
  return div(
    { id, class: "chart", tabindex: 0, role: "group", "aria-label": label, ...controls(frame, at) },
    svg({ width: "100%", height: floor + AXIS, "aria-hidden": true },
      backdrop(frame, floor),
      at != null && rect({
        class: "cursor", x: across(at, steps), width: across(1, steps),
        y: TOP - 6, height: floor - TOP + 8, rx: 4,
      }),
      drawn, axis(frame, floor + AXIS - 5)),
    div({ role: "status" }, at != null && tip(frame, at)));
}

// Each entry is a pair of a class and its words.
export const legend = (...entries) =>
  tags.p({ class: "legend" },
    entries.filter(Boolean).map(([kind, words]) => span({ class: kind }, words)));
