// Picks words in a text, by dragging, by tapping or with the arrow keys.
import { show, tags } from "../dom.js";
import { covering, marked, nextWord, offsetAt, overlap, rangeOf, same } from "./spans.js";
import { selectedIn, wordAt, wordsBetween } from "./spans.js";

const HELP = "The comment. Arrow keys pick a word, and with Shift several. " +
  "P, C and N mark them, Delete unmarks, Enter saves.";

// A highlight needs no element for each word, so a very long comment stays quick.
const highlight = new Highlight();
CSS.highlights.set("picked", highlight);

export class Picker {
  // `changed` is called whenever other words are picked.
  constructor(changed) {
    this.changed = changed;
    this.node = tags.p({
      class: "words", dir: "auto", tabindex: 0, role: "application", "aria-label": HELP,
      onpointerdown: (event) => this.pressed(event),
      onpointermove: (event) => this.dragged(event),
      // The browser's own selection would compete with the highlight.
      onmousedown: (event) => event.preventDefault(),
      onclick: (event) => this.tapped(event),
    });
    // A long press on a phone selects words all the same.
    const selected = () => {
      if (!this.node.isConnected) return document.removeEventListener("selectionchange", selected);
      const span = selectedIn(this.node, this.letters);
      if (span) this.pick(span);
    };
    this.node.onfocus = () => document.addEventListener("selectionchange", selected);
  }

  show(letters, aspects, picked) {
    Object.assign(this, { letters, aspects });
    const mark = ({ polarity }, words) => tags.mark({ class: polarity }, words);
    show(this.node, marked(letters, aspects, mark));
    this.pick(picked);
  }

  // From `anchor`, which stays where it is while Shift is held, to `head`.
  pick(head, anchor = head) {
    Object.assign(this, { head, anchor, picked: head && covering(anchor, head) });
    if (this.range) highlight.delete(this.range);
    if (head) highlight.add((this.range = rangeOf(this.node, this.letters, this.picked)));
    this.changed();
  }

  // A word within an aspect stands for the whole aspect.
  widened(word) {
    return word && (this.aspects.find((aspect) => overlap(aspect, word)) ?? word);
  }

  pressed(event) {
    this.node.focus({ preventScroll: true });
    this.moved = false;
    this.from = event.pointerType === "touch" || event.button ? null : offsetAt(this.node, event);
    if (this.from != null) getSelection().removeAllRanges();
  }

  dragged(event) {
    const to = event.buttons === 1 && this.from != null ? offsetAt(this.node, event) : null;
    const span = to != null && wordsBetween(this.letters, this.from, to);
    if (!span) return;
    this.moved = true;
    if (!same(span, this.picked)) this.pick(span);
  }

  // A finger has no Shift, so a tap on a neighbouring unmarked word adds it.
  tapped(event) {
    if (this.moved || selectedIn(this.node, this.letters)) return;
    const { picked, letters } = this, offset = offsetAt(this.node, event);
    const word = offset != null && wordAt(letters, offset), target = this.widened(word);
    if (!word) return this.pick(null);
    if (picked && event.shiftKey) return this.pick(target, this.anchor);
    if (picked && overlap(target, picked)) return this.pick(same(target, picked) ? target : null);
    const beside = (forward) => same(word, nextWord(letters, picked, forward));
    this.pick(target, picked && target === word && [true, false].some(beside) ? picked : target);
  }

  moveByWord(forward, extend) {
    const edge = forward ? 0 : this.letters.length;
    const word = nextWord(this.letters, this.head ?? { start: edge, end: edge }, forward);
    this.moveTo(this.widened(word), extend);
  }

  moveByAspect(forward) {
    const { head, aspects } = this;
    this.moveTo(forward
      ? aspects.find((aspect) => !head || aspect.start > head.start)
      : aspects.findLast((aspect) => !head || aspect.end < head.end));
  }

  moveTo(span, extend) {
    if (!span) return;
    this.pick(span, extend && this.head ? this.anchor : span);
    const box = this.node.getBoundingClientRect();
    const { top, bottom } = rangeOf(this.node, this.letters, span).getBoundingClientRect();
    this.node.scrollTop += Math.min(0, top - box.top - 8) + Math.max(0, bottom - box.bottom + 8);
  }
}
