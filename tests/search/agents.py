"""An agent and a tool as their authors would write them, with nothing of ours."""

from langchain.agents import create_agent


def build(model, tools):
    return create_agent(model, tools)


def count_letters(word: str) -> int:
    """How many letters a word has."""
    return len(word)
