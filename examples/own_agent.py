"""An agent that LangChain builds, beside `react` and `mcts` on the same tools.

backtrail run kgqa --set tools=graph --set triples=2 --model MODEL --budget calls=30 \
    --strategy agent:build=examples/own_agent.py:build --strategy react --strategy mcts:reflect=true
"""

from typing import Any

from langchain.agents import create_agent


def build(model: Any, tools: Any) -> Any:
    return create_agent(model, tools, system_prompt="Look facts up. Do not trust your memory.")
