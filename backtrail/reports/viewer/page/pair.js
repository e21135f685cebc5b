// Two arms on one problem, side by side, opened at the first move in which their answers part.

import { fill, h, menu } from "./dom.js";
import { forkNotice } from "./fork.js";
import { inspect } from "./inspector.js";
import { followed, place } from "./links.js";
import { episodeAddress, go, remember } from "./route.js";
import { Search } from "./search.js";
import { source } from "./source.js";
import { summary } from "./summary.js";
import { Tree } from "./tree.js";
import { shortened } from "./words.js";

const SIDES = ["a", "b"];

export async function pair(run, parameters) {
  const { problem = "" } = parameters;
  const repeat = Number(parameters.repeat ?? 0);
  const load = async (side) =>
    new Search(await source.tree(parameters[side] ?? "", problem, repeat));
  const searches = await Promise.all(SIDES.map(load));
  const moves = searches.map((search) => search.moves(search.chosen));
  const move = firstDifference(...moves);
  const step = firstDifference(...searches.map(doings));

  const column = (search, number) => {
    const side = SIDES[number];
    const link = followed(search, {
      node: parameters[`node_${side}`],
      tree: parameters[`tree_${side}`],
    });
    const [inspector, open] = [h("div.inspector"), h("a", "Open")];
    const show = (node) => {
      tree.show(node, search.last);
      fill(inspector, inspect(run, search, node, search.last, pick));
      open.href = episodeAddress(search.episode, place(search, node));
    };
    const pick = (node) => {
      show(node);
      remember({ [`node_${side}`]: node, [`tree_${side}`]: search.fingerprint });
      link.notice?.remove();
    };
    const parting = move != null ? holding(search, move) : search.events[step]?.node;
    const tree = new Tree(search, pick, parting);
    show(link.node ?? parting ?? search.chosen);
    const swap = (arm) =>
      go("pair", {
        problem,
        repeat: repeat || null,
        a: parameters.a,
        b: parameters.b,
        [side]: arm,
      });
    const header = h(
      "header.strip",
      menu(
        `Arm ${side.toUpperCase()}`,
        run.arms.map((arm) => arm.name),
        search.episode.arm,
        swap,
      ),
      summary(search, run.arm(search.episode.arm)),
      open,
      link.notice,
    );
    return h("section.side", header, tree.element, inspector);
  };

  const banner = h(
    "header.strip.verdict",
    h("h1", problem, repeat > 0 && h("span.muted", ` repeat ${repeat}`)),
    h("p.grow", answersPart(searches, moves, move)),
    h("p.muted", searchesPart(searches, step)),
  );
  const sides = h("div.sides", searches.map(column));
  const element = h("div.screen", banner, forkNotice(searches[0]), sides);
  return { element, title: `${parameters.a} and ${parameters.b} on ${problem}` };
}

function firstDifference(first, second) {
  const longer = first.length > second.length ? first : second;
  const position = longer.findIndex((_, at) => first[at] !== second[at]);
  return position < 0 ? null : position;
}

/** Its events, in a form that is equal where two searches did the same. */
function doings(search) {
  return search.events.map(({ kind, node }, position) => {
    const { parent, moves } = search.nodes[node];
    const verdict = kind === "judge" && search.verdict(node, position + 1);
    return JSON.stringify([kind, node, parent, moves, verdict]);
  });
}

/** The node of the chosen path that makes the move at this position, or the path's end. */
function holding(search, position) {
  let made = 0;
  const reaches = (id) => (made += search.nodes[id].moves.length) > position;
  return search.path(search.chosen).find(reaches) ?? search.chosen;
}

function sameAnswer(...searches) {
  const [a, b] = searches.map(({ episode }) => Object.entries(episode.answer ?? {}).sort());
  return a.length > 0 && JSON.stringify(a) === JSON.stringify(b);
}

function answersPart(searches, moves, position) {
  if (position == null)
    return moves[0].length ? "Both end with the same moves." : "Neither made a move.";
  const [a, b] = moves.map((made, place) => [
    searches[place].episode.arm,
    position < made.length ? [" takes ", h("mark", shortened(made[position], 80))] : " stops",
  ]);
  const where = `at move ${position + 1}: `;
  const lead = sameAnswer(...searches)
    ? [h("strong", "Both give the same answer. "), `Their moves first differ ${where}`]
    : h("strong", `They part ${where}`);
  return [lead, a, " and ", b];
}

function searchesPart(searches, position) {
  if (position == null) return "The searches are the same, step for step.";
  const [a, b] = searches.map((search) => {
    // The shorter search may have ended before that step.
    const href = episodeAddress(
      search.episode,
      place(search, null, Math.min(position + 1, search.last)),
    );
    return h("a", { href }, search.episode.arm);
  });
  return [`The searches first differ at step ${position + 1}: `, a, ", ", b];
}
