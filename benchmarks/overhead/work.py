"""The work that every client does. It imports nothing that a peer's environment lacks."""

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable, Callable

SAMPLES, DEPTH, WIDTH = 5, 3, 3
CALLS = {"self-consistency": SAMPLES, "tree": DEPTH * (1 + WIDTH)}
"""For one problem. The tree search asks for three moves and rates each, three levels deep."""
STORY = "A shop sells pens and paper, and keeps a careful list of every sale that it makes. " * 10

Ask = Callable[[str], Awaitable[str]]


def question(number: int) -> str:
    return f"{STORY}What is {number} + 7?"


def reply_to(prompt: str, call: int) -> str:
    """What the server says. No two samples are the same text, so a cache of texts cannot help."""
    if "impossible" in prompt:
        return "sure"
    total = int(re.findall(r"(\d+) \+ 7", prompt)[0]) + 7
    if "Move:" not in prompt:
        return f"I add the two numbers, carrying where I must, in try {call}.\nAnswer: {total}"
    depth = prompt.count("Thought")
    last = depth == DEPTH - 1
    lines = (f"Answer: {total + n}" if last else f"Thought {depth}.{n}" for n in range(WIDTH))
    return "\n".join(f"Move: {line}" for line in lines)


def solving(number: int) -> str:
    return f"{question(number)}\nReason step by step."


def proposing(number: int, steps: list[str]) -> str:
    return "\n".join([question(number), *steps, 'Give three lines that start with "Move:".'])


def rating(number: int, steps: list[str]) -> str:
    return "\n".join([question(number), *steps, "Is this sure, likely or impossible?"])


def moves(reply: str) -> list[str]:
    return re.findall(r"Move: (.*)", reply)


def voted(replies: list[str]) -> str:
    return Counter(reply.rpartition("Answer: ")[2].strip() for reply in replies).most_common(1)[0][
        0
    ]


async def solve(task: str, number: int, ask: Ask) -> str:
    """The two algorithms by hand, for clients that have no search of their own."""
    if task == "self-consistency":
        return voted(await asyncio.gather(*(ask(solving(number)) for _ in range(SAMPLES))))
    steps: list[str] = []
    for _ in range(DEPTH):
        options = moves(await ask(proposing(number, steps)))
        ratings = await asyncio.gather(*(ask(rating(number, [*steps, move])) for move in options))
        steps.append(options[ratings.index("sure")])
    return voted(steps[-1:])


async def solve_all(count: int, workers: int, one: Callable[[int], Awaitable[str]]) -> int:
    """How many of the problems come out right."""
    waiting = iter(range(count))

    async def work() -> int:
        return sum([await one(number) == str(number + 7) for number in waiting])

    return sum(await asyncio.gather(*(work() for _ in range(workers))))
