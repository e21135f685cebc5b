// One episode's search, and how it stood after any number of its events.

import { source } from "./source.js";
import { counted } from "./words.js";

export class Search {
  #fetched = new Map();
  #replaced;

  constructor(tree) {
    const { nodes, events } = Object.assign(this, tree);
    this.children = nodes.map(() => []);
    for (const node of nodes.slice(1)) this.children[node.parent].push(node.id);
    // Step n is the moment after n events. For each node and kind, the steps at which it happened.
    this.history = nodes.map(() => ({}));
    this.expansion = new Map();
    this.firstJudged = new Map();
    this.backtracks = [];
    this.last = events.length;
    /** The first release stored no history, so there the past is known only in part. */
    this.dated = tree.replaced != null;
    this.#replaced = Map.groupBy(tree.replaced ?? [], ({ step }) => events[step - 1].node);
    let expansions = 0;
    events.forEach(({ kind, node }, position) => {
      (this.history[node][kind] ??= []).push(position + 1);
      if (kind === "backtrack") this.backtracks.push(position + 1);
      if (kind === "expand") expansions += 1;
      if (kind === "expand" && !this.expansion.has(node)) this.expansion.set(node, expansions);
      if (kind !== "judge") return;
      for (const claim of Object.keys(this.judgement(node, position + 1).claims)) {
        if (!this.firstJudged.has(claim)) this.firstJudged.set(claim, node);
      }
    });
  }

  /** Ids from the root to the node. */
  path(id) {
    const path = [];
    for (let at = id; at != null; at = this.nodes[at].parent) path.push(at);
    return path.reverse();
  }

  moves(id) {
    const { moves, whole } = this.nodes[id];
    return whole ? moves : this.path(id).flatMap((at) => this.nodes[at].moves);
  }

  label(id, separator = "\n") {
    const { moves, fault } = this.nodes[id];
    if (id === 0) return moves.length ? `start, after ${counted(moves.length, "move")}` : "start";
    return moves.join(separator) || (fault ? `${fault} reply` : "no move");
  }

  times(kind, id, step) {
    return this.history[id][kind]?.filter((at) => at <= step).length ?? 0;
  }

  exists(id, step) {
    return id === 0 || this.times("add", id, step) > 0;
  }

  /** The children that a node had at a step. */
  childrenAt(id, step) {
    return this.children[id]?.filter((child) => this.exists(child, step)) ?? [];
  }

  /** Whether the search had made this node its answer. A failed episode has none. */
  isChosen(id, step) {
    return step === this.last && id === this.chosen && this.episode.stop !== "error";
  }

  /** The node that a step is about. At the end, it is the chosen one. */
  focus(step) {
    return step === this.last ? this.chosen : (this.events[step - 1]?.node ?? 0);
  }

  /** A node's `verdict`, `score`, `feedback` and `claims` at a step. They start out empty. */
  judgement(id, step) {
    const [node, { judge = [], prune = [] }] = [this.nodes[id], this.history[id]];
    const blank = { verdict: "", score: null, feedback: "", claims: {} };
    if (!(judge[0] <= step || prune[0] <= step)) return blank;
    if (this.dated) return this.#replaced.get(id)?.find((past) => step < past.step) ?? node;
    // Only the last verdict is known, and the last reason, which may be a pruning's.
    if (step < judge.at(-1)) return { ...blank, feedback: "Only its last verdict was stored." };
    return step < prune.at(-1) && node.verdict !== "broken" ? { ...node, feedback: "" } : node;
  }

  /** sound, broken, unknown or scored; or nothing, until it is judged. */
  verdict(id, step) {
    return this.judgement(id, step).verdict;
  }

  /** The graph node that was active when this node was last touched. */
  activeAt(id, step) {
    const touches = (event, position) => position < step && event.node === id && event.step;
    return this.events.findLast(touches)?.step;
  }

  /** The judge's probability for every claim on the path. */
  claims(id, step) {
    return new Map(this.path(id).flatMap((at) => Object.entries(this.judgement(at, step).claims)));
  }

  /** Each node holds only how its drawing differs from its parent's. */
  pieces(id) {
    return Object.assign({}, ...this.path(id).map((at) => this.nodes[at].drawing));
  }

  /** The positions of the calls that a node had at a step. */
  callsOf(id, step) {
    const { calls } = this.nodes[id];
    const dates = calls.map((_, place) => this.callStep(id, place));
    const latest = dates.includes(undefined) && this.#latestCall(step);
    const known = (call, place) => (dates[place] == null ? call <= latest : dates[place] <= step);
    return [...new Set(calls.filter(known))];
  }

  /** The step of the call in this place of a node's list, if that is known. */
  callStep(id, place) {
    const [node, { add, judge, note }] = [this.nodes[id], this.history[id]];
    const { role, step } = this.calls[node.calls[place]];
    if (this.dated) return step ?? undefined;
    if (role === "judge") return judge?.at(-1);
    return place === 0 && role === node.role ? add?.[0] : note?.at(-1);
  }

  /** Calls that belong to no node, such as a lead-in, a grader's, or one that did not fit. */
  looseCalls(step) {
    const [owned, latest] = [new Set(this.nodes.flatMap((n) => n.calls)), this.#latestCall(step)];
    return [...this.calls.keys()].filter((position) => !owned.has(position) && position <= latest);
  }

  /** Calls are listed in the order of their making, so all up to this one had been made. */
  #latestCall(step) {
    if (step === this.last) return Infinity;
    const made = this.nodes.flatMap(({ id, calls }) =>
      calls.filter((_, place) => this.callStep(id, place) <= step),
    );
    return made.reduce((latest, position) => Math.max(latest, position), -1);
  }

  /** A promise of the whole call, with its request and reply. */
  call(position) {
    const { key } = this.calls[position];
    if (!this.#fetched.has(key)) this.#fetched.set(key, source.call(key));
    return this.#fetched.get(key);
  }
}
