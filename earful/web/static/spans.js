// Places in a comment's text. They count code points, where strings and the DOM count UTF-16 units.
const inWord = (point) => /[\p{L}\p{N}\p{M}]/u.test(point ?? "") && point !== "\ufe0f";
const isEdging = (point) => /[\s\p{P}]/u.test(point);

export const overlap = (one, other) => one.start < other.end && other.start < one.end;
export const same = (one, other) => one.start === other?.start && one.end === other.end;
export const joined = (one, other) => ({ start: Math.min(one.start, other.start), end: Math.max(one.end, other.end) });

// The words of `points` from `start` to `end`, and what lies between them.
export function pieces(points, start, end) {
  const found = [];
  for (let at = start; at < end; at++) {
    const word = inWord(points[at]);
    if (found.at(-1)?.word === word) found.at(-1).end++;
    else found.push({ start: at, end: at + 1, word });
  }
  return found;
}

// What is selected in `node`, which holds the text `points`: whole words, without punctuation at the ends.
export function selectedIn(node, points) {
  const selection = getSelection(), range = !selection.isCollapsed && selection.getRangeAt(0);
  if (!range || !node.contains(selection.anchorNode)) return null;
  const place = (container, offset, outside) => {
    if (!node.contains(container)) return outside;
    const before = new Range();
    before.setStart(node, 0);
    before.setEnd(container, offset);
    return Array.from(before.toString()).length;
  };
  let start = place(range.startContainer, range.startOffset, 0), end = place(range.endContainer, range.endOffset, points.length);
  while (start < end && isEdging(points[start])) start++;
  while (start < end && isEdging(points[end - 1])) end--;
  if (!points.slice(start, end).some(inWord)) return null;
  while (inWord(points[start]) && inWord(points[start - 1])) start--;
  while (inWord(points[end - 1]) && inWord(points[end])) end++;
  return { start, end };
}
