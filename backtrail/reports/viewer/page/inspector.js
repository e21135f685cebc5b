// All that is known of one node: its state, the judge's view of it, and its calls.

import { departure } from "./backtrack.js";
import { callList, refusedCall } from "./calls.js";
import { h } from "./dom.js";
import { drawState } from "./drawing.js";
import { forkOffer } from "./fork.js";
import { prose, typeset, verbatim } from "./prose.js";
import { outcomeBadge, share, spaced } from "./words.js";

const TONES = { sound: "good", broken: "bad", unknown: "warn" };
const section = (title, ...content) => h("section", h("h3", title), content);
const fold = (title, open, content) => h("details.fold", { open }, h("summary", title), content);

/** `call` is the position of a call to unfold. */
export function inspect(run, search, id, step, pick, call) {
  const { episode, traceback, failed_request: refused } = search;
  const node = search.nodes[id];
  const { feedback } = search.judgement(id, step);
  const [ended, own] = [step === search.last, search.callsOf(id, step)];
  const atEnd = ended && id === search.chosen;
  // The call that ended a search by not fitting belongs to no node, and is the last.
  const overflowed = atEnd && episode.stop === "too_long";
  const [unowned, grades] = [search.looseCalls(step), (at) => search.calls[at].role === "grader"];
  const loose = id === 0 || overflowed ? unowned.filter((at) => !grades(at)) : [];
  const grading = id === 0 || atEnd ? unowned.filter(grades) : [];
  const open = call ?? (overflowed ? loose.at(-1) : (own[0] ?? loose[0]));
  const facts = [
    feedback && h("p.remark", feedback),
    node.thought && section("Thought", prose(node.thought, search.maths)),
    node.observation != null && section("Observation", verbatim(node.observation)),
    claims(search, id, step, pick),
    own.length > 0 && section("Its calls", callList(search, id, own, open)),
    loose.length > 0 && section("Calls that belong to no node", callList(search, id, loose, open)),
    grading.length > 0 && section("Grading, in no arm's cost", callList(search, id, grading, open)),
    atEnd && refused && section("The request that failed", refusedCall(refused)),
    fold("Task", id === 0, h("pre", search.task)),
    ended && fold("Result", atEnd, result(search)),
    forkOffer(run, episode, node),
  ];
  return [
    heading(search, node, step),
    backtracked(search, step, pick),
    ended && episode.error && h("p.remark.bad", episode.error),
    ended && traceback && fold("Traceback", atEnd, h("pre.traceback", traceback)),
    atEnd && episode.mistake && h("p.remark.bad", `Mistake: ${spaced(episode.mistake)}`),
    h("div.body", drawState(search, id, step), h("div.facts", facts)),
  ];
}

function heading(search, node, step) {
  const { id } = node;
  const byKey = node.complete
    ? ["a wrong answer", "a right answer"]
    : ["off the right path", "on a right path"];
  const facts = [
    `Node ${id}`,
    node.role && `from the ${node.role}`,
    node.prior != null && `prior ${share(node.prior)}`,
    node.whole && "in place of the moves of #0",
    (id > 0 || search.fork) && node.viable != null && `${byKey[Number(node.viable)]}, by the key`,
  ];
  const title = h("h2.grow", typeset(search.label(id, "; "), search.maths));
  return h(
    "header",
    h("p.muted", facts.filter(Boolean).join(" · ")),
    h("div.title", title, verdictBadges(search, id, step)),
  );
}

export function verdictBadges(search, id, step) {
  const { verdict, score } = search.judgement(id, step);
  return [
    verdict && h(`span.badge.${TONES[verdict] ?? ""}`, `${verdict} ${share(score)}`),
    search.times("prune", id, step) > 0 && h("span.badge", "pruned"),
    search.isChosen(id, step) && h("span.badge.accent", "chosen"),
  ];
}

function backtracked(search, step, pick) {
  const { left, why } = departure(search, step) ?? {};
  const link = h("button.link", { onclick: () => pick(left) }, `#${left}`);
  return why && h("p.remark.turned", "The search leaves ", link, `. ${why}`);
}

function claims(search, id, step, pick) {
  const line = ([claim, value]) => {
    // A claim is weighed once an episode, so its call may stand under another node.
    const first = search.firstJudged.get(claim) ?? id;
    return h(
      "li",
      h("span.grow", claim),
      first !== id &&
        h("button.link", { title: "First judged there", onclick: () => pick(first) }, `#${first}`),
      h(
        `span.meter.${value === 0.5 ? "" : value < 0.5 ? "bad" : "good"}`,
        h("i", { style: { width: `${100 * (value ?? 0)}%` } }),
      ),
      h("span.number", share(value)),
    );
  };
  const fresh = search.judgement(id, step).claims;
  const own = Object.entries(fresh);
  const earlier = [...search.claims(id, step)].filter(([claim]) => !Object.hasOwn(fresh, claim));
  if (!search.verdict(id, step)) return null;
  if (!own.length && !earlier.length) return null;
  return section(
    "The judge's probability for each claim",
    h("ul.claims", own.map(line)),
    earlier.length > 0 &&
      h(
        "details",
        h("summary", `${earlier.length} earlier on this path`),
        h("ul.claims", earlier.map(line)),
      ),
  );
}

function stated(answer) {
  const parts = Object.entries(answer ?? {});
  return parts.map(([part, value]) => (parts.length > 1 ? `${part}: ${value}` : value)).join("; ");
}

const answers = ({ episode, gold }) => [
  ["answer", stated(episode.answer) || "none"],
  ...(gold && episode.outcome !== "correct" ? [["a right answer", stated(gold)]] : []),
];

const list = (facts) =>
  h(
    "dl",
    facts.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

function result(search) {
  const { metrics, tags, stop } = search.episode;
  const scores = Object.entries(metrics).map(([name, value]) => [spaced(name), share(value)]);
  return list([...answers(search), ["stop", spaced(stop)], ...scores, ...Object.entries(tags)]);
}

/** The last word of a conversation. */
export function ending(search) {
  const { episode } = search;
  const error = episode.error && h("p.remark.bad", episode.error);
  return h("footer", outcomeBadge(episode), error, list(answers(search)));
}
