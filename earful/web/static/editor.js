// Corrects one comment. Words are picked by dragging, by tapping or with the arrow keys.
import { button, element, named, quiet } from "./dom.js";
import { joined, overlap, pieces, same, selectedIn } from "./spans.js";
import { post } from "./state.js";

const NAMES = { positive: "Praise", negative: "Complaint", neutral: "Neutral" };
const KEYS = { p: "positive", c: "negative", n: "neutral", delete: null, backspace: null };
const key = (name) => element("kbd", { "aria-hidden": true }, name);
const inOrder = (spans) => spans.toSorted((one, other) => one.start - other.start);
const bare = (spans) => inOrder(spans).map(({ start, end, polarity }) => ({ start, end, polarity }));

// Those of ignored topics too: a label is a verdict on the whole comment.
export const aspectsOf = (comment) => bare([...comment.aspects, ...comment.ignored]);
export const withAspect = (aspects, span, polarity) =>
  bare([...aspects.filter((aspect) => !overlap(aspect, span)), ...(polarity ? [{ ...span, polarity }] : [])]);
export const polarityButtons = (choose) => Object.entries(NAMES).map(([polarity, name]) =>
  button({ class: `polarity ${polarity}`, value: polarity, "aria-label": name }, () => choose(polarity), name, key(name[0])));

// Without `aspects`, takes the label back. The page hears of it as `corrected`.
export async function sendLabel({ source, id, text }, aspects) {
  const comment = await post(aspects ? "labels" : "labels/take-back", { source, id, text, aspects });
  dispatchEvent(new CustomEvent("corrected", { detail: comment }));
  return comment;
}

// `done` is told the comment as saved, or nothing if the person left it.
export class Editor {
  constructor(comment, leave, done) {
    this.done = done;
    this.text = element("p", {
      class: "words", dir: "auto", tabindex: 0, role: "application",
      "aria-label": "The comment. Arrow keys pick a word, and with Shift several. P, C and N mark them, Delete unmarks, Enter saves.",
    });
    this.status = element("span", { class: "picked-words", role: "status" });
    this.choices = polarityButtons((polarity) => this.mark(polarity));
    this.remove = button({}, () => this.mark(null), "Remove", key("Del"));
    this.problem = element("p", { class: "advice", role: "alert" });
    this.takeBack = button({ class: "plain", title: "Remove the label, and restore what the model found" }, () => this.send(), "Take back");
    this.save = button({ class: "primary" }, () => this.send(this.aspects));
    this.node = element("div", { class: "editor" }, this.text,
      element("div", { class: "tools" }, this.status, element("div", {}, this.choices, this.remove)),
      this.problem,
      element("div", { class: "finish" },
        quiet(key("←"), key("→"), " a word ", key("Shift"), " more ", key("↑"), key("↓"), " an aspect"),
        this.takeBack, button({}, () => done(), leave.name, key(leave.key)), this.save));
    this.node.onkeydown = (event) => this.pressed(event, leave.key);
    this.text.onclick = (event) => this.tapped(event);
    this.text.onmousedown = (event) => event.shiftKey && event.preventDefault();
    const selecting = () => {
      if (!this.node.isConnected) return document.removeEventListener("selectionchange", selecting);
      const span = selectedIn(this.text, this.points);
      if (span) this.pick(span);
    };
    document.addEventListener("selectionchange", selecting);
    this.load(comment);
  }

  load(comment) {
    this.comment = comment;
    this.points = Array.from(comment.text);
    this.takeBack.hidden = !comment.labelled;
    this.set(aspectsOf(comment), null);
  }

  words({ start, end }) {
    return this.points.slice(start, end).join("");
  }

  // `stops` are where the arrow keys rest: each aspect, and each word outside one.
  set(aspects, picked) {
    Object.assign(this, { aspects, stops: [], parts: new Map() });
    const draw = (start, end, aspect) => pieces(this.points, start, end).map((piece) => {
      const node = element("span", { class: piece.word && "word" }, this.words(piece));
      this.parts.set(node, { ...piece, stop: aspect ?? (piece.word && piece) });
      if (piece.word && !aspect) this.stops.push(piece);
      return node;
    });
    const nodes = aspects.flatMap((aspect, at) => [
      ...draw(aspects[at - 1]?.end ?? 0, aspect.start),
      element("mark", { class: aspect.polarity }, draw(aspect.start, aspect.end, aspect)),
    ]);
    this.text.replaceChildren();
    for (const node of [...nodes, ...draw(aspects.at(-1)?.end ?? 0, this.points.length)]) this.text.append(node);
    this.stops = inOrder([...this.stops, ...aspects]);
    const changed = JSON.stringify(aspects) !== JSON.stringify(aspectsOf(this.comment));
    if (this.warned) this.problem.textContent = "";
    Object.assign(this, { changed, warned: false });
    this.save.replaceChildren(changed ? "Save" : aspects.length ? "Confirm" : "Confirm: no aspects", key("↵"));
    this.pick(picked);
  }

  // Unsaved marks are dropped only at the second asking.
  mayLeave() {
    if (!this.changed || this.warned || !this.node.isConnected) return true;
    this.warned = true;
    this.problem.textContent = "Your marks are not saved. Save them, or do that again to drop them.";
    return false;
  }

  // From `anchor`, which stays while Shift is held, to `head`.
  pick(head, anchor = head) {
    const picked = head && joined(anchor, head), aspect = this.aspects.find((one) => same(one, picked));
    Object.assign(this, { head, anchor, picked });
    for (const [node, piece] of this.parts) node.classList.toggle("picked", Boolean(picked) && overlap(piece, picked));
    for (const choice of this.choices) {
      choice.disabled = !picked;
      choice.ariaPressed = choice.value === aspect?.polarity;
    }
    this.remove.disabled = !picked || !this.aspects.some((one) => overlap(one, picked));
    this.status.replaceChildren(...(picked
      ? [element("b", {}, named(this.words(picked))), aspect ? ` is marked: ${NAMES[aspect.polarity].toLowerCase()}` : " is not marked"]
      : ["Pick the words that name what is judged."]));
  }

  mark(polarity) {
    if (!this.picked) return;
    getSelection().removeAllRanges();
    this.set(withAspect(this.aspects, this.picked, polarity), this.picked);
    this.focus();
  }

  focus() {
    this.text.focus({ preventScroll: true });
  }

  // A finger has no Shift, so a tap on the next word adds it to unmarked ones.
  tapped(event) {
    if (selectedIn(this.text, this.points)) return;
    const { picked } = this, target = event.target.closest("mark")?.firstChild ?? event.target;
    const stop = this.parts.get(target)?.stop;
    if (!stop || (picked && !event.shiftKey && overlap(stop, picked))) return this.pick(null);
    if (picked && event.shiftKey) return this.pick(stop, this.anchor);
    const both = picked && joined(picked, stop), between = (one) => overlap(one, both) && !overlap(one, picked);
    const next = picked && this.stops.filter(between).length === 1 && !this.aspects.some((one) => overlap(one, both));
    this.pick(stop, next ? picked : stop);
  }

  move(among, forward, extend) {
    const { head } = this;
    const stop = forward ? among.find((one) => !head || one.start > head.start) : among.findLast((one) => !head || one.end < head.end);
    if (!stop) return;
    getSelection().removeAllRanges();
    this.pick(stop, extend && head ? this.anchor : stop);
    [...this.parts].find(([, piece]) => overlap(piece, stop))[0].scrollIntoView({ block: "nearest" });
  }

  pressed(event, leaveKey) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const name = event.key.toLowerCase(), inText = event.target === this.text;
    const onward = getComputedStyle(this.text).direction === "rtl" ? "arrowleft" : "arrowright";
    if (Object.hasOwn(KEYS, name)) this.mark(KEYS[name]);
    else if (name.replace("escape", "esc") === leaveKey.toLowerCase()) event.repeat || this.done();
    else if (inText && name === "enter") event.repeat || this.send(this.aspects);
    else if (inText && /^arrow(left|right)$/.test(name)) this.move(this.stops, name === onward, event.shiftKey);
    else if (inText && /^arrow(up|down)$/.test(name)) this.move(this.aspects, name === "arrowdown");
    else return;
    event.preventDefault();
  }

  async send(aspects) {
    if (this.node.ariaBusy) return;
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

  // After an edit, the marks belong to a text that is gone.
  failed({ message, status, comment }) {
    this.problem.textContent = message;
    if (status === 409 && comment?.text) this.load(comment);
  }
}
