// Light or dark, as chosen on any page.
import { part } from "./dom.js";

const root = document.documentElement;
root.style.colorScheme = localStorage.getItem("theme") ?? "";
part("theme").onclick = () => {
  const dark = (root.style.colorScheme || (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  localStorage.setItem("theme", (root.style.colorScheme = dark ? "light" : "dark"));
};
