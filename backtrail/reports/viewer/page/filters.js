// Which episodes the list's address asks for, and the menus that change it.

import { h, menu } from "./dom.js";
import { folded } from "./grep.js";
import { keyOf, trial } from "./run.js";
import { isRight, isWrong, spaced } from "./words.js";

export const FILTERS = ["grep", "q", "arm", "outcome", "cause", "mistake", "tag", "right", "wrong"];
const NOT_CORRECT = "not_correct";
const MOST_OPTIONS = 500;

export const tagsOf = ({ tags }) => Object.entries(tags).map(([name, value]) => `${name}=${value}`);

export function menus(run, index, filters, change) {
  const choose = (name, label, any, options) =>
    menu(label, [["", any], ...options], filters[name], (value) => change({ [name]: value }));
  const found = (values) => [...new Set(values)].filter(Boolean).sort().slice(0, MOST_OPTIONS);
  const worded = (names) => names.map((name) => [name, spaced(name)]);
  const of = (field) => found(index.map((episode) => episode[field]));
  const arms = run.arms.map((arm) => arm.name);
  return [
    choose("arm", "Arm", "Any arm", arms),
    choose("outcome", "Outcome", "Any outcome", worded([NOT_CORRECT, ...of("outcome")])),
    choose("cause", "Cause", "Any cause", worded(of("cause"))),
    (filters.mistake || of("mistake").length > 0) &&
      choose("mistake", "Mistake", "Any mistake", of("mistake")),
    choose("tag", "Tag", "Any tag", found(index.flatMap(tagsOf))),
    arms.length > 1 &&
      h(
        "span.versus",
        choose("right", "Right arm", "Arm…", arms),
        "right and",
        choose("wrong", "Wrong arm", "Arm…", arms),
        "wrong",
      ),
  ];
}

/** With `right` and `wrong` and no arm, the wrong arm's episodes are listed: they have a cause. */
export function matching(index, hits, { q, outcome, cause, mistake, tag, right, wrong, arm }) {
  const trials = (name, test) =>
    new Set(index.filter((episode) => episode.arm === name && test(episode)).map(trial));
  const listed = arm || wrong || right;
  const won = right && trials(right, isRight);
  const lost = wrong && trials(wrong, isWrong);
  const words = folded(q ?? "").match(/\S+/g);
  const mentions = (episode) => {
    const fields = ["problem", "arm", "outcome", "cause", "answer", "mistake", "error"];
    const text = folded([...fields.map((field) => episode[field]), ...tagsOf(episode)].join(" "));
    return words.every((word) => text.includes(word));
  };
  return index.filter(
    (episode) =>
      (!listed || episode.arm === listed) &&
      (!outcome || (outcome === NOT_CORRECT ? isWrong(episode) : episode.outcome === outcome)) &&
      (!cause || episode.cause === cause) &&
      (!mistake || episode.mistake === mistake) &&
      (!tag || tagsOf(episode).includes(tag)) &&
      (!won || won.has(trial(episode))) &&
      (!lost || lost.has(trial(episode))) &&
      (!hits || hits.has(keyOf(episode))) &&
      (!words || mentions(episode)),
  );
}
