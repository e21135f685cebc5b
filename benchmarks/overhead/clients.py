"""One client doing the work: `clients.py CLIENT TASK PROBLEMS IN_FLIGHT URL` prints what it cost.

Each does a little of the work first, so that imports and caches are not counted.
"""

import asyncio
import contextlib
import gc
import io
import json
import operator
import resource
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated, Any, TypedDict

import work

WARM_UP, MOST_QUESTIONS = 4, 10_000
LOOP = asyncio.new_event_loop()


def with_backtrail(
    task: str, count: int, in_flight: int, url: str, strategy: str = "", cap: str = ""
) -> int:
    """The command as a user runs it: a file, a budget, the journal, parsing, grading, the report.

    Past `MOST_QUESTIONS`, more episodes are repeats.
    """
    from backtrail.cli.main import app
    from backtrail.journal.reader import Journal

    questions = min(count, MOST_QUESTIONS)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        data, out = Path(folder, "questions.jsonl"), Path(folder, "run")
        rows = ({"question": work.question(n), "answer": str(n + 7)} for n in range(questions))
        data.write_text("\n".join(map(json.dumps, rows)))
        built_in = "tot:k=3" if task == "tree" else f"self-consistency:samples={work.SAMPLES}"
        flags = (
            f"run qa --set exemplars=0 --repeats {count // questions} "
            f"--model openai:scripted,simulated=true --base-url {url} "
            f"--budget calls=100,tokens=100000 --concurrency {in_flight}"
        )
        words = [
            *flags.split(),
            "--strategy",
            strategy or built_in,
            "--data",
            str(data),
            "--out",
            str(out),
        ]
        app([*words, *(["--cap", cap] if cap else [])], standalone_mode=False)
        with Journal(out) as journal:
            return journal.outcomes()["correct"]


def with_plain(task: str, count: int, in_flight: int, url: str) -> int:
    """Backtrail again, with a controller of the user's."""
    strategy = f"{Path(__file__).with_name('plain.py')}:Vote:samples={work.SAMPLES}"
    return with_backtrail(task, count, in_flight, url, strategy)


def with_capped(task: str, count: int, in_flight: int, url: str) -> int:
    """Backtrail with a spending cap, for which it records each request before it sends it."""
    return with_backtrail(task, count, in_flight, url, cap="tokens=1000000000000")


def with_aiohttp(task: str, count: int, in_flight: int, url: str) -> int:
    import aiohttp

    async def main() -> int:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=in_flight)
        ) as session:

            async def ask(prompt: str) -> str:
                body = {"model": "scripted", "messages": [{"role": "user", "content": prompt}]}
                async with session.post(f"{url}/chat/completions", json=body) as response:
                    return str((await response.json())["choices"][0]["message"]["content"])

            return await work.solve_all(
                count, _episodes(task, in_flight), lambda n: work.solve(task, n, ask)
            )

    return LOOP.run_until_complete(main())


class _State(TypedDict):
    number: int
    steps: list[str]
    options: list[str]
    replies: Annotated[list[str], operator.add]


def with_langgraph(task: str, count: int, in_flight: int, url: str) -> int:
    """The usual design: `Send` fans out, and `ChatOpenAI` calls."""
    from langchain_openai import ChatOpenAI
    from langgraph.graph import END, START, StateGraph
    from langgraph.types import Send

    # It has no timeout of its own, and now and then one of its requests never ends.
    chat = ChatOpenAI(model="scripted", base_url=url, api_key="none", timeout=5)

    async def call(prompt: Any) -> dict[str, Any]:
        return {"replies": [(await chat.ainvoke(prompt)).text]}

    async def propose(state: _State) -> dict[str, Any]:
        reply = await chat.ainvoke(work.proposing(state["number"], state["steps"]))
        return {"options": work.moves(reply.text)}

    async def fan_out(state: _State) -> list[Any]:
        number, steps = state["number"], state["steps"]
        prompts = [work.rating(number, [*steps, move]) for move in state["options"]]
        return [Send("call", prompt) for prompt in prompts or [work.solving(number)] * work.SAMPLES]

    async def select(state: _State) -> dict[str, Any]:
        if not state["options"]:
            return {"steps": [work.voted(state["replies"])]}
        best = state["replies"][-work.WIDTH :].index("sure")
        return {"steps": [*state["steps"], state["options"][best]]}

    async def go_on(state: _State) -> str:
        return "propose" if task == "tree" and len(state["steps"]) < work.DEPTH else END

    graph = StateGraph(_State).add_node(call).add_node(propose).add_node(select)
    graph.add_conditional_edges("propose" if task == "tree" else START, fan_out)
    if task == "tree":
        graph.add_edge(START, "propose")
    app = graph.add_edge("call", "select").add_conditional_edges("select", go_on).compile()

    async def one(number: int) -> str:
        state = await app.ainvoke({"number": number, "steps": [], "options": [], "replies": []})
        return work.voted(state["steps"][-1:])

    return LOOP.run_until_complete(work.solve_all(count, _episodes(task, in_flight), one))


def with_dspy(task: str, count: int, in_flight: int, url: str) -> int:
    """Its language model alone, without signatures or adapters, which is its cheapest path."""
    import dspy

    model = dspy.LM("openai/scripted", api_base=url, api_key="none", model_type="chat", cache=False)

    async def ask(prompt: str) -> str:
        return str((await model.acall(prompt))[0])

    solving = work.solve_all(count, _episodes(task, in_flight), lambda n: work.solve(task, n, ask))
    return LOOP.run_until_complete(solving)


def with_inspect(task: str, count: int, in_flight: int, url: str) -> int:
    """With its scorer and its log, as Backtrail has its grader and its journal."""
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import get_model
    from inspect_ai.scorer import match
    from inspect_ai.solver import solver

    @solver
    def search() -> Any:
        async def ask(prompt: str) -> str:
            return str((await get_model().generate(prompt)).completion)

        async def solve(state: Any, generate: Any) -> Any:
            state.output.completion = await work.solve(task, state.metadata["number"], ask)
            return state

        return solve

    samples = [
        Sample(work.question(n), target=str(n + 7), metadata={"number": n}) for n in range(count)
    ]
    with tempfile.TemporaryDirectory() as folder:
        (log,) = inspect_ai.eval(
            inspect_ai.Task(samples, solver=search(), scorer=match()),
            model=get_model(
                "openai-api/local/scripted", base_url=url, api_key="none", memoize=False
            ),
            max_connections=in_flight,
            max_samples=_episodes(task, in_flight),
            log_dir=folder,
            display="none",
        )
    return round(log.results.scores[0].metrics["accuracy"].value * count)


def _episodes(task: str, in_flight: int) -> int:
    """How many at once keep about that many requests in flight."""
    return max(1, in_flight // (2 if task == "tree" else work.SAMPLES))


def main(client: str, task: str, count: int, in_flight: int, url: str) -> None:
    import server

    # Backtrail's command tunes the garbage collector, so every client gets the same tuning.
    gc.set_threshold(50_000, 10, 100)
    run = globals()[f"with_{client}"]
    run(task, WARM_UP, in_flight, url)
    server.served(url)
    cpu, wall = time.process_time(), time.monotonic()
    right = run(task, count, in_flight, url)
    cpu, wall = time.process_time() - cpu, time.monotonic() - wall
    calls, serving = server.served(url)
    repeated = calls - count * work.CALLS[task]
    # `ChatOpenAI` sends a request again when it times out. Those count as calls, in its favour.
    if right != count or not 0 <= repeated <= (calls // 50 if client == "langgraph" else 0):
        sys.exit(f"{client} did other work: {right} of {count} right, in {calls} calls")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps({"calls": calls, "cpu": cpu, "wall": wall, "serving": serving, "peak": peak}))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]), sys.argv[5])
