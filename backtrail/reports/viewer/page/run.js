// The run as it was at one moment. A new one is made when its journal has changed.

import { source } from "./source.js";

export class Run {
  #kept = new Map();

  constructor(overview) {
    Object.assign(this, overview);
    this.stamp = JSON.stringify(overview);
    this.ended = Object.values(overview.outcomes).reduce((sum, number) => sum + number, 0);
    this.planned = overview.arms.reduce((sum, arm) => sum + arm.planned, 0);
  }

  arm(name) {
    return this.arms.find((arm) => arm.name === name);
  }

  index() {
    return this.#once("index", "", () => source.index().then(byProblem));
  }

  comparison(metric) {
    return this.#once("comparison", metric, source.comparison);
  }

  figures(metric) {
    return this.#once("figures", metric, source.figures);
  }

  /** Where each episode that has the text has it, by `keyOf`. */
  search(text) {
    const byEpisode = (hits) => new Map(hits.map((hit) => [keyOf(hit), hit]));
    return this.#once("search", text, () => source.search(text).then(byEpisode));
  }

  /** The latest answer of each kind is kept, unless it is an error. */
  #once(kind, argument, ask) {
    if (this.#kept.get(kind)?.argument !== argument) {
      const answer = ask(argument);
      this.#kept.set(kind, { argument, answer });
      answer.catch(() => this.#kept.delete(kind));
    }
    return this.#kept.get(kind).answer;
  }
}

/** So that the arms' episodes of one problem stand together. */
const byProblem = (index) => [...Map.groupBy(index, trial).values()].flat();

export const keyOf = ({ arm, problem, repeat }) => JSON.stringify([arm, problem, repeat]);

/** Episodes of different arms are a pair when this is the same. */
export const trial = (episode) => `${episode.repeat} ${episode.problem}`;
