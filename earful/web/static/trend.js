import { count, element } from "./dom.js";

const DAY = 86_400_000;
const HEIGHT = 220, LEFT = 44, TOP = 8, BOTTOM = 26;

export function trendChart(days, width) {
  if (!days.length) return element("p", { class: "quiet" }, "No opinions here yet.");
  const first = Date.parse(days[0].day);
  const span = (Date.parse(days.at(-1).day) - first) / DAY + 1;
  const step = (width - LEFT) / span;
  const most = (polarity) => Math.max(1, ...days.map((day) => day[polarity]));
  const unit = (HEIGHT - TOP - BOTTOM) / (most("positive") + most("negative"));
  const zero = TOP + most("positive") * unit;
  const bar = Math.max(1, Math.min(36, step * 0.72));
  const centre = (index) => LEFT + (index + 0.5) * step;
  const dates = new Intl.DateTimeFormat("en", {
    month: "short", day: "numeric", year: span > 200 ? "numeric" : undefined, timeZone: "UTC",
  });

  const chart = element("svg", { width, height: HEIGHT, role: "img", "aria-label": "Praise and complaints per day" });
  for (const value of [most("positive"), 0, -most("negative")]) {
    const y = zero - value * unit;
    if (value && Math.abs(y - zero) < 14) continue;
    chart.append(
      element("line", { x1: LEFT, x2: width, y1: y, y2: y }),
      element("text", { x: LEFT - 8, y: y + 4, "text-anchor": "end" }, count(Math.abs(value))),
    );
  }
  for (const { day, positive, negative } of days) {
    const x = centre((Date.parse(day) - first) / DAY) - bar / 2;
    chart.append(element("g", {},
      element("title", {}, `${day}: ${count(positive)} praise, ${count(negative)} complaints`),
      element("rect", { class: "positive", x, width: bar, rx: 2, y: zero - positive * unit, height: positive * unit }),
      element("rect", { class: "negative", x, width: bar, rx: 2, y: zero + 1, height: negative * unit }),
    ));
  }
  for (let index = 0; index < span; index += Math.ceil(100 / step)) {
    if (centre(index) > width - 30) break;
    chart.append(element("text", { x: centre(index), y: HEIGHT - 4, "text-anchor": "middle" }, dates.format(first + index * DAY)));
  }
  return chart;
}
