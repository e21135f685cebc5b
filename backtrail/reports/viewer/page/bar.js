// The top bar: the run's state, whether the page is behind it, and the theme.

import { fill } from "./dom.js";
import { recall, store } from "./memory.js";
import { connection } from "./served.js";
import { count } from "./words.js";

let complaint = "";

export function announce({ name, ended, planned, running }) {
  const progress = `${count(ended)} of ${count(planned)} episodes`;
  // Neither is known of an exported file, or of a run whose lock cannot be tried.
  const state = running == null ? "" : running ? "Running: " : "Stopped: ";
  const element = document.getElementById("progress");
  const text = running || ended < planned ? state + progress : "";
  if (element.textContent !== text) fill(element, text);
  element.classList.toggle("running", running === true);
  fill(document.getElementById("run-name"), name);
}

/** Say why the page cannot be brought up to date. An empty text takes that back. */
export function complain(text = complaint) {
  complaint = text;
  const reason = connection.unanswered ? "The server does not answer." : complaint;
  const said = reason && `This page may be out of date, and is trying again. ${reason}`;
  const element = document.getElementById("behind");
  if (element.textContent !== said) fill(element, said);
}

connection.addEventListener("change", () => complain());

const { style } = document.documentElement;
style.colorScheme = recall("localStorage", "theme") ?? "";
document.getElementById("theme").addEventListener("click", () => {
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || usual) === "dark" ? "light" : "dark";
  store("localStorage", "theme", style.colorScheme);
});
