// What a backtrack left, and how that node stood. A search gives no reasons, so these are facts.

import { counted, share } from "./words.js";

/** Null unless the event of this step is a backtrack. */
export function departure(search, step) {
  const [before, event] = [search.events[step - 2], search.events[step - 1]];
  if (event?.kind !== "backtrack") return null;
  const left = leftNode(search, before?.node ?? 0, event.node, step);
  return { left, why: standing(search, left, step) };
}

const rejected = (search, id, step) =>
  search.nodes[id].fault ||
  search.times("prune", id, step) > 0 ||
  search.verdict(id, step) === "broken";

/** The last event may have been about one of several children. Their parent was then left. */
function leftNode(search, touched, target, step) {
  const { parent } = search.nodes[touched];
  const own = parent == null || parent === target || search.times("expand", touched, step) > 0;
  return own || search.events[step - 2].kind === "backtrack" ? touched : parent;
}

function standing(search, id, step) {
  const { verdict, score, feedback } = search.judgement(id, step);
  const children = search.childrenAt(id, step);
  const pruned = search.times("prune", id, step) > 0;
  if (search.nodes[id].fault) return `Its reply was ${search.nodes[id].fault}.`;
  if (pruned || (verdict === "broken" && !children.length)) {
    return `It was ${pruned ? "pruned" : "judged broken"}. ${feedback}`.trim();
  }
  if (children.length) return outlook(search, children, step);
  if (search.times("expand", id, step)) return "It gave no new move.";
  return verdict ? `It scored ${share(score)}.` : "It had not been judged.";
}

function outlook(search, children, step) {
  const open = children.filter((id) => !rejected(search, id, step));
  if (!open.length) {
    const reasons = children.map((id) => search.judgement(id, step).feedback).filter(Boolean);
    const all =
      children.length > 1 ? `All ${children.length} moves from it were` : "Its one move was";
    return [`${all} rejected.`, ...[...new Set(reasons)].slice(0, 3)].join("\n");
  }
  const scores = open.map((id) => search.judgement(id, step).score).filter((each) => each != null);
  const best = scores.length ? `, and the best scored ${share(Math.max(...scores))}` : "";
  return `Of its ${counted(children.length, "move")}, ${open.length} had not been rejected${best}.`;
}
