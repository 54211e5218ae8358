// Line icons on a grid of 20 by 20.
import { tags } from "../dom.js";

const { svg, path } = tags;
const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const SHAPES = {
  overview: "M3 5h14M3 10h10M3 15h6",
  topics: "M8 3 6.5 17M13.5 3 12 17M3.5 7.5H17M3 12.5h13.5",
  comments: "M5 4h10a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2H9l-4 3v-3a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2z",
  alerts: "M4 14h12l-1.5-2.5V8a4.5 4.5 0 0 0-9 0v3.5zM8.5 17h3",
  data: "M4 5c0-3 12-3 12 0s-12 3-12 0v10c0 3 12 3 12 0V5M4 10c0 3 12 3 12 0",
  models: "M10 2.5 17 6.5v7l-7 4-7-4v-7zM3 6.5l7 4 7-4M10 10.5v7",
  review: `${ring(10, 10, 7)}M7 10l2 2 4-4`,
  calendar: "M4 5h12v11H4zM4 8.5h12M7 3v3M13 3v3",
  filter: "M3 5.5h14M6 10h8M8.5 14.5h3",
  search: `${ring(9, 9, 5)}M13 13l4 4`,
  brief: "M5 3h7l3 3v11H5zM8 10h4M8 13h4",
  download: "M10 3v10M6 9l4 4 4-4M4 17h12",
  upload: "M10 13V3M6 7l4-4 4 4M4 13v4h12v-4",
  add: "M10 4v12M4 10h12",
  close: "M5.5 5.5l9 9M14.5 5.5l-9 9",
  back: "M12 5l-5 5 5 5",
  more: `${ring(4, 10, 0.6)}${ring(10, 10, 0.6)}${ring(16, 10, 0.6)}`,
  warning: "M10 3l8 14H2zM10 8.5v3.5M10 14.5v.1",
  up: "M3 14l5-5 3 3 6-6M12.5 6H17v4.5",
  moon: "M16.5 12A7 7 0 1 1 8 3.5a6 6 0 0 0 8.5 8.5z",
};

export const icon = (name) =>
  svg({ class: "icon", viewBox: "0 0 20 20", "aria-hidden": true }, path({ d: SHAPES[name] }));
