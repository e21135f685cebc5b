import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.reports.viewer.maths import formulas, sources


def shown(element):
    parts = (part if isinstance(part, str) else shown(part) for part in element[2:])
    return "".join(parts) + "|" * (element[0] == "mtr")


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (r"If $x$ is $\frac12$, then \(2x = 1\).", ["$x$", r"$\frac12$", r"\(2x = 1\)"]),
        ("So\n$$\na < b\n$$\nand \\[ c \\]", ["$$\na < b\n$$", r"\[ c \]"]),
        (r"It is \boxed{\frac{1}{2}}.", [r"\boxed{\frac{1}{2}}"]),
        (r"\begin{align*}a &= 1\end{align*}", [r"\begin{align*}a &= 1\end{align*}"]),
        ("It costs $5, or $6 with tax; $5-$6 in all, or US$4 and 3$.", []),
        ("She has $12 x 5 =$<<12*5=60>>60, and $5 per day, so 2*$x", []),
        (r"It costs \$5 or \$6.", []),
        ("Run `echo $a$` or\n```\necho $b$\n```", []),
        (r"$\frac{1}{$ and $\nosuchcommand$ and $\href{http://localhost}{a}$", []),
        ("$" + r"\sqrt{" * 100 + "x" + "}" * 100 + "$", []),
        ("$" + "x+" * 2000 + "x$", []),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_a_formula(text, found):
    assert list(formulas([text])) == found


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("$50% + 1$", "50%+1"),
        (r"$$1 \\[2pt] 2$$", "1|2|"),
        (r"$\text{<b>a</b>}$", "<b>a</b>"),
        (r"$\sin x$", "sin\N{FUNCTION APPLICATION}x"),
    ],
)
def test_nothing_of_a_formula_is_lost(source, expected):
    assert shown(formulas([source])[source]) == expected


@given(st.lists(st.sampled_from([*"$\\{}[]()&%<>^_ x1\n\0`", r"\frac", r"\text", "&a;"])))
def test_any_text_can_be_searched(pieces):
    text = "".join(pieces)
    assert all(source in text for source in formulas([text]))
    assert all(element[0] == "math" for element in formulas([rf"\({text}\)"]).values())


@pytest.mark.slow
def test_nearly_all_published_formulas_are_typeset_and_no_price_is(data):
    def texts(name):
        lines = (data / "benchmarks" / "files" / name).read_text("utf-8").splitlines()
        return [text for line in lines for text in json.loads(line).values() if type(text) is str]

    written = {source for source, *_ in sources(texts("math500.jsonl"))}
    assert len(formulas(written)) > 0.995 * len(written) > 3800
    assert formulas(texts("gsm8k.jsonl")) == {}
