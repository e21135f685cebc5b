// What was said in one turn of a conversation. Each is `{element, loaded}`: replies come late.

import { fill, h } from "./dom.js";
import { FUNCTIONS } from "./grep.js";
import { prose, shortenable, verbatim } from "./prose.js";
import { counted, share } from "./words.js";

const REPLY_LINES = 80;

export const isFunction = ({ request }) => FUNCTIONS.includes(request.kind);

const readable = (text, maths) => text && shortenable(prose(text, maths), text, REPLY_LINES);
const labelled = (label, kind, content) => h(`div.labelled.${kind}`, h("span.who", label), content);
const toolCall = (text) => labelled("call", "tool-call", verbatim(text));
const observed = (text) =>
  labelled("observation", "observation", text ? verbatim(text) : h("p.muted", "(empty)"));

/** Its content is built when it is first opened, since thinking can run to many pages. */
function folded(title, content) {
  const ontoggle = () => fold.children.length === 1 && fold.append(content());
  const fold = h("details.fold", { ontoggle }, h("summary", title));
  return fold;
}

const sized = (title, text) => `${title}, ${counted(text.length, "character")}`;

function thinking({ reply: { thinking: text }, maths }) {
  return text && folded(sized("Thinking", text), () => h("div.thinking", prose(text, maths)));
}

/** A reply's words, and then the tools that it calls. */
function written({ spoken, tool_calls, reply, maths }) {
  return [
    readable(spoken ?? reply.text, maths),
    tool_calls?.map(toolCall),
    reply.finish === "length" && h("p.remark.bad", "The reply was cut off at its cap."),
  ];
}

function later(call, content) {
  const element = h("div.said");
  const failed = (error) => fill(element, h("p.remark.bad", error.message));
  return { element, loaded: call.then((found) => fill(element, content(found)), failed) };
}

/** The task, and in a fork the steps that were made before it began. */
export function opening({ task, maths, fork }) {
  const step = ({ move, tool, thought, observation = "" }) =>
    tool ? [readable(thought, maths), toolCall(move), observed(observation)] : prose(move, maths);
  const title = h("strong", "Before the fork");
  const before = fork?.steps.length > 0 && h("div.said.aside", title, fork.steps.map(step));
  return { element: h("div.said", shortenable(prose(task, maths), task), before) };
}

/** A tool call, a whole answer or a step. */
export function said(search, id) {
  const node = search.nodes[id];
  const moves = node.moves.join("\n");
  const makes = (call, place) =>
    search.callStep(id, place) <= search.history[id].add?.[0] && search.calls[call].role !== "tool";
  const position = node.calls.find(makes);
  return later(position == null ? Promise.resolve() : search.call(position), (call) => {
    const wrote = call?.request.kind === "generate" && call;
    const thought = [wrote && thinking(wrote), readable(node.thought, search.maths)];
    if (node.observation != null) return [thought, toolCall(moves), observed(node.observation)];
    const step = readable(moves, search.maths);
    if (!wrote) return [thought, step];
    if (node.role === "solver" || node.fault) {
      const read = moves && !wrote.reply.text.trimEnd().endsWith(moves);
      return [thinking(wrote), written(wrote), read && labelled("read as", "read", step)];
    }
    // A proposer's reply may hold its reasons, and the moves of other branches.
    const whole = () => h("div.said", written(wrote));
    const more = wrote.reply.text.trim() !== moves;
    return [thought, more && folded(sized("Whole reply", wrote.reply.text), whole), step];
  });
}

/** A call that made no node: what was new in its request, and then its reply. */
export function aside(search, position) {
  const { role } = search.calls[position];
  const part = later(search.call(position), (call) => {
    const { request, reply } = call;
    const title = h("p.speaker", h("strong", role), h("span.faint", ` call ${position}`));
    if (isFunction(call)) {
      return [
        title,
        toolCall(`${call.model} ${request.messages[0]?.content}`),
        observed(reply.text),
      ];
    }
    const fresh = request.messages.slice(
      request.messages.findLastIndex((turn) => turn.role === "assistant") + 1,
    );
    const asked = fresh
      .filter((turn) => turn.role !== "tool")
      .map((turn) => turn.content)
      .join("\n\n");
    return [
      title,
      asked && folded(sized("Prompt", asked), () => h("pre", asked)),
      fresh.filter((turn) => turn.role === "tool").map((turn) => observed(turn.content)),
      thinking(call),
      written(call),
      reply.scores.length > 0 && labelled("scores", "read", reply.scores.map(share).join(", ")),
    ];
  });
  part.element.classList.add("aside");
  return part;
}
