const SVG = new Set(["svg", "g", "rect", "line", "text", "title"]);

// Children are appended as nodes or as text, so nothing a commenter wrote is ever parsed as HTML.
export function element(tag, attributes = {}, ...children) {
  const node = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const count = (number) => number.toLocaleString("en");
