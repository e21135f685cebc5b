"""The rules of the Game of 24, and its key. Three steps, and then the expression that they make."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property

from backtrail.drawing import Edge, Graph, Mark, Vertex
from backtrail.environments.game24 import arithmetic
from backtrail.environments.game24 import wording as words
from backtrail.environments.game24.arithmetic import TARGET, Expression, Numbers, Step
from backtrail.environments.templated import Templated
from backtrail.problem import Answer, Check, Claim, Grade, GuidingKey, Move, State
from backtrail.support.replies import after_answer

ANSWER = "Answer: "


class Game(Templated):
    wording = words.TEMPLATES
    answer_format = words.ANSWER_FORMAT
    move_format = words.MOVE_FORMAT

    def __init__(self, numbers: Iterable[int]) -> None:
        self.numbers: Numbers = tuple(sorted(map(Fraction, numbers)))
        self.max_depth = len(self.numbers)

    def steps(self, state: State) -> list[tuple[Numbers, Step]]:
        """Each step, with the numbers that were left before it."""
        steps, numbers = [], self.numbers
        for move in state:
            if step := words.read_step(move, numbers):
                steps.append((numbers, step))
                numbers = step.left
        return steps

    def left(self, state: State) -> Numbers:
        steps = self.steps(state)
        return steps[-1][1].left if steps else self.numbers

    def expression(self, state: State) -> Expression | None:
        answered = state and state[-1].startswith(ANSWER)
        return arithmetic.parse(state[-1].removeprefix(ANSWER)) if answered else None

    def state_key(self, state: State) -> Hashable:
        """The answer; or the numbers that are left, and whether a slip led to them."""
        if expression := self.expression(state):
            return expression.text
        return self.left(state), any(_fault(*taken) for taken in self.steps(state))

    def answer(self, state: State) -> Answer | None:
        expression = self.expression(state)
        return {"expression": expression.text} if expression else None

    def compose(self, answer: Answer) -> State:
        return (ANSWER + answer["expression"],)

    def moves(self, state: State) -> Sequence[Move]:
        if self.expression(state):
            return []
        if len(left := self.left(state)) > 1:
            return [words.write_step(step) for step in arithmetic.steps_from(left)]
        terms = list(map(arithmetic.number, self.numbers))
        for numbers, step in self.steps(state):
            if _fault(numbers, step):
                return []
            a = terms.pop([term.value for term in terms].index(step.a))
            b = terms.pop([term.value for term in terms].index(step.b))
            terms.append(arithmetic.combined(a, step.sign, b))
        return [ANSWER + terms[0].text]

    def verify(self, state: State) -> Check:
        """An answer stands on its own, as in the paper. No step is checked by looking ahead."""
        if expression := self.expression(state):
            fault = self.mistake(expression)[1]
            return _broken(fault, state, len(state)) if fault else Check("sound")
        for depth, (numbers, step) in enumerate(self.steps(state), 1):
            if fault := _fault(numbers, step):
                return _broken(fault, state, depth)
            if len(step.left) == 1 and step.result != TARGET:
                return _broken(f"That ends on {step.result}, not {TARGET}.", state, depth)
        return Check("sound")

    def mistake(self, expression: Expression) -> tuple[str, str]:
        """Its kind and its description, both empty for a right answer."""
        if expression.numbers != self.numbers:
            used, given = words.listing(expression.numbers), words.listing(self.numbers)
            return "wrong_numbers", f"It uses {used}, not {given}."
        if expression.value is None:
            return "wrong_value", "It divides by zero."
        if expression.value != TARGET:
            return "wrong_value", f"It makes {expression.value}, not {TARGET}."
        return "", ""

    def fields(self) -> Mapping[str, str]:
        return {"numbers": words.listing(self.numbers)}

    def read_answer(self, reply: str) -> State | None:
        expression = words.read_expression(reply, len(self.numbers))
        # Brackets are added, so one near the limit on length may no longer be within it.
        readable = expression and arithmetic.parse(expression.text)
        return (ANSWER + readable.text,) if readable else None

    def read_move(self, state: State, line: str) -> Move | None:
        text = words.operation(line)
        if after_answer(text) is None and (step := words.read_step(text, self.left(state))):
            return words.write_step(step)
        return next(iter(self.read_answer(text) or ()), None)

    def answer_pattern(self) -> str | None:
        return _expressions(
            f"({'|'.join(dict.fromkeys(map(str, self.numbers)))})", len(self.numbers)
        )

    def write_answer(self, state: State) -> str:
        return f"{super().write_answer(state)} = {TARGET}"

    def explain(self, solution: State) -> str:
        return "\n".join(solution[:-1])

    def draw(self, state: State) -> Graph:
        """Each result, with arrows from the two numbers that made it."""
        vertices = [Vertex(f"n{place}", str(n)) for place, n in enumerate(self.numbers)]
        unused, edges = list(vertices), []
        for depth, (numbers, step) in enumerate(self.steps(state)):
            mark: Mark = "bad" if _fault(numbers, step) else "good"
            result = Vertex(f"s{depth}", str(step.result), mark)
            for operand, label in ((step.a, ""), (step.b, step.sign)):
                if source := next((v for v in unused if v.label == str(operand)), None):
                    unused.remove(source)
                    edges.append(Edge(source.id, result.id, label, mark))
            vertices.append(result)
            unused.append(result)
        if expression := self.expression(state):
            mark = "bad" if self.mistake(expression)[0] else "good"
            vertices.append(Vertex("answer", expression.text, mark))
            edges += [Edge(vertex.id, "answer", mark=mark) for vertex in unused]
        return Graph(vertices, edges, directed=True)


def _expressions(number: str, count: int) -> str:
    """A pattern for every way to bracket `count` numbers."""
    if count == 1:
        return number
    splits = (
        rf"\({_expressions(number, left)} [-+*/] {_expressions(number, count - left)}\)"
        for left in range(1, count)
    )
    return f"({'|'.join(splits)})"


def _fault(numbers: Numbers, step: Step) -> str:
    rest = arithmetic.without(numbers, step.a, step.b)
    if len(rest) != len(numbers) - 2:
        return f"{step.a} and {step.b} are not both among {words.listing(numbers)}."
    exact = arithmetic.calculate(step.a, step.sign, step.b)
    if exact is None:
        return "That divides by zero."
    if exact != step.result:
        return f"That makes {exact}, not {step.result}."
    if (left := tuple(sorted([*rest, exact]))) != step.left:
        return f"That leaves {words.listing(left)}, not {words.listing(step.left)}."
    return ""


def _broken(fault: str, state: State, depth: int) -> Check:
    return Check("broken", fault, failed=(Claim(state[depth - 1], moves=tuple(range(depth))),))


class GameKey(GuidingKey):
    """It holds no secret. It knows the way by trying all of them."""

    def __init__(self, game: Game) -> None:
        self._game = game

    def grade(self, state: State) -> Grade:
        expression = self._game.expression(state)
        mistake = self._game.mistake(expression)[0] if expression else ""
        solved = expression is not None and not mistake
        return Grade(solved, {"correct": float(solved)}, mistake=mistake)

    def viable(self, state: State) -> bool:
        game = self._game
        sound = game.verify(state).status == "sound"
        return sound and (bool(game.expression(state)) or arithmetic.solvable(game.left(state)))

    def next_moves(self, state: State) -> Sequence[Move]:
        moves = self._game.moves(state) if self.viable(state) else ()
        return [move for move in moves if self.viable((*state, move))]

    def solution(self) -> State | None:
        return self._solution

    @cached_property
    def _solution(self) -> State | None:
        """Every episode records one, so it is found once, by the first move that works."""
        state: State = ()
        while self.viable(state) and (moves := self._game.moves(state)):
            state = next(filter(self.viable, ((*state, move) for move in moves)))
        return state or None
