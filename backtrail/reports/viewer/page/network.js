// A graph drawing: short names in circles, long ones in pills, and the judge's belief on its edges.

import { svg, textWidth } from "./dom.js";
import { overlap } from "./network_clutter.js";
import { place } from "./network_layout.js";
import { along, routes } from "./network_routes.js";
import { tiers } from "./network_tiers.js";
import { share, shortened } from "./words.js";

const [FONT, SMALL, TINY, CHIP] = [11.5, 10, 8.5, 29];
const SPOTS = [0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74];
const SIDES = [0, 1].flatMap((x) => [1, -1].map((side) => [x * side, (1 - x) * side]));
const layouts = new Map();

/** `given` is the start's graph. It alone shapes the layout, so vertices stay put between nodes. */
export function network({ vertices, edges, directed }, given, claims) {
  const ids = new Set(vertices.map((vertex) => vertex.id));
  const drawn = edges.filter((edge) => ids.has(edge.source) && ids.has(edge.target));
  const { width, height, points } = layoutFor(vertices, drawn, directed, given);
  const round = short(vertices);
  const boxes = new Map(vertices.map((v, at) => [v.id, { ...points[at], ...sizeOf(v, round) }]));
  const groups = new Map(vertices.map((vertex) => [vertex.id, vertex.group]));
  const taken = [...boxes.values()];
  const lines = routes(drawn, boxes, given.edges, { width, height });
  const marked = (a, b) => Boolean(a.edge.mark) - Boolean(b.edge.mark);
  return svg(
    "svg.network",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The state" },
    lines.sort(marked).map((line) => stroke(line, directed, groups)),
    vertices.map((vertex) => shape(vertex, boxes.get(vertex.id))),
    // Those of marked edges come first to the free spots, and lie on top.
    lines.toReversed().map((line) => caption(line, claims, taken)).reverse(),
  );
}

const short = (vertices) => vertices.every((vertex) => vertex.label.length <= 3);
const nameOf = (vertex) => shortened(vertex.label, 24);
const noteOf = (vertex) => shortened(vertex.note ?? "", 16).toUpperCase();
const noteWidth = (vertex) => (vertex.note ? textWidth(noteOf(vertex), TINY) + 5 : 0);

function sizeOf(vertex, round) {
  const padding = round && !vertex.note ? 8 : 16;
  const width = textWidth(nameOf(vertex), FONT) + padding + noteWidth(vertex);
  return { width: Math.max(24, width), height: 24 };
}

function layoutFor(vertices, edges, directed, given) {
  const ranks = new Map(vertices.map((vertex, rank) => [vertex.id, rank]));
  const old = new Set(given.vertices.map((vertex) => vertex.id));
  const added = edges.filter((edge) => !old.has(edge.source) || !old.has(edge.target));
  const links = [...(given.edges.length ? [...given.edges, ...added] : edges)]
    .filter((edge) => ranks.has(edge.source) && ranks.has(edge.target))
    .map(({ source, target, label }) => {
      const width = label ? textWidth(shortened(label, 22), SMALL) + 6 + CHIP : 0;
      return [ranks.get(source), ranks.get(target), width];
    });
  const first = new Map(given.vertices.map((vertex) => [vertex.id, vertex]));
  const named = vertices.map((vertex) => first.get(vertex.id) ?? vertex);
  const round = short(named);
  const widths = named.map((vertex) => sizeOf(vertex, round).width);
  const key = JSON.stringify([widths, links]);
  if (!layouts.has(key)) {
    // An open vertex may yet be given a name, so it gets the room of the longest.
    const room = (width, at) => (named[at].mark === "open" ? Math.max(...widths) : width);
    const built = directed && !given.edges.length && tiers(widths, links);
    layouts.set(key, built || place(widths.map(room), links));
  }
  return layouts.get(key);
}

function stroke({ edge, points }, directed, groups) {
  const group =
    groups.get(edge.source) === groups.get(edge.target) ? groups.get(edge.source) : null;
  const [via, to] = [points.at(-4) ?? points[0], points.at(-1)];
  const turn = (Math.atan2(to.y - via.y, to.x - via.x) * 180) / Math.PI;
  const corners = points.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`);
  const element = svg(
    `g.edge.${edge.mark}.${edge.directed ? "one-way" : ""}`,
    { "data-source": edge.source, "data-target": edge.target },
    svg("title", edge.claim || edge.label),
    svg("polyline.line", { points: corners.join(" ") }),
    (directed || edge.directed) &&
      svg("path.head", {
        d: "M1 0l-8 3.6v-7.2z",
        transform: `translate(${to.x} ${to.y}) rotate(${turn})`,
      }),
  );
  return coloured(element, group);
}

/** At the spot on the edge, or else beside it, where it covers least of what is `taken`. */
function caption({ edge, points }, claims, taken) {
  const [label, judged] = [shortened(edge.label, 22), claims.has(edge.claim)];
  if (!label && !judged) return null;
  const belief = claims.get(edge.claim);
  // A sign or a step's number has a ring, or it would be lost among the dashes of its edge.
  const kind = /^\d+(,|$)/.test(label) ? "ringed" : label.length === 1 ? "ringed.sign" : "";
  const wordsWidth = label.length === 1 ? 16 : label ? textWidth(label, SMALL) + (kind ? 12 : 8) : 0;
  const size = { width: wordsWidth + CHIP * judged, height: 16 };
  const [on, to] = [SPOTS.map((t) => along(points, t)), points.at(-1)];
  const aside = SIDES.map(([x, y]) => ({
    x: on[0].x + x * (size.width / 2 + 3),
    y: on[0].y + y * (size.height / 2 + 3),
  }));
  taken.push({ ...to, width: 14, height: 14 });
  const spots = [...on, ...aside].map((point) => ({ ...point, ...size }));
  const covered = spots.map((box) => taken.reduce((sum, other) => sum + overlap(box, other), 0));
  const spot = spots[covered.indexOf(Math.min(...covered))];
  taken.push(spot);
  return svg(
    `g.caption.${edge.mark}.${kind}`,
    { transform: `translate(${spot.x - size.width / 2} ${spot.y})` },
    svg("title", edge.claim || edge.label),
    label && svg("rect", { y: -8, width: wordsWidth, height: 16, rx: 8 }),
    label && svg("text", { x: wordsWidth / 2 }, label === "-" ? "−" : label),
    judged &&
      svg(
        `g.belief.${belief == null || belief === 0.5 ? "" : belief < 0.5 ? "no" : "yes"}`,
        svg("rect", { x: wordsWidth, y: -7, width: CHIP, height: 14, rx: 7 }),
        svg("text", { x: wordsWidth + CHIP / 2 }, share(belief)),
      ),
  );
}

function shape(vertex, { x, y, width, height }) {
  const element = svg(
    `g.vertex.${vertex.mark}.${vertex.fresh ? "fresh" : ""}.${vertex.note ? "noted" : ""}`,
    { "data-id": vertex.id },
    svg("title", vertex.label + (vertex.group == null ? "" : `, group ${vertex.group}`)),
    svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: height / 2 }),
    svg("text", { x, y }, vertex.note && svg("tspan", `${noteOf(vertex)} `), nameOf(vertex)),
  );
  return coloured(element, vertex.group);
}

/** Hues run from yellow to violet, since red means broken. The golden ratio keeps them apart. */
export function coloured(element, group) {
  if (!Number.isInteger(group)) return element;
  const place = Math.abs(group);
  element.style.setProperty("--hue", 90 + 215 * ((0.14 + 0.618 * place) % 1));
  element.style.setProperty("--shade", Math.floor((place + 5) / 3) % 2);
  element.classList.add("grouped");
  return element;
}
