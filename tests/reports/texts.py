"""A journal whose episodes each hide a text in another place."""

import asyncio
from dataclasses import replace

from backtrail.journal.recorder import Recorder
from backtrail.journal.texts import PIECE
from backtrail.records import Call, Message, Node, Reply, Request, Trace, Use
from tests.reports.journals import arm, episode, write
from tests.reports.maze import HOSTILE

LONG = "x" * (3 * PIECE - 4)
"""What follows it lies across two of the pieces in which prompts are stored."""


def call(prompt="Go on.", text="Fine.", thinking="", **request):
    return Request((Message("user", prompt),), **request), Reply(text, thinking)


EPISODES = {
    "question": {"task": "Where is the Needle?", "calls": [call(text="No needle.")]},
    "reply": {"calls": [call("A needle?"), call(text="One NEEDLE."), call(text="Two needles.")]},
    "thinking": {"calls": [call(thinking="A needle, perhaps.")]},
    "tool": {"calls": [call(), call(text=f"needle {HOSTILE}", kind="tool")]},
    "node": {"observation": "I see a needle."},
    "across": {"calls": [call(f"{LONG}needle")]},
    "early": {"calls": [call(f"{LONG}needle{LONG}")]},
    "option": {"calls": [call(kind="likelihood", options=("A needle.",))]},
    "beginning": {"calls": [call(f"{LONG}need")]},
    "unicode": {"calls": [call(text='İİ Cafe\u0301 ΟΔΟΣ 100% a.c "uses":[ \\n \x00 end')]},
    "key": {"calls": [call(text="abc")], "task": ""},
}
FOUND = {
    "needle": [
        ("question", "question", None),
        ("reply", "reply", 1),
        ("thinking", "thinking", 0),
        ("tool", "observation", 1),
        ("node", "observation", None),
        ("across", "prompt", 0),
        ("early", "prompt", 0),
        ("option", "prompt", 0),
    ],
    **{
        text: [("unicode", "reply", 0)]
        for text in ("CAFÉ", "ii c", "οδος", "οδοσ", "0%", "a.c", '"uses":[', "\\n", "\x00 end")
    },
    "</script><img": [("tool", "observation", 1)],
    "user": [],
    "needle  ": [],
}
"""For each text, the problem, place and call of each match."""


def hidden_texts(folder):
    async def record():
        async with Recorder(folder) as recorder:
            for position, (name, own) in enumerate(EPISODES.items()):
                uses = []
                for number, (request, reply) in enumerate(own.get("calls", ())):
                    uses.append(Use(f"{name}{number}", "solver"))
                    await recorder.record(Call(uses[-1].key, "script", 0, request, reply))
                nodes = [Node(0), Node(1, 0, ("look",), observation=own.get("observation"))]
                nodes += [Node(2 + at, 0, ("say",), calls=[at]) for at in range(len(uses))]
                trace = Trace(own.get("task", "Search."), nodes, [], uses, 0, 'File "uses":[')
                played = replace(episode(0, position % 2), arm="cot", problem=name)
                await recorder.add_episode(played, trace, position)

    write(folder, [(arm("cot", simulated=True, planned=len(EPISODES)), [])])
    asyncio.run(record())
    return folder
