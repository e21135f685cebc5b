// Tables that never scroll sideways. One that is too wide shows each row as labelled values.

import { h } from "./dom.js";

const widths = new WeakMap();

/** `columns` have a title and a kind. A cell needs its column's title once it is stacked. */
export function table(selector, columns, rows) {
  const titles = columns.map(({ title, kind = "text" }) =>
    h(`th.${kind}`, { scope: "col" }, title),
  );
  return h(`table.fits.${selector}`, h("thead", h("tr", titles)), h("tbody", rows));
}

export const cell = ({ title, kind = "text" }, ...content) =>
  h(`td.${kind}`, { "data-title": title }, content);

/** Call it when tables are on the page, and again when they or the window have changed. */
export function fitTables() {
  for (const each of document.querySelectorAll("table.fits")) {
    const room = each.parentElement.clientWidth;
    if (widths.get(each) > room && each.hasAttribute("data-stacked")) continue;
    each.removeAttribute("data-stacked");
    widths.set(each, each.offsetWidth);
    each.toggleAttribute("data-stacked", each.offsetWidth > room);
  }
}

/** A name such as `tot:k=3,b=2` has few spaces, so it may also break after its punctuation. */
export const breakable = (name) =>
  name.split(/(?<=[,:/_])(?=\D)/).map((part, place) => [place > 0 && h("wbr"), part]);
