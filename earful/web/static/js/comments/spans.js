// Places in a comment's text. Offsets count code points, where the DOM counts UTF-16 units.
const inWord = (letter) => /[\p{L}\p{N}\p{M}]/u.test(letter ?? "") && letter !== "\ufe0f";
const isEdging = (letter) => /[\s\p{P}]/u.test(letter);

export const overlap = (one, other) => one.start < other.end && other.start < one.end;
export const same = (one, other) => one.start === other?.start && one.end === other.end;
export const covering = (one, other) =>
  ({ start: Math.min(one.start, other.start), end: Math.max(one.end, other.end) });

// The whole words from one offset to another, without punctuation at the ends.
export function wordsBetween(letters, from, to) {
  let [start, end] = [Math.min(from, to), Math.max(from, to)];
  while (start < end && isEdging(letters[start])) start++;
  while (start < end && isEdging(letters[end - 1])) end--;
  if (!letters.slice(start, end).some(inWord)) return null;
  while (inWord(letters[start]) && inWord(letters[start - 1])) start--;
  while (inWord(letters[end - 1]) && inWord(letters[end])) end++;
  return { start, end };
}

export function wordAt(letters, offset) {
  const inside = [offset, offset - 1].find((at) => inWord(letters[at]));
  return inside == null ? null : wordsBetween(letters, inside, inside + 1);
}

// The first word after `span`, or the last one before it.
export function nextWord(letters, span, forward) {
  const step = forward ? 1 : -1;
  for (let at = forward ? span.end : span.start - 1; letters[at]; at += step) {
    if (inWord(letters[at])) return wordAt(letters, at);
  }
  return null;
}

function offsetIn(node, container, offset) {
  const before = new Range();
  before.setStart(node, 0);
  before.setEnd(container, offset);
  return Array.from(before.toString()).length;
}

// The offset in the text of `node` that lies under the pointer.
export function offsetAt(node, { clientX, clientY }) {
  const caret = document.caretPositionFromPoint?.(clientX, clientY);
  const range = caret ? null : document.caretRangeFromPoint(clientX, clientY);
  const container = caret?.offsetNode ?? range?.startContainer;
  if (!node.contains(container)) return null;
  return offsetIn(node, container, caret?.offset ?? range.startOffset);
}

// The words that are selected in `node`, which holds the text `letters`.
export function selectedIn(node, letters) {
  const selection = getSelection();
  if (selection.isCollapsed || !node.contains(selection.anchorNode)) return null;
  const { startContainer, startOffset, endContainer, endOffset } = selection.getRangeAt(0);
  return wordsBetween(letters,
    node.contains(startContainer) ? offsetIn(node, startContainer, startOffset) : 0,
    node.contains(endContainer) ? offsetIn(node, endContainer, endOffset) : letters.length);
}

export function rangeOf(node, letters, { start, end }) {
  const locate = (offset) => {
    const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
    let units = letters.slice(0, offset).join("").length;
    while (units > walker.nextNode().length) units -= walker.currentNode.length;
    return [walker.currentNode, units];
  };
  const range = new Range();
  range.setStart(...locate(start));
  range.setEnd(...locate(end));
  return range;
}

// The text from `from` to `to`, with `wrap(span, words)` in place of each of the sorted `spans`.
export function marked(letters, spans, wrap, from = 0, to = letters.length) {
  const parts = [], words = (start, end) => letters.slice(start, end).join("");
  let at = from;
  for (const span of spans) {
    const [start, end] = [Math.max(span.start, at), Math.min(span.end, to)];
    if (start >= end) continue;
    parts.push(words(at, start), wrap(span, words(start, end)));
    at = end;
  }
  return [...parts, words(at, to)];
}
