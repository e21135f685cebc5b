// A tidy tree. A child's id is above its parent's, so nothing recurses.

import { textWidth } from "./dom.js";
import { shortened } from "./words.js";

const [FONT, LINE, MOST_LINES] = [12, 15, 4];
const [LEAST_TEXT, MOST_TEXT] = [24, 190];
const [GAP_X, GAP_Y, GAP_DOWN, COUSINS] = [38, 9, 28, 0.35];
const [PADDING, SCORE, ID_FONT] = [30, 34, 10];

const heightOf = (lines) => lines * LINE + 13;

/** A node's moves, and the start of what a tool answered. */
export function cardText(search, id) {
  const answered = search.nodes[id].observation?.slice(0, 200).replace(/\s+/g, " ");
  return search.label(id) + (answered == null ? "" : `\n→ ${shortened(answered, 26)}`);
}

/** The width of each column, the lines of each node, and the height of a row. */
export function measure(search) {
  const [depths, lines, texts, scored] = [[], [], [], []];
  for (const { id, parent, score } of search.nodes) {
    const depth = (depths[id] = parent == null ? 0 : depths[parent] + 1);
    const parts = cardText(search, id).split("\n", MOST_LINES);
    const widths = parts.map((part) => textWidth(part.slice(0, 200), FONT) + 2);
    texts[depth] = Math.max(texts[depth] ?? LEAST_TEXT, ...widths);
    scored[depth] ||= score != null;
    const wrapped = widths.reduce((sum, width) => sum + Math.ceil(width / MOST_TEXT), 0);
    lines[id] = Math.min(wrapped, MOST_LINES);
  }
  const padding = PADDING + textWidth(`#${search.nodes.length}`, ID_FONT);
  const widths = texts.map((text, at) => Math.min(text, MOST_TEXT) + padding + SCORE * scored[at]);
  const lefts = [0];
  for (const width of widths) lefts.push(lefts.at(-1) + width + GAP_X);
  return { depths, widths, lefts, lines, height: heightOf(Math.max(...new Set(lines))) };
}

/** A box for each node that no collapsed node hides. */
export function arrange(search, sizes, collapsed, downward) {
  const { depths, widths, lefts, height } = sizes;
  const childrenOf = (id) => (collapsed.has(id) ? [] : search.children[id]);
  const offsets = rowOffsets(search.nodes.length, childrenOf);
  const widest = widths.reduce((most, width) => Math.max(most, width));
  const [rows, boxes] = [[0], new Map()];
  for (const { id, parent } of search.nodes) {
    if (parent != null && (collapsed.has(parent) || !boxes.has(parent))) continue;
    const [depth, row] = [depths[id], (rows[id] ??= rows[parent] + offsets[id])];
    const width = widths[depth];
    const [x, y] = downward
      ? [row * (widest + GAP_Y) - width / 2, depth * (height + GAP_DOWN)]
      : [lefts[depth], row * (height + GAP_Y)];
    const own = heightOf(sizes.lines[id]);
    boxes.set(id, { x, y: y + (height - own) / 2, width, height: own });
  }
  return boxes;
}

export function boundsOf(boxes) {
  let [left, top, right, bottom] = [0, 0, 0, 0];
  for (const { x, y, width, height } of boxes.values()) {
    [left, right] = [Math.min(left, x), Math.max(right, x + width)];
    [top, bottom] = [Math.min(top, y), Math.max(bottom, y + height)];
  }
  return { x: left, y: top, width: right - left, height: bottom - top };
}

/** Whether the tree is so deep and narrow that more of it can be seen if it grows downward. */
export function growsDown(search, sizes) {
  const zoom = (downward) => {
    const { width, height } = boundsOf(arrange(search, sizes, new Set(), downward));
    return Math.min(0.9, 900 / width, 600 / height);
  };
  return zoom(true) > 1.25 * zoom(false);
}

/** Each node's row relative to its parent's: subtrees move together until their outlines touch. */
function rowOffsets(size, childrenOf) {
  const [offsets, outlines] = [[], []];
  for (let id = size - 1; id >= 0; id--) {
    const [top, bottom, children] = [[], [], childrenOf(id)];
    for (const child of children) {
      const outline = outlines[child];
      let row = 0;
      for (let depth = 0; depth < Math.min(bottom.length, outline.top.length); depth++) {
        row = Math.max(row, bottom[depth] - outline.top[depth] + 1 + (depth ? COUSINS : 0));
      }
      outline.top.forEach((edge, depth) => {
        top[depth] ??= edge + row;
        bottom[depth] = outline.bottom[depth] + row;
      });
      [offsets[child], outlines[child]] = [row, null];
    }
    const middle = children.length ? offsets[children.at(-1)] / 2 : 0;
    for (const child of children) offsets[child] -= middle;
    const centred = (edges) => [0].concat(edges.map((edge) => edge - middle));
    outlines[id] = { top: centred(top), bottom: centred(bottom) };
  }
  return offsets;
}
