// A state as its environment drew it: a graph or a table. Any other state is its moves, as text.

import { h, iconButton } from "./dom.js";
import { coloured, network } from "./network.js";
import { typeset } from "./prose.js";

const [MOST_VERTICES, MOST_SWATCHES] = [300, 12];
const MARKS = { open: "undecided", filled: "decided by a move", good: "holds", bad: "broken" };
const ICONS = {
  enlarge: "M9 2h5v5h-1.4V4.4L9.7 7.3l-1-1 2.9-2.9H9zM2 9h1.4v2.6l2.9-2.9 1 1-2.9 2.9H7V14H2z",
  close: "M4 3l4 4 4-4 1 1-4 4 4 4-1 1-4-4-4 4-1-1 4-4-4-4z",
};

const markOf = ({ mark }) => (Object.hasOwn(MARKS, mark) ? mark : "");

/** The pieces whose keys are `letter` and a number, in order. A removed piece is null. */
function numbered(pieces, letter, fresh = {}) {
  const found = [];
  for (let at = 0; pieces[letter + at]; at++) {
    found.push(
      letter === "r"
        ? pieces[letter + at]
        : { ...pieces[letter + at], fresh: letter + at in fresh },
    );
  }
  return found;
}

export function drawState(search, id, step) {
  const pieces = search.pieces(id);
  if (pieces.table) return table(pieces.table.header, numbered(pieces, "r"));
  const fresh = id ? search.nodes[id].drawing : {};
  const [vertices, edges] = [numbered(pieces, "v", fresh), numbered(pieces, "e", fresh)];
  if (!pieces.graph || !vertices.length) return asText(search, id);
  if (vertices.length > MOST_VERTICES) {
    return [
      h("p.muted", `A graph of ${vertices.length} vertices is too large to draw.`),
      asText(search, id),
    ];
  }
  const claims = search.claims(id, step);
  const start = search.pieces(0);
  const given = { vertices: numbered(start, "v"), edges: numbered(start, "e") };
  for (const part of [...vertices, ...edges]) part.mark = markOf(part);
  const groups = [...new Set(vertices.map((vertex) => vertex.group))].filter(Number.isInteger);
  const plain = (part) => !(groups.length && part.mark === "filled");
  const swatch = (group) => h("span", coloured(h("i.group"), group), `group ${group}`);
  const judged = edges.some((edge) => claims.has(edge.claim));
  return h(
    "figure.state",
    iconButton("Enlarge", ICONS.enlarge, enlarge),
    h("div.scrolls", network({ vertices, edges, directed: pieces.graph.directed }, given, claims)),
    legend(
      [...vertices, ...edges].filter(plain),
      judged && h("span", h("span.chip", "0.9"), "the judge's belief"),
      ...(groups.length <= MOST_SWATCHES ? groups.sort((a, b) => a - b).map(swatch) : []),
    ),
  );
}

function table(header, rows) {
  const grid = rows.every((row) =>
    row.every((cell) => [...cell.text].length <= (cell.mark ? 1 : 3)),
  );
  const line = (row) =>
    h(
      "tr",
      row.map((cell) => h(`td.${markOf(cell)}`, cell.text)),
    );
  const head =
    header.length > 0 &&
    h(
      "tr",
      header.map((title) => h("th", title)),
    );
  return h(
    "figure.state",
    h("div.scrolls", h(`table.board.${grid ? "grid" : ""}`, head, rows.map(line))),
    legend(rows.flat()),
  );
}

/** A single move is the node's title already. */
function asText(search, id) {
  const moves = search.moves(id).map((move) => h("li", typeset(move, search.maths)));
  return moves.length > (id ? 1 : 0) && h("figure.state", h("ol.moves", moves));
}

/** The same picture over the whole window, for a graph whose names are small in the panel. */
function enlarge({ currentTarget: button }) {
  const figure = button.closest("figure").cloneNode(true);
  const picture = figure.querySelector(".network");
  picture.style.minWidth = `${picture.viewBox.baseVal.width}px`;
  figure
    .querySelector("button")
    .replaceWith(iconButton("Close", ICONS.close, () => dialog.close()));
  const dialog = h("dialog.enlarged", { onclose: () => dialog.remove() }, figure);
  button.after(dialog);
  dialog.showModal();
}

function legend(parts, ...more) {
  const used = Object.entries(MARKS).filter(([mark]) => parts.some((part) => part.mark === mark));
  const keys = used.map(([mark, meaning]) => h("span", h(`i.mark.${mark}`), meaning));
  return h("figcaption.legend", keys, more);
}
