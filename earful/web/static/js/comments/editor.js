// Corrects the aspects of one comment.
import { show, tags } from "../dom.js";
import { button, named, quiet } from "../parts/basics.js";
import { aspectsOf, keyCap, POLARITIES, polarityButtons, sendLabel, withAspect } from "./labels.js";
import { Picker } from "./picker.js";
import { overlap, same } from "./spans.js";

const { b, div, p, span } = tags;
const KEYS = { p: "positive", c: "negative", n: "neutral", delete: null, backspace: null };
// Nobody reads a comment this fast, so a sooner Confirm was meant for the comment before.
const READING_MS = 600;
const LONGEST_ECHO = 80;

export class Editor {
  // `leave` has the name and the key of the button that drops the marks.
  // `done` is given the comment as saved, or nothing if it was left.
  constructor(comment, leave, done) {
    Object.assign(this, { leave, done, openedAt: performance.now() });
    this.picker = new Picker(() => this.showPicked());
    this.status = span({ class: "picked-words", role: "status" });
    this.choices = polarityButtons((polarity) => this.mark(polarity));
    this.remove = button({}, () => this.mark(null), "Remove", keyCap("Del"));
    this.problem = p({ class: "advice", role: "alert" });
    this.takeBack = button({ class: "plain" }, () => this.send(), "Take back");
    this.save = button({ class: "primary" }, () => this.send(this.aspects));
    // The second click of a double click must not take the focus from the next comment's words.
    this.save.addEventListener("mousedown", (event) => event.preventDefault());
    this.node = div({ class: "editor", onkeydown: (event) => this.pressed(event) },
      this.picker.node,
      div({ class: "tools" }, this.status, div(this.choices, this.remove)),
      this.problem,
      div({ class: "finish" },
        quiet(keyCap("←"), keyCap("→"), " a word ", keyCap("Shift"), " more ",
          keyCap("↑"), keyCap("↓"), " a mark"),
        this.takeBack,
        button({}, () => done(), leave.name, keyCap(leave.key)),
        this.save));
    this.load(comment);
  }

  load(comment) {
    Object.assign(this, { comment, letters: Array.from(comment.text) });
    this.takeBack.hidden = !comment.labelled;
    this.set(aspectsOf(comment), null);
  }

  set(aspects, picked) {
    this.aspects = aspects;
    this.changed = JSON.stringify(aspects) !== JSON.stringify(aspectsOf(this.comment));
    this.problem.textContent = "";
    const verb = this.changed ? "Save" : aspects.length ? "Confirm" : "Confirm: no aspects";
    show(this.save, verb, keyCap("↵"));
    this.picker.show(this.letters, aspects, picked);
  }

  showPicked() {
    const { picked } = this.picker, aspect = this.aspects.find((one) => same(one, picked));
    for (const choice of this.choices) {
      choice.disabled = !picked;
      choice.ariaPressed = choice.value === aspect?.polarity;
    }
    this.remove.disabled = !picked || !this.aspects.some((one) => overlap(one, picked));
    if (!picked) return show(this.status, "Pick the words that name what is judged.");
    const words = this.letters.slice(picked.start, picked.end).slice(0, LONGEST_ECHO).join("");
    show(this.status, b(named(words)),
      aspect ? ` is marked: ${POLARITIES[aspect.polarity].toLowerCase()}` : " is not marked");
  }

  mark(polarity, picked = this.picker.picked) {
    if (!picked) return;
    getSelection().removeAllRanges();
    this.set(withAspect(this.aspects, picked, polarity), picked);
    this.focus();
  }

  focus() {
    this.picker.node.focus({ preventScroll: true });
  }

  // With unsaved marks it warns, and takes the focus so that Enter saves them.
  mayLeave() {
    if (!this.changed || !this.node.isConnected) return true;
    this.problem.textContent =
      `Your marks are not saved. Save them, or press ${this.leave.name} to drop them.`;
    this.node.scrollIntoView({ block: "nearest" });
    this.focus();
    return false;
  }

  pressed(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { picker } = this, key = event.key.toLowerCase().replace("escape", "esc");
    const inText = event.target === picker.node;
    const onward = picker.node.matches(":dir(rtl)") ? "arrowleft" : "arrowright";
    if (Object.hasOwn(KEYS, key)) this.mark(KEYS[key]);
    else if (key === this.leave.key.toLowerCase()) event.repeat || this.done();
    else if (!inText) return;
    else if (key === "enter") event.repeat || this.send(this.aspects);
    else if (/^arrow(left|right)$/.test(key)) picker.moveByWord(key === onward, event.shiftKey);
    else if (/^arrow(up|down)$/.test(key)) picker.moveByAspect(key === "arrowdown");
    else return;
    event.preventDefault();
  }

  async send(aspects) {
    const unread = aspects && !this.changed && performance.now() - this.openedAt < READING_MS;
    if (this.node.ariaBusy || unread) return;
    this.node.ariaBusy = true;
    try {
      const saved = await sendLabel(this.comment, aspects);
      if (this.node.isConnected) this.done(saved);
    } catch (error) {
      this.failed(error);
    } finally {
      this.node.ariaBusy = null;
    }
  }

  // A refusal brings the comment as it is now, with its new text or someone else's marks.
  failed({ message, comment }) {
    if (comment?.text) {
      this.load(comment);
      this.openedAt = performance.now();
    }
    this.problem.textContent = message;
  }
}
