// Clicks and keys that mean the same on every view.
import { byId } from "./dom.js";
import { closeMenus } from "./parts/basics.js";
import { dismissToast } from "./parts/dialog.js";
import { go } from "./state.js";

// After the first click of a double click, another row's button may lie under the pointer.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.stopPropagation();
  event.preventDefault();
}, { capture: true });

addEventListener("click", (event) => {
  const control = event.target.closest(".popup :is(a, .item)");
  closeMenus(control ? null : event.target);
  const link = event.target.closest("a[href^='?']");
  if (!link || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  link.closest("dialog")?.close();
  dismissToast();
  go(link.href);
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus(null);
  if (event.key === "/" && !event.target.closest("input, select, textarea, dialog")) {
    event.preventDefault();
    byId("search")?.focus();
  }
});

// A file dropped beside its target would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
