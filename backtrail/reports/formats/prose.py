"""How scores, prices and amounts are written in a document."""

from typing import NamedTuple

from backtrail.evaluators.statistics import MeanInterval

NOTHING = "–"


class Scale(NamedTuple):
    """Writes fractions as percentages, and other metrics as they are."""

    fraction: bool = True

    def bare(self, value: float, sign: str = "") -> str:
        text = f"{100 * value:{sign}z.1f}" if self.fraction else f"{value:{sign}z.3f}"
        return text.replace("-", "−")

    def text(self, value: float) -> str:
        return self.bare(value) + "%" * self.fraction

    def score(self, found: MeanInterval | None) -> str:
        return self.text(found.mean) if found else NOTHING

    def interval(self, found: MeanInterval | None, sign: str = "") -> str:
        if not found or found.low is None or found.high is None:
            return ""
        dash = " to " if sign or not self.fraction else "–"
        return f"{self.bare(found.low, sign)}{dash}{self.bare(found.high, sign)}"

    def full(self, found: MeanInterval | None) -> str:
        interval = self.interval(found)
        return self.score(found) + (f" ({interval})" if interval else "")

    def gap(self, value: float) -> str:
        return self.bare(abs(value)) + " points" * self.fraction


def amount(value: float | None) -> str:
    if value is None:
        return NOTHING
    return f"{value:,.0f}" if value >= 100 or not value else f"{value:.1f}"


def p_value(p: float) -> str:
    """A significant value is never rounded up to 0.05."""
    return "<0.001" if p < 0.001 else f"{min(p, 0.049):.3f}" if p < 0.05 else f"{p:.2f}"
