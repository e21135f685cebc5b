// One page of the list of episodes, as a table.

import { h } from "./dom.js";
import { tagsOf } from "./filters.js";
import { AFTER, BEFORE, folded } from "./grep.js";
import { address, episodeAddress, remember } from "./route.js";
import { keyOf } from "./run.js";
import { breakable, cell, table } from "./tables.js";
import { CAUSES, count, outcomeBadge, spaced, standing } from "./words.js";

const COLUMNS = [
  ...["Problem", "Arm", "Outcome", "Cause", "Answer", "Tags"].map((title) => ({ title })),
  ...["Calls", "Tokens"].map((title) => ({ title, kind: "number" })),
];

export function episodeRows(run, episodes, hits, { grep, arm, right, wrong, at }) {
  const line = (episode) => {
    const { problem, repeat, cause, question } = episode;
    const [key, hit] = [keyOf(episode), hits?.get(keyOf(episode))];
    const href =
      right && wrong && !arm
        ? address("pair", { problem, repeat: repeat || null, a: right, b: wrong })
        : episodeAddress(episode, { call: hit?.call });
    const said = [episode.answer, episode.error || episode.mistake].filter(Boolean).join(" · ");
    const cells = [
      [
        h("a", { href }, breakable(problem)),
        repeat > 0 && h("span.muted", ` repeat ${repeat}`),
        hit?.where !== "question" && brief(question),
        hit && excerpt(hit, grep),
      ],
      [breakable(episode.arm), standing(run.arm(episode.arm))],
      [outcomeBadge(episode), !episode.counts && h("div.small.muted", "not counted yet")],
      cause && h("span", { title: CAUSES[cause] }, h(`i.swatch.ending.${cause}`), spaced(cause)),
      brief(said),
      brief(tagsOf(episode).join(" ")),
      ...[episode.calls, episode.tokens].map((n) => (episode.unmetered ? "unknown" : count(n))),
    ];
    return h(
      "tr.link",
      { "data-key": key, "aria-current": key === at && "true", onclick: open },
      cells.map((content, place) => cell(COLUMNS[place], content)),
    );
  };
  return table("episodes", COLUMNS, episodes.map(line));
}

const brief = (text) => text && h("div.brief", { title: text }, text);

function excerpt({ where, excerpt: text }, wanted) {
  const start = folded(text).indexOf(folded(wanted));
  const end = start + folded(wanted).length;
  const parts = [text.slice(0, start), h("mark", text.slice(start, end)), text.slice(end)];
  const [lead, tail] = [start >= BEFORE && "…", text.length - end >= AFTER && "…"];
  return h("div.excerpt", h("span.badge", where), " ", lead, parts, tail);
}

/** A click anywhere on a row follows its link, unless it ends a selection of text. */
function open({ target, currentTarget: row }) {
  if (target.closest("a")) remember({ at: row.dataset.key });
  else if (!row.contains(getSelection().anchorNode) || getSelection().isCollapsed)
    row.querySelector("a").click();
}
