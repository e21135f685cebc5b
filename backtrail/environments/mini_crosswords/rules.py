"""The rules of a mini crossword, and its key. A move writes one word: `h2: MOTOR`."""

from collections.abc import Hashable, Mapping, Sequence

from backtrail.drawing import Cell, Table
from backtrail.environments.mini_crosswords import wording as words
from backtrail.environments.mini_crosswords.wording import EMPTY, SIZE
from backtrail.environments.templated import Templated
from backtrail.problem import Answer, Check, Claim, Grade, GuidingKey, Move, State

ROWS = {f"h{n + 1}": range(n * SIZE, (n + 1) * SIZE) for n in range(SIZE)}
SLOTS = ROWS | {f"v{n + 1}": range(n, SIZE * SIZE, SIZE) for n in range(SIZE)}
"""The cells of each row and column, counted row by row."""
_LETTERS_TO_JUDGE = 2


def written(state: State) -> dict[str, str]:
    return dict(move.split(": ") for move in state)


def writers(state: State) -> list[list[tuple[int, str]]]:
    """For each cell, the position and the letter of each move that wrote in it."""
    cells: list[list[tuple[int, str]]] = [[] for _ in range(SIZE * SIZE)]
    for position, move in enumerate(state):
        slot, word = move.split(": ")
        for cell, letter in zip(SLOTS[slot], word, strict=True):
            if letter != EMPTY:
                cells[cell].append((position, letter))
    return cells


def board(state: State) -> str:
    """A later word overwrites the letters that it crosses."""
    return "".join(cell[-1][1] if cell else EMPTY for cell in writers(state))


def entries(letters: str) -> dict[str, str]:
    return {slot: "".join(letters[cell] for cell in cells) for slot, cells in SLOTS.items()}


class MiniCrossword(Templated):
    wording = words.TEMPLATES
    answer_format = words.ANSWER_FORMAT
    move_format = words.MOVE_FORMAT
    max_depth = len(SLOTS)
    vote = "parts"

    def __init__(self, clues: Sequence[str], *, full_claims: bool = True) -> None:
        self.clues, self._full_claims = dict(zip(SLOTS, clues, strict=True)), full_claims

    def state_key(self, state: State) -> Hashable:
        """The first and the last letter of each cell, so that a clash is not forgotten."""
        cells = tuple(cell[0][1] + cell[-1][1] if cell else "" for cell in writers(state))
        return cells, self.answer(state) is not None

    def answer(self, state: State) -> Answer | None:
        """Five rows are an answer even where one is too short."""
        letters = board(state)
        if EMPTY in letters and not ROWS.keys() <= written(state).keys():
            return None
        return {slot: word for slot, word in entries(letters).items() if slot in ROWS}

    def claims(self, state: State) -> list[Claim]:
        cells, claims = writers(state), []
        finished = self._full_claims and self.answer(state) is not None
        for slot, word in entries(board(state)).items():
            clue = self.clues[slot]
            moves = tuple(sorted({cells[cell][-1][0] for cell in SLOTS[slot] if cells[cell]}))
            if EMPTY not in word:
                claims.append(Claim(f'{word} answers the clue "{clue}".', moves=moves))
            elif finished and slot in ROWS:
                claims.append(Claim(f"{word} is a whole word, with no letter missing."))
            elif SIZE - word.count(EMPTY) >= _LETTERS_TO_JUDGE:
                text = f'A word of the form {words.spaced(word)} answers the clue "{clue}".'
                claims.append(Claim(text, moves=moves))
        return claims

    def verify(self, state: State) -> Check:
        """Only the crossings can be checked: no public fact says that a word fits its clue."""
        clashes = [(cell[0][0], cell[-1][0]) for cell in writers(state) if _clash(cell)]
        failed = tuple(
            Claim(f"{state[a]} and {state[b]} agree where they cross.", moves=(a, b))
            for a, b in dict.fromkeys(clashes)
        )
        feedback = " ".join(f"False: {claim.text}" for claim in failed)
        return Check("broken", feedback, failed=failed) if failed else Check("unknown")

    def fields(self) -> Mapping[str, str]:
        return {"clues": "\n".join(f"{slot}. {clue}" for slot, clue in self.clues.items())}

    def describe(self, state: State) -> str:
        now = entries(board(state))
        waiting = [f"{s}: {words.spaced(word)}" for s, word in now.items() if EMPTY in word]
        return "\n".join([*state, *(["Still open:", *waiting] if waiting else [])])

    def read_answer(self, reply: str) -> State | None:
        """A grid; or else the words of a reply that lists them."""
        rows = dict(zip(ROWS, words.read_grid(reply), strict=False))
        listed = dict(filter(None, map(words.read_word, reply.splitlines())))
        found = rows if len(rows) == SIZE or not listed else listed
        # Rows go last, since they are what a grid would have shown.
        order = sorted(found, key=lambda slot: (slot in ROWS, slot))
        return tuple(f"{slot}: {found[slot]}" for slot in order) or None

    def move_pattern(self, state: State) -> str | None:
        return "[hv][1-5]: [A-Za-z]{5}"

    def read_move(self, state: State, line: str) -> Move | None:
        found = words.read_move(line, self.clues.values())
        return ": ".join(found) if found else None

    def write_answer(self, state: State) -> str:
        now = entries(board(state))
        return "\n".join(["Answer:", *(words.spaced(now[slot]) for slot in ROWS)])

    def explain(self, solution: State) -> str:
        now = entries(board(solution))
        return "\n".join(f"{slot}. {clue}: {now[slot]}" for slot, clue in self.clues.items())

    def draw(self, state: State) -> Table:
        cells = [
            Cell(cell[-1][1], "bad" if _clash(cell) else "filled") if cell else Cell("", "open")
            for cell in writers(state)
        ]
        rows = [[Cell(slot), *(cells[cell] for cell in ROWS[slot])] for slot in ROWS]
        return Table(rows, ["", *(slot for slot in SLOTS if slot not in ROWS)])


def _clash(cell: Sequence[tuple[int, str]]) -> bool:
    return bool(cell) and cell[0][1] != cell[-1][1]


class MiniKey(GuidingKey):
    def __init__(self, letters: str) -> None:
        self._letters, self._words = letters, entries(letters)

    def grade(self, state: State) -> Grade:
        letters = board(state)
        right_letters = sum(a == b for a, b in zip(letters, self._letters, strict=True))
        right_words = len(entries(letters).items() & self._words.items())
        solved = letters == self._letters
        shares = {"letters": right_letters / len(letters), "words": right_words / len(SLOTS)}
        return Grade(solved, shares | {"games": float(solved)})

    def viable(self, state: State) -> bool:
        return board(state) == self._letters or (
            all(move.split(": ")[1] == self._words[move[:2]] for move in state)
        )

    def next_moves(self, state: State) -> Sequence[Move]:
        if not self.viable(state):
            return []
        now = entries(board(state))
        return [f"{slot}: {word}" for slot, word in self._words.items() if now[slot] != word]
