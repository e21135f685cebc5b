// An episode as a conversation: the task, and then each turn of one branch of the tree.

import { fill, h, iconButton } from "./dom.js";
import { ending, verdictBadges } from "./inspector.js";
import { ICONS } from "./timeline.js";
import { aside, opening, said } from "./turns.js";

export class Conversation {
  #parts = new Map();
  #turns = new Map();

  constructor(search, picked) {
    Object.assign(this, { search, picked });
    this.element = h("div.conversation", { tabindex: 0, "aria-label": "Conversation" });
  }

  show(selected, step) {
    // An earlier attempt that is picked stays among the turns that it was read with.
    const stays = this.#turns.has(selected) && step === this.step;
    Object.assign(this, { selected, step });
    if (!stays) {
      this.#turns = new Map(turnsOf(this.search, selected, step).map((id) => [id, this.#turn(id)]));
      const ended = step === this.search.last && this.#turns.has(this.search.chosen);
      fill(this.element, [...this.#turns.values()], ended && ending(this.search));
    }
    this.#turns.forEach((turn, id) => turn.classList.toggle("selected", id === selected));
  }

  /** Scroll to the selected turn, once the replies above it have come. */
  async reveal() {
    await Promise.allSettled([...this.#parts.values()].map((part) => part.loaded));
    this.#turns.get(this.selected)?.firstChild.scrollIntoView({ block: "nearest" });
  }

  /** The next or previous turn. */
  neighbour(direction) {
    const ids = [...this.#turns.keys()];
    return ids[ids.indexOf(this.selected) + direction] ?? this.selected;
  }

  #turn(id) {
    const { search, step } = this;
    const { verdict, feedback } = search.judgement(id, step);
    const parts = [
      this.#part(`node ${id}`, () => (id ? said(search, id) : opening(search))),
      notesOf(search, id, step).map((call) =>
        this.#part(`call ${call}`, () => aside(search, call)),
      ),
      feedback && h("p.remark", verdict && h("span.muted", "judge "), feedback),
    ];
    const name = id ? [`#${id} `, h("strong", search.nodes[id].role)] : h("strong", "task");
    const title = h(
      "button.link",
      { title: "Show its prompts", onclick: () => this.picked(id) },
      name,
    );
    const header = h("header", title, verdictBadges(search, id, step), this.#switch(id));
    return h("article", { "data-id": id }, header, parts);
  }

  /** Each is made once, so that what the reader has unfolded stays so. */
  #part(name, make) {
    if (!this.#parts.has(name)) this.#parts.set(name, make());
    return this.#parts.get(name).element;
  }

  /** Leads to the other branches that begin where this turn does. */
  #switch(id) {
    const { search, step } = this;
    const others = search.childrenAt(search.nodes[id].parent, step);
    const place = others.indexOf(id);
    const to = (label, icon, direction) => {
      const button = iconButton(label, icon, () => this.picked(others[place + direction]));
      return Object.assign(button, { disabled: others[place + direction] == null });
    };
    return (
      others.length > 1 &&
      h(
        "span.branches",
        to("Previous branch", ICONS.back, -1),
        `${place + 1} of ${others.length}`,
        to("Next branch", ICONS.on, 1),
      )
    );
  }
}

/** The ids of the branch through a node, each after the earlier attempts that it followed. */
export function turnsOf(search, id, step) {
  const [branch, chosen] = [search.path(id), new Set(search.path(search.focus(step)))];
  for (;;) {
    const onward = search.childrenAt(branch.at(-1), step);
    if (!onward.length) break;
    branch.push(onward.find((at) => chosen.has(at)) ?? onward.at(-1));
  }
  const attempts = search.nodes.filter(({ role, fault }) => role === "solver" || fault);
  return [...new Set(branch.flatMap((at) => [...leadingTo(search, at, attempts), at]))];
}

/** The turns of the attempts that began beside a node, and had failed or been judged before it. */
function leadingTo(search, id, attempts) {
  const [{ parent }, added] = [search.nodes[id], search.history[id].add?.[0]];
  const ended = ({ id: at, fault }) =>
    at < id &&
    (search.times("judge", at, added) + search.times("note", at, added) > 0 ||
      (fault && search.nodes[at].parent === parent));
  return attempts.filter(ended).flatMap((attempt) => {
    const path = search.path(attempt.id);
    return path.includes(parent) ? path.slice(path.indexOf(parent) + 1) : [];
  });
}

/** The calls that the controller made about a node by itself, such as a critic's. */
function notesOf(search, id, step) {
  const noted = (_, place) => search.history[id].note?.includes(search.callStep(id, place));
  const notes = new Set(search.nodes[id].calls.filter(noted));
  return search.callsOf(id, step).filter((call) => notes.has(call));
}
