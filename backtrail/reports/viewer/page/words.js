// How numbers, outcomes and arms are written.

import { h } from "./dom.js";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export const count = (number) => whole.format(number);
export const counted = (number, noun, plural = `${noun}s`) =>
  `${count(number)} ${number === 1 ? noun : plural}`;
export const spaced = (name) => name.replaceAll("_", " ");
export const share = (value) => (value == null ? "?" : value.toFixed(2));
export const duration = (seconds) =>
  seconds < 1 ? `${count(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
export const shortened = (text, most) =>
  text.length > most ? `${text.slice(0, most - 1).trimEnd()}…` : text;

export const CAUSES = {
  never_proposed: "No right answer, or no right next move, was ever proposed",
  pruned: "A right branch was proposed, and rejected or left",
  false_accept: "The judge accepted a wrong answer, which ended the search",
  not_selected: "A right answer was reached, and another was chosen",
  unparseable: "The reply could not be read",
  truncated: "The reply was cut off at its cap, max_tokens",
  too_long: "A prompt did not fit the model's context",
  budget: "A budget or the step limit ended the search while a right state was untried",
  error: "The episode failed",
  unknown: "The key grades only whole answers, so it cannot tell where the search went wrong",
};

export const isRight = (episode) => episode.outcome === "correct";
export const isWrong = (episode) => !["correct", "ungraded"].includes(episode.outcome);

export function outcomeBadge({ outcome }) {
  const tones = { correct: "good", wrong: "bad", failed: "bad", ungraded: "" };
  return h(`span.badge.${tones[outcome] ?? "warn"}`, spaced(outcome));
}

const STANDINGS = {
  control: "It uses no model",
  oracle: "It has help from the answer key",
  simulated: "A script stands in for the model",
};

export const standing = (arm) =>
  Object.entries(STANDINGS).map(
    ([mark, title]) => arm?.[mark] && h("span.badge.outline", { title }, mark),
  );

export function agents(arm) {
  const models = new Map(Object.entries(arm.models));
  const named = ([role, source]) =>
    `${role}: ${source.replace(/^(model|@\S+)/, () => models.get(role))}`;
  return Object.entries(arm.agents).map(named).join(" · ");
}
