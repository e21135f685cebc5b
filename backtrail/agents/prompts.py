"""The words that models are given: templates, which environments and users may replace."""

import re
from collections.abc import Mapping
from functools import lru_cache

from backtrail.problem import Problem, State
from backtrail.support.errors import InputError, unknown

SHARED = {
    "system": "",
    "task": "{statement}",
    "solver": (
        "{task}\n\n"
        "Steps so far:\n{state}\n\n"
        "{advice}\n\n"
        "These answers have been tried, and they failed. Give a different one.\n{tried}\n\n"
        "{mistake}\n\n"
        "{method} {answer_format}"
    ),
    "method_direct": "Give only the answer.",
    "method_cot": "Reason step by step first.",
    "method_least_to_most": (
        "First break the problem into smaller questions. Settle them in order, easiest first, "
        "each with the help of those before it."
    ),
    "method_staged": (
        "Work in stages. In each stage propose one step, update the problem with it, and verify "
        "what that has settled. On an error, go back and propose another step."
    ),
    "method_verify_all": (
        "Propose a whole candidate, then verify every requirement against it. On an error, "
        "propose a different candidate, until one passes."
    ),
    # What changes from call to call comes last, so that a server's prefix cache helps.
    "proposer": (
        "{task}\n\n"
        "{format}\n{json}\n\n"
        "Steps so far:\n{state}\n\n"
        "{advice}\n\n"
        "These next steps have been tried already. Do not repeat them.\n{tried}\n\n"
        "{mistake}\n\n"
        "{method} Propose {count} for the next step. {alternatives}\n\n"
        "{reminder}"
    ),
    "method_moves": "First reason about what should come next.",
    "alternatives": "They are alternatives: only one of them will be taken.",
    "format": (
        "We solve this one step at a time. Write each candidate for the next step as a line that "
        'starts with "Move:", gives {move_format}, and ends with your confidence: (certain), '
        "(high), (medium) or (low). For example:\n"
        "Move: <your candidate> (high)"
    ),
    "format_free_text": (
        "We solve this one step at a time. A step is a full sentence that works something out and "
        'states its result. Begin each candidate for the next step with "Move:", give '
        "{move_format}, and end with your confidence: (certain), (high), (medium) or (low). "
        "For example:\n"
        "Move: <the step, with its working and its result> (high)"
    ),
    "json": 'If your reply has to be JSON, give each as {"move": "...", "confidence": "..."}.',
    "reminder": 'Do not describe what you will do. Begin your reply with "Move:".',
    "mistake_unparseable": (
        "Your last reply could not be read. Keep to the form that was asked for."
    ),
    "mistake_truncated": "Your last reply was cut off before it was complete. Be brief.",
    "mistake_repeated": "Your last reply only repeated what is known. Propose something new.",
    "mistake_short": "Your last reply gave too few different candidates. Propose others.",
    "mistake_moves": "These could not be read as moves:\n{unread}\n\nChoose among:\n{listed}",
    "actor": (
        "{task}\n\n"
        "{advice}\n\n"
        "These answers have been tried, and they failed. Find a different one.\n{tried}\n\n"
        "Use the tools to find out what you need. {method} "
        "When you know the answer, call no tool. {answer_format}"
    ),
    "method_tools": "Before each call, say in a sentence what you know and what you still need.",
    "actor_again": (
        "These next steps have been tried already. Take a different one.\n{tried}\n\n{mistake}"
    ),
    "actor_last": "You can call no more tools. Answer from what you have found. {answer_format}",
    "chooser": "{task}\n\nSteps so far:\n{state}\n\n{advice}\n\nWhat is the best next step?",
    "judge": (
        "Premise: {evidence}\n\nHypothesis: {claim}\n\n"
        "Does the premise entail the hypothesis? Answer yes or no."
    ),
    "judge_from_memory": "Statement: {claim}\n\nIs this statement true? Answer yes or no.",
    "rater": (
        "{task}\n\n"
        "Steps so far:\n{solution}\n\n"
        "Are these steps correct, and do they lead to a right answer? "
        "Your verdict is one word: sure, likely or impossible."
    ),
    "voter": (
        "{task}\n\n"
        "Here are several attempts, which may be unfinished.\n{attempts}\n\n"
        "Which is the likeliest to lead to a right answer? Reply with the label of your choice."
    ),
    "grader": (
        "Question:\n{question}\n\nReference answer:\n{gold}\n\nGiven answer:\n{answer}\n\n"
        "Does the given answer say the same as the reference answer? Wording, and detail that "
        "does not contradict it, do not matter. Answer yes or no."
    ),
    "judge_reasoning": (
        "{question}\n\n"
        "Before you decide, reason it through step by step. "
        'Then end with a line of the form "Verdict: ..." that gives one of: {verdicts}.'
    ),
    "judge_debate": (
        "Other judges answered the same question.\n\n{opinions}\n\n"
        "Check their reasoning and your own, and change your mind only for a good reason. "
        'Then end with a line of the form "Verdict: ..." that gives one of: {verdicts}.'
    ),
}
_COMMON = {"task", "state", "answer_format", "move_format"}
# Whatever looks like an attempt at a placeholder is checked. Other braces, as in JSON, are text.
_PLACEHOLDER = re.compile(r"\{\{([A-Za-z_]\w*)\}\}|\{([A-Za-z_][\w.\[\]!:()]{0,80})\}")


class Prompts:
    """The templates of one arm. Filling one only ever inserts text, once.

    The user's `own` come first, then those `fixed` by an edition or a stored run, then the
    problem's, then the `defaults`.
    """

    def __init__(
        self,
        defaults: Mapping[str, str],
        own: Mapping[str, str] | None = None,
        fixed: Mapping[str, str] | None = None,
    ) -> None:
        self._defaults, self._own = {**SHARED, **defaults}, dict(own or {})
        self._fixed = dict(fixed or {})
        self._first = self._fixed | self._own

    def built_in(self, problem: Problem) -> dict[str, str]:
        return {**self._defaults, **problem.wording, **self._fixed}

    def templates(self, problem: Problem) -> dict[str, str]:
        return self.built_in(problem) | self._own

    def has(self, name: str, problem: Problem) -> bool:
        return name in self._first or name in problem.wording or name in self._defaults

    def uses(self, name: str, placeholder: str, problem: Problem) -> bool:
        return placeholder in _placeholders(self._template(name, problem))

    def _template(self, name: str, problem: Problem) -> str:
        return self._first.get(name, problem.wording.get(name, self._defaults.get(name, "")))

    def check(self, problem: Problem) -> None:
        """Refuse a user's template that has a placeholder which nothing would fill."""
        for name, template in self._own.items():
            built_in = "".join(t.get(name, "") for t in (SHARED, self._defaults, problem.wording))
            common = _COMMON - {"task", "state"} if name in {"task", "system"} else _COMMON
            valid = {*common, *problem.fields(), *_placeholders(built_in)}
            for placeholder in _placeholders(template):
                if placeholder not in valid:
                    raise InputError(f"{name}.txt: {unknown('placeholder', placeholder, valid)}")

    def fill(self, name: str, problem: Problem, state: State = (), **fields: str) -> str:
        """A paragraph whose placeholders are all empty is left out."""
        template = self._template(name, problem)

        def value(placeholder: str) -> str:
            if placeholder in fields:
                return fields[placeholder]
            if placeholder == "task":
                return self.fill("task", problem)
            if placeholder == "state":
                return problem.describe(state) if state else ""
            if placeholder in _COMMON:
                return str(getattr(problem, placeholder))
            fields.update({**problem.fields(), **fields})
            return fields[placeholder]

        paragraphs = []
        for texts, placeholders in _parsed(template):
            values = [value(placeholder) for placeholder in placeholders]
            if any(values) or not values:
                paragraphs.append("".join(map("".join, zip(texts, [*values, ""], strict=True))))
        return "\n\n".join(paragraphs).strip()


def _placeholders(template: str) -> list[str]:
    return [placeholder for _, placeholders in _parsed(template) for placeholder in placeholders]


@lru_cache(maxsize=512)
def _parsed(template: str) -> list[tuple[list[str], list[str]]]:
    """For each paragraph, its fixed texts and the placeholders between them."""
    paragraphs = []
    for paragraph in template.split("\n\n"):
        first, *rest = _PLACEHOLDER.split(paragraph)
        texts, placeholders = [first], []
        for escaped, name, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            if escaped:
                texts[-1] += f"{{{escaped}}}{text}"
            else:
                placeholders.append(name)
                texts.append(text)
        paragraphs.append((texts, placeholders))
    return paragraphs
