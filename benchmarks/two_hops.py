"""Two-hop questions on a knowledge graph: from memory, with retrieval, and with tools.

    python benchmarks/two_hops.py SUITE --model SPEC --data FOLDER --out DIR

SUITE is `listed`, which needs no chat model, `written` or `chosen`. FOLDER is the published
data that CONTRIBUTING.md describes. Runs in DIR are resumed. It prints a Markdown table.
"""

import argparse
import re
from pathlib import Path

import backtrail

SEED, COUNT = 2028, 50
"""The strategies were chosen on seed 1."""
SHAPE = {"triples": 2, "unknowns": 2}
RERANKER = "reranker=reward:hf:cross-encoder/ms-marco-MiniLM-L6-v2"
SUITES = {
    "listed": {
        "tools=graph": [
            "beam:proposer=listed,judge=@reranker,width=1,name=beam-reranker",
            f"beam:proposer=listed,judge={__file__}:overlap,width=1,name=beam-overlap",
            "particles:proposer=listed,judge=rules,samples=1,name=random-walk",
            "commonest",
        ],
    },
    "written": {
        "retrieval=none": ["zero-shot:name=closed-book"],
        "retrieval=bm25": ["zero-shot:name=bm25"],
        "tools=graph": ["react"],
    },
    "chosen": {"tools=graph": ["greedy:by=choose,k=3,judge=@reranker,name=greedy-chosen"]},
}


def overlap(question, steps):
    """A judge with no model: how many of the question's words the calls use, in few calls."""
    calls = [step.partition("\n")[0] for step in steps if step.startswith("Action:")]
    asked, used = (set(re.findall(r"\w+", text.lower())) for text in (question, " ".join(calls)))
    return (len(asked & used) + 1 - len(calls) / 20) / (len(asked) + 2)


def rows(run):
    for arm in run.report().data["arms"]:
        score, each = arm["metrics"]["strict"], arm["episodes"]
        tools = sum(
            e.functions["tool"].calls for e in run.episodes(arm["name"]) if "tool" in e.functions
        )
        tokens = arm["input_tokens"] + arm["output_tokens"]
        yield (
            f"{arm['name']} | {score['mean']:.0%} ({score['low']:.0%} to {score['high']:.0%}) | "
            f"{arm['calls'] / each:.1f} | {tokens / each:,.0f} | {tools / each:.1f}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--model")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    print("| Graph | Arm | Strict | Calls | Tokens | Tool calls |\n|---|---|--:|--:|--:|--:|")
    for name, graph in {"invented": None, "codex": given.data / "kg/codex-s"}.items():
        if not (file := given.out / f"{name}.jsonl").exists():
            backtrail.generate("kgqa", data=graph, settings=SHAPE, count=COUNT, seed=SEED, out=file)
        for setting, strategies in SUITES[given.suite].items():
            key, value = setting.split("=")
            out = given.out / f"{given.suite}-{name}-{value}"
            options = {
                "data": file,
                "settings": {key: value, "passage_words": 60},
                "strategies": strategies,
                "model": [*filter(None, [given.model]), *[RERANKER] * (given.suite != "written")],
                "budgets": [] if given.suite == "listed" else "calls=24",
                "seed": SEED,
                "concurrency": 8,
            }
            run = (
                backtrail.resume(out) if out.exists() else backtrail.run("kgqa", out=out, **options)
            )
            for row in rows(run):
                print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
