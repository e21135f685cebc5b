// The list of episodes. Its address holds the search, filters, page and the row last opened.

import { fill, h } from "./dom.js";
import { FILTERS, matching, menus } from "./filters.js";
import { episodeRows } from "./rows.js";
import { remember } from "./route.js";
import { keyOf } from "./run.js";
import { fitTables } from "./tables.js";
import { unpressed, update } from "./update.js";
import { count, counted } from "./words.js";

const PAGE = 100;
const TYPING_MS = 250;
const LONGEST_SEARCH = 1000;

export async function episodes(run, filters) {
  const [choices, results] = [h("div.menus"), h("section.card")];
  let latest = 0;
  let typing;

  async function draw() {
    const turn = ++latest;
    results.ariaBusy = "true";
    const [index, hits] = await Promise.all([run.index(), search(run, filters.grep)]);
    await unpressed();
    if (turn !== latest) return;
    if (!choices.contains(document.activeElement))
      fill(choices, menus(run, index, filters, change));
    clear.hidden = !FILTERS.some((name) => filters[name]);
    update(results, listing(run, index, hits, filters, change));
    results.ariaBusy = "false";
    fitTables();
  }

  function change(changes, wait = 0) {
    remember(Object.assign(filters, { page: null, at: null }, changes));
    clearTimeout(typing);
    results.ariaBusy = "true";
    typing = setTimeout(draw, wait);
  }

  const box = (name, label, placeholder, wait) =>
    h("input", {
      type: "search",
      name,
      placeholder,
      "aria-label": label,
      value: filters[name],
      oninput: (event) => change({ [name]: event.target.value }, wait),
    });
  const boxes = [
    box("grep", "Search", "Search questions, prompts, replies, observations", TYPING_MS),
    box("q", "Filter", "Filter by id, answer or tag", 0),
  ];
  const clear = h("a", { href: "#/episodes" }, "Clear");
  await draw();
  return {
    element: h("div.page", h("div.filters", boxes), h("div.filters", choices, clear), results),
    title: "Episodes",
    keys: { "/": () => boxes[0].focus() },
    refresh(now) {
      run = now;
      return draw();
    },
    close: () => clearTimeout(typing),
  };
}

/** A search that fails gives its error, so that the reader can change it. */
async function search(run, text) {
  if (!text) return null;
  if ([...text].length > LONGEST_SEARCH)
    return new Error(`A search takes at most ${count(LONGEST_SEARCH)} characters.`);
  return run.search(text).catch((error) => error);
}

function listing(run, index, hits, filters, change) {
  if (hits instanceof Error) return h("p.empty", hits.message);
  const found = matching(index, hits, filters);
  const partly = hits && run.partial && h("p.warning", "Only the exported problems were searched.");
  if (!found.length)
    return [partly, h("p.empty", run.ended ? "No episode matches." : "No episode has ended yet.")];
  const late = found.filter((episode) => !episode.counts).length;
  const pages = Math.ceil(found.length / PAGE);
  // In a run that is going, the row may have moved to another page.
  const opened = filters.at ? found.findIndex((episode) => keyOf(episode) === filters.at) : -1;
  const asked = opened < 0 ? parseInt(filters.page) || 1 : Math.floor(opened / PAGE) + 1;
  const page = Math.max(1, Math.min(pages, asked));
  const turn = (label, to) =>
    h(
      "button",
      { value: to, disabled: to < 1 || to > pages, onclick: () => change({ page: to }) },
      label,
    );
  return [
    partly,
    h(
      "header.pager",
      h("strong", counted(found.length, "episode")),
      h("span.muted.grow", late > 0 && `${count(late)} not counted in the comparison yet`),
      pages > 1 && [
        h("span.muted", `Page ${page} of ${pages}`),
        turn("Previous", page - 1),
        turn("Next", page + 1),
      ],
    ),
    episodeRows(run, found.slice((page - 1) * PAGE, page * PAGE), hits, filters),
  ];
}
