// Redraw a view under its reader, who keeps their place, their selection and their click.

import { fill } from "./dom.js";

const LONGEST_PRESS_MS = 1500;
let press;

addEventListener("pointerdown", (event) => {
  // An open menu never reports the release.
  if (event.target.closest?.("select")) return;
  press = new Promise((over) => {
    addEventListener("pointerup", () => setTimeout(over), { once: true });
    setTimeout(over, LONGEST_PRESS_MS);
  });
});

/** Wait for a click that has begun, so that nothing moves from under it. */
export const unpressed = () => press;

/** `tables.js` sets `data-stacked` on a table that is already on the page. */
function likeness(node) {
  if (!node.attributes) return node.data;
  const own = [...node.attributes].filter(({ name }) => name !== "data-stacked");
  return JSON.stringify([node.nodeName, own.map(({ name, value }) => [name, value])]);
}

/** Like `fill`, but an element that has not changed stays, and with it its old listeners. */
export function update(element, ...children) {
  const old = Map.groupBy(element.childNodes, likeness);
  const next = [...fill(new DocumentFragment(), children).childNodes].map((node) => {
    const kept = old.get(likeness(node))?.shift();
    return kept?.attributes ? update(kept, [...node.childNodes]) : (kept ?? node);
  });
  for (const gone of [...old.values()].flat()) gone.remove();
  let following = element.firstChild;
  for (const node of next) {
    if (node === following) following = node.nextSibling;
    else element.insertBefore(node, following);
  }
  return element;
}
