"""A Python tool. The model's code runs in Monty's sandbox, with no files and no network.

pip install pydantic-monty
backtrail run qa --data questions.csv --set tools=examples/sandbox.py:python --strategy react \
    --model MODEL
"""

from pydantic_monty import AsyncMonty, CollectString, ResourceLimits

LIMITS = ResourceLimits(max_feed_duration_secs=2, max_memory=100_000_000)


async def python(code: str) -> str:
    """Run Python code. Gives what it prints, and the value of its last expression."""
    printed = CollectString()
    # A new session for each call, so that the tool has no state and a search can branch.
    async with AsyncMonty() as pool, pool.checkout(limits=LIMITS) as session:
        value = await session.feed_run(code, print_callback=printed)
    return printed.output + ("" if value is None else repr(value))
