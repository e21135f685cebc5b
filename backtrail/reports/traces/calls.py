"""One call in words: what it cost, how it was asked, and its texts."""

from collections.abc import Iterator

from backtrail.records import FUNCTIONS, Call, Purpose, Reply, Request


def cost(call: Call) -> str:
    reply = call.reply
    tokens = f"{reply.input_tokens:,} tokens in, {reply.output_tokens:,} out"
    about = [
        call.model,
        "" if call.request.kind in FUNCTIONS else tokens + " (estimated)" * reply.estimated,
        f"{call.seconds:.2f} s",
        f"retries {call.retries}" * bool(call.retries),
        f"ended by {reply.finish}" * (reply.finish != "stop"),
    ]
    return ", ".join(filter(None, about))


def purpose(of: Purpose) -> str:
    parts = {"round": of.round, "judge": of.judge, "claim:": of.claim}
    return ", ".join(f"{name} {value}" for name, value in parts.items() if value)


def settings(call: Call) -> str:
    """Empty for a call that samples nothing."""
    request = call.request
    if request.kind in (*FUNCTIONS, "reward"):
        return ""
    named = {
        "temperature": "left to the model" if request.temperature is None else request.temperature,
        "top-p": request.top_p,
        "thinking": {True: "on", False: "off", None: None}[request.thinking],
        "effort": request.reasoning_effort,
        "thinking budget": request.thinking_budget and f"{request.thinking_budget:,}",
        "cap": f"{request.max_tokens:,}",
        "stops at": request.stop and " or ".join(map(repr, request.stop)),
        "tool choice": request.tool_choice,
        "adapted to the model:": ", ".join(call.reply.adapted) or None,
    }
    return ", ".join(f"{name} {value}" for name, value in named.items() if value is not None)


def asked(request: Request) -> Iterator[tuple[str, str]]:
    """Each text of a request, after its title."""
    for turn in request.messages:
        yield "given" if request.kind in FUNCTIONS else turn.role, turn.content
    extras = {"tools": request.tools, "schema": request.schema, "prefill": request.prefill}
    yield from ((title, text) for title, text in extras.items() if text)
    if request.kind in {"likelihood", "reward"}:
        yield from (("scored", option) for option in request.options)


def answered(call: Call) -> Iterator[tuple[str, str]]:
    kind, reply = call.request.kind, call.reply
    if reply.thinking:
        yield "thinking", reply.thinking
    if reply.finish == "too_long":
        yield "refused", reply.text
    elif reply.text or kind not in {"likelihood", "reward"}:
        yield "result" if kind in FUNCTIONS else "reply", reply.text


def numbers(request: Request, reply: Reply) -> Iterator[tuple[str, str]]:
    if reply.probabilities:
        shares = zip(request.options, reply.probabilities, strict=False)
        said = ", ".join(f"{option} {share:.2f}" for option, share in shares)
        yield f"probabilities, from {reply.method}", said
    if reply.log_likelihood is not None:
        yield "log-likelihood", f"{reply.log_likelihood:.3f}"
    if reply.scores:
        yield "scores", ", ".join(f"{score:.2f}" for score in reply.scores)
    if tokens := reply.logprobs:
        least = min(tokens, key=lambda token: token.logprob)
        mean = sum(token.logprob for token in tokens) / len(tokens)
        said = (
            f"{len(tokens):,} tokens, mean {mean:.3f}, least {least.logprob:.3f} at {least.text!r}"
        )
        yield "log-probabilities", said
