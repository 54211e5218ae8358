// Takes a file, dropped or chosen, and sends it to earful.
import { sendFile } from "../api.js";
import { tags } from "../dom.js";
import { fileSize } from "../format.js";
import { go, redraw } from "../state.js";
import { named, problem, quiet } from "./basics.js";
import { icon } from "./icons.js";

const { div, input, label, progress, span, strong } = tags;
let sending = null, failure = "", isOver = false;

async function send(file, largest) {
  if (!file || sending) return;
  failure = "";
  try {
    if (file.size > largest) {
      throw new Error(`This file is over ${fileSize(largest)}. \`earful import\` takes any size.`);
    }
    sending = { name: file.name, share: 0 };
    redraw();
    const path = `uploads?${new URLSearchParams({ name: file.name })}`;
    const { id } = await sendFile(path, file, (share) => {
      sending.share = share;
      redraw();
    });
    go(`?upload=${id}`);
  } catch (error) {
    failure = error.message;
  }
  sending = null;
  redraw();
}

function hover(now) {
  isOver = now;
  redraw();
}

export function dropzone({ largest_upload: largest }) {
  if (!largest) {
    return quiet("The demo forgets its comments each time it starts, so it takes no files. " +
      "To import your own, start earful with ", tags.code("earful run"), ".");
  }
  const handlers = {
    ondragenter: () => hover(true),
    ondragleave: (event) => event.currentTarget.contains(event.relatedTarget) || hover(false),
    ondrop(event) {
      hover(false);
      send(event.dataTransfer.files[0], largest);
    },
  };
  const onchange = ({ target }) => {
    send(target.files[0], largest);
    target.value = "";
  };
  return div({ class: "stack" },
    label({ id: "dropzone", class: isOver && "over", ...handlers },
      span({ class: "sign" }, icon("upload")),
      sending ? [
        strong("Sending ", named(sending.name)),
        progress({ value: sending.share, "aria-label": "Sent so far" }),
      ] : [
        strong("Drop a file here, or ", span({ class: "accent" }, "choose one")),
        span({ class: "quiet" }, `CSV, Excel, JSON or plain text, up to ${fileSize(largest)}`),
      ],
      input({ type: "file", class: "unseen", onchange })),
    problem(failure));
}
