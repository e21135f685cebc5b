// Model calls, word for word. They are fetched only when their node is looked at.

import { fill, h } from "./dom.js";
import { source } from "./source.js";
import { count, counted, duration, share } from "./words.js";

const AT_ONCE = 12;
const FINISHES = { length: "cut off at its cap", too_long: "the prompt did not fit" };

export function callList(search, positions, open = true) {
  const rest = positions.slice(AT_ONCE);
  const more = (event) => event.target.replaceWith(callList(search, rest, false));
  return h(
    "div.calls",
    positions.slice(0, AT_ONCE).map((at, place) => callCard(search, at, open && place === 0)),
    rest.length > 0 && h("button", { onclick: more }, `${count(rest.length)} more`),
  );
}

function callCard(search, position, open) {
  const { role, key } = search.calls[position];
  const name = () => [h("strong", role), h("span.faint.grow", `call ${position}`)];
  const card = h("details.call", { open }, h("summary", name()));
  source.call(search.episode.problem, key).then(
    (call) => fill(card, h("summary", name(), h("span.muted", cost(call))), body(call)),
    (error) => card.append(h("p.remark.bad", error.message)),
  );
  return card;
}

function cost({ reply, seconds, retries }) {
  const tokens = `${count(reply.input_tokens)} in, ${count(reply.output_tokens)} out`;
  return [tokens, duration(seconds), counted(retries, "retry", "retries")].join(" · ");
}

const turn = (role, text, kind = "") => h(`div.turn.${kind}`, h("span.who", role), h("pre", text));

function body(call) {
  const { request, reply } = call;
  const turns = request.messages.map(({ role, content }) => turn(role, content));
  const last = turns.pop();
  return [
    turns.length > 0 &&
      h("details.earlier", h("summary", counted(turns.length, "earlier turn")), turns),
    last,
    request.schema && h("details.earlier", h("summary", "schema"), turn("JSON", request.schema)),
    reply.thinking && turn("thinking", reply.thinking, "thinking"),
    request.kind === "likelihood"
      ? turn("scored", request.options[0])
      : turn("reply", reply.text, "reply"),
    reply.probabilities && options(request.options, reply.probabilities),
    last && h("p.small.muted", particulars(call).filter(Boolean).join(" · ")),
  ];
}

function options(names, probabilities) {
  const line = (name, place) =>
    h(
      "li",
      h("span.grow", name),
      h("span.meter", h("i", { style: { width: `${100 * probabilities[place]}%` } })),
      h("span.number", share(probabilities[place])),
    );
  return h("ul.claims", names.map(line));
}

const particulars = ({ request, reply, model, seed, usd, price, reused }) => [
  model,
  !model.endsWith(reply.served_by) && `served by ${reply.served_by}`,
  `temperature ${request.temperature ?? "left to the model"}`,
  request.top_p != null && `top-p ${request.top_p}`,
  request.thinking != null && `thinking ${request.thinking ? "on" : "off"}`,
  request.reasoning_effort && `effort ${request.reasoning_effort}`,
  request.thinking_budget && `thinking budget ${count(request.thinking_budget)}`,
  `cap ${count(request.max_tokens)}`,
  `seed ${seed}`,
  reply.method && `probabilities from ${reply.method}`,
  reply.log_likelihood != null && `log-likelihood ${reply.log_likelihood.toFixed(3)}`,
  FINISHES[reply.finish],
  reply.cached_tokens && `${counted(reply.cached_tokens, "token")} cached`,
  reply.estimated && "tokens estimated",
  reply.adapted.length && `adapted to the model: ${reply.adapted.join(", ")}`,
  usd && price,
  reused && "reused from an earlier run",
];
