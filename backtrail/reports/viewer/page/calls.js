// Calls, word for word. They are fetched only when their node is looked at.

import { fill, h } from "./dom.js";
import { verbatim } from "./prose.js";
import { isFunction } from "./turns.js";
import { count, counted, duration, share } from "./words.js";

const AT_ONCE = 12;
const FINISHES = { length: "cut off at its cap", too_long: "the prompt did not fit" };

/** The call at the position `open` is unfolded, and is listed however late it comes. */
export function callList(search, id, positions, open = positions[0]) {
  const shown = Math.max(AT_ONCE, positions.indexOf(open) + 1);
  const rest = positions.slice(shown);
  const more = (event) => event.target.replaceWith(callList(search, id, rest, null));
  return h(
    "div.calls",
    positions.slice(0, shown).map((at) => callCard(search, id, at, at === open)),
    rest.length > 0 && h("button", { onclick: more }, `${count(rest.length)} more`),
  );
}

function callCard(search, id, position, open) {
  const { role } = search.calls[position];
  const name = () => [h("strong", role), h("span.faint.grow", `call ${position}`)];
  const card = h("details.call", { open, "data-position": position }, h("summary", name()));
  const complete = (call) => {
    const about = purpose(search.dated ? search.calls[position] : guessed(search, id, role, call));
    const summary = h("summary", name(), h("span.muted", cost(call)), about && h("p", about));
    fill(card, summary, isFunction(call) ? functionBody(call) : body(call));
  };
  search.call(position).then(complete, (error) => card.append(h("p.remark.bad", error.message)));
  return card;
}

/** A request that the server would not answer. It is not among the episode's calls. */
export const refusedCall = (request) =>
  h("details.call", { open: true }, h("summary", h("strong", "No reply")), asked(request));

const purpose = ({ round, judge, claim }) =>
  [round && `round ${round}`, judge && `judge ${judge}`, claim].filter(Boolean).join(" · ");

/** The first release stored no purposes. A prompt that has just one of the claims tells them. */
function guessed(search, id, role, { request: { messages } }) {
  const opening = messages.find((turn) => turn.role === "user")?.content ?? "";
  const claims = [...search.claims(id, search.last).keys()].filter((c) => opening.includes(c));
  const before = messages.filter((turn) => turn.role === "assistant").length;
  return role === "judge" && claims.length === 1
    ? { claim: claims[0], round: before && before + 1 }
    : {};
}

function cost(call) {
  const { reply, seconds, retries } = call;
  if (isFunction(call)) return `${call.model} · ${duration(seconds)}`;
  const tokens = `${count(reply.input_tokens)} in, ${count(reply.output_tokens)} out`;
  return [tokens, duration(seconds), counted(retries, "retry", "retries")].join(" · ");
}

const turn = (role, text, kind = "") => h(`div.turn.${kind}`, h("span.who", role), verbatim(text));
const fold = (title, content) => h("details.earlier", h("summary", title), content);

function functionBody({ request, reply, reused }) {
  return [
    request.messages.map(({ content }) => turn("given", content)),
    turn("result", reply.text, "reply"),
    reused && h("p.small.muted", "reused from an earlier run"),
  ];
}

function asked({ messages, schema, tools, prefill }) {
  const turns = messages.map(({ role, content }) => turn(role, content));
  // One reply may call several tools, and all their results are new to the next.
  const last = turns.splice(
    Math.min(turns.length - 1, messages.findLastIndex(({ role }) => role !== "tool") + 1),
  );
  return [
    turns.length > 0 && fold(counted(turns.length, "earlier turn"), turns),
    last,
    tools && fold("tools", turn("JSON", tools)),
    schema && fold("schema", turn("JSON", schema)),
    prefill && turn("prefill", prefill),
  ];
}

function body(call) {
  const { request, reply } = call;
  return [
    asked(request),
    reply.thinking &&
      fold(
        `thinking, ${counted(reply.thinking.length, "character")}`,
        turn("thinking", reply.thinking, "thinking"),
      ),
    answer(call),
    reply.probabilities && meters(request.options, reply.probabilities),
    reply.logprobs.length > 0 &&
      fold(
        `${counted(reply.logprobs.length, "token")}, the less likely darker`,
        tokens(reply.logprobs),
      ),
    request.messages.length > 0 &&
      h("p.small.muted", particulars(call).filter(Boolean).join(" · ")),
  ];
}

function answer({ request: { kind, options }, reply }) {
  if (reply.finish === "too_long") return turn("refused", reply.text, "refused");
  if (kind === "likelihood") return turn("scored", options[0]);
  if (kind !== "reward") return turn("reply", reply.text, "reply");
  const stepwise = reply.scores.length === options.length;
  return [
    !stepwise && options.map((step) => turn("step", step)),
    meters(stepwise ? options : reply.scores.map(() => "the whole solution"), reply.scores),
  ];
}

function meters(names, values) {
  const line = (name, place) =>
    h(
      "li",
      h("span.grow", name),
      h("span.meter", h("i", { style: { width: `${100 * values[place]}%` } })),
      h("span.number", share(values[place])),
    );
  return h("ul.claims", names.map(line));
}

function tokens(logprobs) {
  const token = ([text, logprob]) => {
    const doubt = Math.round(70 * (1 - Math.exp(logprob ?? -Infinity)));
    const style = { background: `color-mix(in srgb, var(--gold) ${doubt}%, transparent)` };
    return h("span", { style, title: `log-probability ${logprob?.toFixed(3) ?? "−∞"}` }, text);
  };
  return h("pre.tokens", logprobs.map(token));
}

const sampling = (request, seed) => [
  `temperature ${request.temperature ?? "left to the model"}`,
  request.top_p != null && `top-p ${request.top_p}`,
  request.thinking != null && `thinking ${request.thinking ? "on" : "off"}`,
  request.reasoning_effort && `effort ${request.reasoning_effort}`,
  request.thinking_budget && `thinking budget ${count(request.thinking_budget)}`,
  `cap ${count(request.max_tokens)}`,
  request.stop && `stops at ${JSON.stringify(request.stop)}`,
  request.tool_choice && `tool choice ${request.tool_choice}`,
  `seed ${seed}`,
];

const particulars = ({ request, reply, model, seed, usd, price, reused }) => [
  model,
  !model.endsWith(reply.served_by) && `served by ${reply.served_by}`,
  ...(request.kind === "reward" ? [] : sampling(request, seed)),
  reply.method && `probabilities from ${reply.method}`,
  reply.log_likelihood != null && `log-likelihood ${reply.log_likelihood.toFixed(3)}`,
  FINISHES[reply.finish],
  reply.cached_tokens && `${counted(reply.cached_tokens, "token")} cached`,
  reply.estimated && "tokens estimated",
  reply.adapted.length && `adapted to the model: ${reply.adapted.join(", ")}`,
  usd && price,
  reused && "reused from an earlier run",
];
