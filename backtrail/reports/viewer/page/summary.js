// How an episode ended, and what it cost, in one line.

import { h } from "./dom.js";
import { CAUSES, counted, outcomeBadge, spaced, standing } from "./words.js";

export function summary({ episode, nodes, events }, arm) {
  const { cause, stop, calls, usd, price, unmetered, functions } = episode;
  const backtracks = events.filter((event) => event.kind === "backtrack").length;
  const facts = [
    !["finished", "error"].includes(stop) && `stop: ${spaced(stop)}`,
    counted(nodes.length, "node"),
    backtracks && counted(backtracks, "backtrack"),
    unmetered ? "cost unknown" : counted(calls, "call"),
    calls && counted(episode.input_tokens + episode.output_tokens, "token"),
    usd && price,
    functions.tool && counted(functions.tool.calls, "tool call"),
  ];
  return h(
    "div.summary",
    standing(arm),
    outcomeBadge(episode),
    cause && cause !== episode.outcome && h("span", { title: CAUSES[cause] }, spaced(cause)),
    h("span.muted", facts.filter(Boolean).join(" · ")),
  );
}
