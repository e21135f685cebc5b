// Show the view that the address names, where the reader left it, and keep it up to date.
// A view is `async (run, parameters) => ({element, title, keys?, refresh?, close?, complete?})`.
// `complete` is a promise, for a view that goes on growing after it is shown.

import { announce, complain } from "./bar.js";
import { comparison } from "./comparison.js";
import { fill, h } from "./dom.js";
import { episode } from "./episode.js";
import { episodes } from "./episodes.js";
import { recall, store } from "./memory.js";
import { pair } from "./pair.js";
import { current } from "./route.js";
import { Run } from "./run.js";
import { connection } from "./served.js";
import { source } from "./source.js";
import { fitTables } from "./tables.js";

const VIEWS = new Map(Object.entries({ comparison, episodes, episode, pair }));
const POLL_MS = 1500;
const main = document.querySelector("main");
let run;
let shown;
let latest = 0;
let began;

/** It is tried again when the run changes: a live run may gain the episode that was asked for. */
function trouble(error) {
  const back = h("a", { href: "#/episodes" }, "See the episodes");
  return {
    element: h("div.empty", h("p", error.message), back),
    title: "Not found",
    refresh: show,
  };
}

const recalled = (key) => recall("sessionStorage", `${run.name} ${key}`);

/** Note where the reader is, as they leave this address. */
function leave(url) {
  if (main.ariaBusy !== "false") return;
  const { hash } = new URL(url);
  store("sessionStorage", `${run.name} ${hash}`, main.scrollTop);
  store("sessionStorage", `${run.name} ${shown.view}`, hash);
}

async function show() {
  const [turn, { stamp }] = [++latest, run];
  const { view, parameters } = current();
  const top = Number(recalled(location.hash));
  const missing = async () => trouble(new Error(`There is no view called ${view}.`));
  main.ariaBusy = "true";
  const next = await (VIEWS.get(view) ?? missing)(run, parameters).catch(trouble);
  if (top) await next.complete;
  if (turn !== latest) return;
  const reloaded = !shown && top;
  shown?.close?.();
  shown = { ...next, view, stamp };
  fill(main, next.element);
  fitTables();
  main.scrollTop = top;
  main.querySelector("tr[aria-current] a")?.focus({ preventScroll: reloaded });
  main.ariaBusy = "false";
  document.title = `${next.title} · Backtrail`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.views.split(" ").includes(view) ? "page" : null;
  }
}

async function catchUp() {
  const now = new Run(await source.overview());
  if (now.stamp !== run?.stamp) run = now;
  announce(run);
  const view = shown;
  if (!view) await show();
  else if (view.stamp !== now.stamp && main.ariaBusy === "false") {
    await view.refresh?.(run);
    view.stamp = now.stamp;
  }
}

async function poll() {
  began = performance.now();
  try {
    if (!shown || !document.hidden) await catchUp();
    complain("");
  } catch (error) {
    complain(error.message);
  }
  // A large run is asked less often, so that watching it does not slow it down.
  if (source.live) setTimeout(poll, Math.max(POLL_MS, 5 * (performance.now() - began)));
}

// Time spent waiting for a server that was away is not the cost of a poll.
connection.addEventListener("change", () => (began = performance.now()));

addEventListener("keydown", (event) => {
  const typing = event.target.matches("select, input:not([type=range])");
  const pressing = [" ", "Enter"].includes(event.key) && event.target.matches("button, summary");
  const action = shown?.keys?.[event.key];
  if (!action || typing || pressing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});

addEventListener("hashchange", (event) => {
  leave(event.oldURL);
  if (run) show();
});
addEventListener("pagehide", () => leave(location.href));
addEventListener("resize", fitTables);

// A tab leads back to its view as the reader left it.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", () => {
    leave(location.href);
    link.href = (run && recalled(link.dataset.views.split(" ")[0])) || link.hash;
  });
}

poll();
