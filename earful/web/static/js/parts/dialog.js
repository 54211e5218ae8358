// Dialogs, and the message that follows a change.
import { byId, show, tags } from "../dom.js";
import { button, problem, prose } from "./basics.js";
import { icon } from "./icons.js";

const { dialog, div, footer, form, h2, header, p } = tags;

export class Dialog {
  // `content` is called again at each `draw`. `mayClose` can keep the dialog open.
  constructor(id, title, content, mayClose = () => true) {
    Object.assign(this, { title, content, mayClose, busy: false, problem: "" });
    this.node = dialog({ id, "aria-labelledby": `${id}-title`, tabindex: -1 });
    this.node.onclose = () => this.node.remove();
    this.node.onkeydown = (event) => {
      if (event.key === "Escape" && !mayClose()) event.preventDefault();
    };
    document.body.append(this.node);
  }

  open() {
    this.draw();
    this.node.showModal();
    return this;
  }

  draw() {
    const close = () => this.mayClose() && this.node.close();
    show(this.node,
      header(
        h2({ id: `${this.node.id}-title` }, this.title),
        button({ class: "plain", "aria-label": "Close" }, close, icon("close"))),
      this.content(this));
    // Not `disabled`, which would take the focus from the button that was just pressed.
    for (const one of this.node.querySelectorAll(".sends")) one.ariaDisabled = this.busy;
  }

  // Runs one request at a time, and shows its failure in the dialog.
  // Buttons of the class `sends` are shown as disabled meanwhile.
  async attempt(action) {
    if (this.busy) return;
    Object.assign(this, { busy: true, problem: "" });
    this.draw();
    try {
      await action();
    } catch (error) {
      this.problem = error.message;
    }
    this.busy = false;
    this.draw();
  }

  // A form whose button runs `action` with the fields' values, and then closes the dialog.
  form(verb, action, ...fields) {
    const onsubmit = (event) => {
      event.preventDefault();
      const values = new FormData(event.target);
      this.attempt(async () => {
        await action(values);
        this.node.close();
      });
    };
    return form({ class: "fields", onsubmit, "aria-busy": this.busy }, fields,
      problem(this.problem),
      footer(
        button({}, () => this.node.close(), "Cancel"),
        tags.button({ class: "primary sends" }, this.busy ? "Working…" : verb)));
  }
}

export const confirmFirst = (title, words, verb, action) =>
  new Dialog("confirm", title, (own) => own.form(verb, action, p(words))).open();

export const dismissToast = () => show(byId("toast"));

// It stays until it is dismissed or a link is followed, so that there is time to undo.
export function toast(words, undo) {
  const takeBack = () => {
    dismissToast();
    undo().catch((error) => toast(error.message));
  };
  show(byId("toast"), div({ key: words },
    p(prose(words)),
    undo && button({}, takeBack, "Undo"),
    button({ class: "plain", "aria-label": "Dismiss" }, dismissToast, icon("close"))));
}
