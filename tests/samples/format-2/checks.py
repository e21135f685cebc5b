"""The user's code of the sample runs. They hold its hash, so it must never change."""


def price(item: str) -> int:
    """The price of one item."""
    return {"tea": 2, "cake": 3}[item]


def judge(answer, steps):
    return (0.5, "Go on.") if answer is None else answer.isdigit()


def grade(answer, gold):
    return answer == gold
