// The search tree: cards joined by curves, as they stood at a step.

import { departure } from "./backtrack.js";
import { Camera } from "./camera.js";
import { fill, h, iconButton, svg } from "./dom.js";
import { arrange, boundsOf, cardText, growsDown, measure } from "./tree_layout.js";
import { share } from "./words.js";

const ICONS = {
  in: "M7.3 3h1.4v4.3H13v1.4H8.7V13H7.3V8.7H3V7.3h4.3z",
  out: "M3 7.3h10v1.4H3z",
  fit: "M2 2h4.5v1.4H3.4v3.1H2zm7.5 0H14v4.5h-1.4V3.4H9.5zM2 9.5h1.4v3.1h3.1V14H2zm10.6 0H14V14H9.5v-1.4h3.1z",
};

const STROKES = ["plain", "unjudged", "broken", "sound", "abandoned", "chosen"];

export class Tree {
  #cards = new Map();
  #collapsed = new Set();

  /** `marked` is a node to flag as the place where two arms part. */
  constructor(search, picked, marked = null) {
    Object.assign(this, { search, picked, marked, sizes: measure(search) });
    this.downward = growsDown(search, this.sizes);
    this.links = STROKES.map((kind) => svg(`path.${kind}`));
    const world = `div.world.${this.downward ? "downward" : ""}`;
    this.layer = h(world, { role: "tree", "aria-label": "Search tree" });
    const lines = svg("g", this.links);
    const onclick = (event) => this.#click(event);
    const frame = h("div.frame", { onclick }, svg("svg.links", lines), this.layer);
    this.camera = new Camera(frame, [lines, this.layer], () => this.#paint());
    const tools = h(
      "div.tools",
      iconButton("Zoom in (+)", ICONS.in, () => this.camera.zoom(1.25)),
      iconButton("Zoom out (−)", ICONS.out, () => this.camera.zoom(0.8)),
      iconButton("Fit (F)", ICONS.fit, () => this.camera.fit()),
    );
    this.element = h("div.tree", frame, tools);
    this.#arrange();
    // It has a size only while it is on the page.
    const sized = new ResizeObserver(() => this.camera.resize(this.boxes.get(this.selected ?? 0)));
    sized.observe(frame);
  }

  show(selected, step) {
    Object.assign(this, { selected, step });
    const above = this.search.path(selected).slice(0, -1);
    if (above.filter((id) => this.#collapsed.delete(id)).length) this.#arrange();
    if (!this.element.isConnected) return;
    // At a backtrack, the node that was left too, as far as both fit.
    const left = this.boxes.get(departure(this.search, step)?.left);
    for (const box of [left, this.boxes.get(selected)]) if (box) this.camera.reveal(box);
  }

  toggle(id) {
    if (!this.search.children[id].length) return;
    const before = this.boxes.get(id);
    if (!this.#collapsed.delete(id)) this.#collapsed.add(id);
    this.#arrange();
    const [after, [across, down]] = [this.boxes.get(id), this.camera.scales()];
    const { x, y } = this.camera;
    this.camera.move(x + (before.x - after.x) * across, y + (before.y - after.y) * down);
    if (!this.boxes.has(this.selected)) this.picked(id);
  }

  /** The next or previous node that can be seen, in the order in which they were made. */
  neighbour(direction) {
    const ids = [...this.boxes.keys()].filter((id) => this.search.exists(id, this.step));
    return ids[ids.indexOf(this.selected) + direction] ?? this.selected;
  }

  #click({ target }) {
    const card = target.closest(".node");
    if (!card) return;
    if (target.closest(".knob")) this.toggle(Number(card.dataset.id));
    else this.picked(Number(card.dataset.id));
  }

  #arrange() {
    this.boxes = arrange(this.search, this.sizes, this.#collapsed, this.downward);
    this.camera.bounds = boundsOf(this.boxes);
  }

  #card(id) {
    const { score, viable } = this.search.nodes[id];
    const label = cardText(this.search, id).slice(0, 600);
    const order = this.search.expansion.get(id);
    const hint = `${order ? `Expansion ${order}. ` : ""}Click to collapse or open.`;
    return h(
      "div",
      {
        role: "treeitem",
        "aria-level": this.sizes.depths[id] + 1,
        "data-id": id,
        title: `#${id} ${label}`,
      },
      h("span.id", `#${id}`),
      h("span.label", label),
      score != null && h("span.value"),
      viable && id > 0 && h("i.viable"),
      (order || this.search.children[id].length > 0) && h("span.knob", { title: hint }, order),
    );
  }

  /** Only what is in sight is on the page, so that the size of the tree hardly matters. */
  #paint() {
    const { search, step, boxes, camera } = this;
    const [trail, abandoned] = [new Set(search.path(search.focus(step))), this.#abandoned()];
    const shapes = Object.fromEntries(STROKES.map((kind) => [kind, ""]));
    const [cards, sees] = [[], camera.sight()];
    for (const [id, box] of boxes) {
      const above = boxes.get(search.nodes[id].parent);
      if (!sees(box, above) || !search.exists(id, step)) continue;
      const kind = trail.has(id) ? "chosen" : abandoned.has(id) ? "abandoned" : "plain";
      if (above) shapes[kind] += curve(above, box, this.downward);
      if (camera.far) {
        const verdict = search.verdict(id, step);
        const tone = kind !== "plain" ? kind : verdict in shapes ? verdict : "unjudged";
        shapes[tone] += `M${box.x} ${box.y + box.height / 2}h${box.width}`;
      } else if (sees(box)) cards.push(this.#dressed(id, box, kind));
    }
    STROKES.forEach((kind, place) => this.links[place].setAttribute("d", shapes[kind]));
    const shown = this.layer.children;
    const same = shown.length === cards.length && cards.every((card, n) => card === shown[n]);
    if (!same) fill(this.layer, cards);
  }

  #dressed(id, { x, y, width, height }, kind) {
    const { search, step } = this;
    const card = this.#cards.get(id) ?? this.#cards.set(id, this.#card(id)).get(id);
    const states = {
      fault: search.nodes[id].fault,
      pruned: search.times("prune", id, step),
      expanded: search.times("expand", id, step),
      returned: search.times("backtrack", id, step),
      barren: !search.childrenAt(id, step).length,
      collapsed: this.#collapsed.has(id),
      trail: kind === "chosen",
      abandoned: kind === "abandoned",
      chosen: search.isChosen(id, step),
      selected: id === this.selected,
      parting: id === this.marked,
    };
    const held = Object.keys(states).filter((name) => states[name]);
    const { verdict, score } = search.judgement(id, step);
    card.className = ["node", verdict, ...held].join(" ");
    card.querySelector(".value")?.replaceChildren(verdict && share(score));
    card.ariaSelected = states.selected;
    card.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
    card.style.setProperty("--lines", this.sizes.lines[id]);
    return card;
  }

  /** At a backtrack, the path to where the search was. */
  #abandoned() {
    return new Set(this.search.path(departure(this.search, this.step)?.left));
  }
}

function curve(from, to, downward) {
  if (downward) {
    const [x1, y1, x2] = [from.x + from.width / 2, from.y + from.height, to.x + to.width / 2];
    const middle = (y1 + to.y) / 2;
    return `M${x1} ${y1}C${x1} ${to.y} ${x2} ${middle - 6} ${x2} ${to.y}`;
  }
  const [x1, y1, y2] = [from.x + from.width, from.y + from.height / 2, to.y + to.height / 2];
  const middle = (x1 + to.x) / 2 + 3;
  return `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${to.x} ${y2}`;
}

/** Of the signs that this tree has. */
export function treeLegend({ nodes, events }) {
  const judged = (verdict) => nodes.some((node) => node.verdict === verdict);
  const happened = (kind) => events.some((event) => event.kind === kind);
  const signs = [
    [true, h("i.key.trail"), "chosen path"],
    [judged("sound"), h("i.key.sound"), "judged sound"],
    [judged("broken"), h("i.key.broken"), "judged broken"],
    [judged("scored"), h("span.number", "0.5"), "the judge's score"],
    [happened("prune"), h("i.key.pruned"), "pruned"],
    [happened("expand"), h("span.knob", "1"), "order of expansion"],
    [happened("backtrack"), h("span.back", "↩"), "backtracked to"],
    [nodes.some((node) => node.id && node.viable), h("i.viable"), "right, by the key"],
  ];
  return h(
    "div.legend",
    signs.map(([used, ...sign]) => used && h("span", sign)),
  );
}
