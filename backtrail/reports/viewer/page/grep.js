// The search of an exported file, which has no server. It finds what `traces/search.py` finds.

const WHERE = ["question", "reply", "thinking", "observation", "prompt"];
/** The kinds of request that the user's code answers. */
export const FUNCTIONS = ["judge", "grade", "tool"];
export const [BEFORE, AFTER] = [40, 80];

/** Without case. Composed text keeps its length, so a place in one is a place in the other. */
export const folded = (text) =>
  text.normalize().replaceAll("İ", "i").toLowerCase().replaceAll("ς", "σ");

/** Episodes name their calls and their task by number, and calls name their prompts so. */
export function grep(wanted, episodes, calls, pieces) {
  const needle = folded(wanted);
  const excerpt = (text) => {
    const start = folded(text).indexOf(needle);
    if (start < 0) return "";
    return text.normalize().slice(Math.max(0, start - BEFORE), start + needle.length + AFTER);
  };
  const texts = [];
  for (const [before, piece] of pieces) {
    const previous = pieces[before]?.[1].slice(-(3 * needle.length + BEFORE)) ?? "";
    texts.push(texts[before] || excerpt(previous + piece));
  }
  const inCalls = calls.map(({ request, reply }) =>
    first([
      hit(FUNCTIONS.includes(request.kind) ? "observation" : "reply", excerpt(reply.text)),
      hit("thinking", excerpt(reply.thinking)),
      ...request.messages.map((turn) => hit("prompt", texts[turn.content])),
      ...request.options.map((option) => hit("prompt", excerpt(option))),
    ]),
  );
  return episodes.flatMap(({ arm, problem, repeat, task, calls, observations }) => {
    const found = first([
      hit("question", texts[task]),
      ...calls.map((number, call) => inCalls[number] && { ...inCalls[number], call }),
      ...observations.map((observation) => hit("observation", excerpt(observation))),
    ]);
    return found ? [{ arm, problem, repeat, ...found }] : [];
  });
}

const hit = (where, excerpt) => excerpt && { where, call: null, excerpt };
const rank = ({ where }) => WHERE.indexOf(where);
const first = (hits) =>
  hits.reduce((best, each) => (each && (!best || rank(each) < rank(best)) ? each : best), null);
