// The blocks of a report, as `formats/blocks.py` defines them. Every text is shown as it comes.

import { h } from "./dom.js";
import { address } from "./route.js";
import { breakable, cell, table } from "./tables.js";

/** A heading starts a new card. */
export function cards(blocks) {
  const sections = [];
  for (const block of blocks) {
    if (block.kind === "heading" || !sections.length) sections.push([]);
    sections.at(-1).push(block);
  }
  // A card is known by its heading, so that it stays when a warning at its top comes or goes.
  const key = ([{ kind, text }]) => ({ "data-key": kind === "heading" && text });
  const card = (section) => h("section.card.report", key(section), section.map(draw));
  return sections.map(card);
}

export const draw = (block) => DRAW[block.kind](block);

const DRAW = {
  heading: ({ text }) => h("h2", text),
  paragraph: ({ text, tone }) => h(`p.${tone}`, text),
  table: ({ columns, rows }) => table("figures", columns, lines(columns, rows)),
  picture({ svg, caption }) {
    const src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
    // With its size known, nothing moves while it is drawn.
    const [, width, height] = svg.match(/viewBox="0 0 (\d+)\S* (\d+)/) ?? [];
    return h("figure", h("img", { src, alt: caption, width, height }), h("figcaption", caption));
  },
};

function lines(columns, rows) {
  return rows.map(({ cells, group, number }, place) => [
    group.text !== (rows[place - 1]?.group.text ?? "") &&
      h("tr.group", h("th", { colspan: columns.length }, content(group))),
    h(
      "tr",
      cells.map((each, at) =>
        cell(columns[at], !at && number && h("span.faint", `${number} `), content(each)),
      ),
    ),
  ]);
}

function content({ text, filters, bar }) {
  if (bar) return interval(bar);
  const words = breakable(text.trim());
  return filters ? h("a", { href: address("episodes", filters) }, words) : words;
}

function interval({ low, mean, high }) {
  const across = (position) => `${100 * position}%`;
  return h(
    "div.interval",
    h("i.range", { style: { left: across(low), width: across(high - low) } }),
    h("i.point", { style: { left: across(mean) } }),
  );
}
