"""A result in words and tables. The command line and the page both show this."""

from collections.abc import Sequence
from typing import NamedTuple

from sojourn.core.labels import mixture_text

Fact = tuple[str, str]
SHORT_WORD = 14
"""A page breaks a word in a table only if it has more letters than this."""


class Table(NamedTuple):
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric_from: int = 99
    """The first column that is aligned right."""
    hidden: int = 0
    """Rows left out."""
    file: str = "policy.csv"
    """Where a saved folder has them."""

    def filled(self) -> "Table":
        """Without its empty columns."""
        kept = [k for k in range(len(self.headings)) if any(row[k] for row in self.rows)]
        return self._replace(
            headings=[self.headings[k] for k in kept],
            rows=[[row[k] for k in kept] for row in self.rows],
            numeric_from=sum(k < self.numeric_from for k in kept),
        )

    @property
    def is_wide(self) -> bool:
        """Whether its longest words would not fit side by side on a phone."""
        longest = (
            max(map(len, " ".join(column).split()), default=0)
            for column in zip(self.headings, *self.rows, strict=True)
        )
        return sum(min(max(letters, 6), SHORT_WORD) + 1 for letters in longest) > 36


class Summary(NamedTuple):
    title: str
    answer: str
    facts: Sequence[Fact]
    tables: Sequence[Table] = ()
    stakes: Sequence[str] = ()
    """What following the answer is worth. A page with stakes has its figures before its facts."""
    decisions: Sequence[Table] = ()
    """The part of the answer that no sentence can hold."""
    warnings: Sequence[str] = ()
    """What to check before acting. They follow the stakes."""


def text(value: object, digits: int = 7) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    if isinstance(value, list | tuple):
        return ", ".join(text(part, digits) for part in value)
    if isinstance(value, dict):
        return ", ".join(f"{key}={text(each, digits)}" for key, each in value.items())
    return "" if value is None else str(value)


def figure(value: float, digits: int = 5) -> str:
    """For reading aloud: with thousands marked, and without an exponent unless it is extreme."""
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:,.{digits}g}"


def percent(part: float, whole: float | None) -> str:
    """As in ` (2.5%)`, or nothing if there is no whole to speak of."""
    return f" ({100 * part / abs(whole):.3g}%)" if whole and part else ""


def action_text(action: object) -> str:
    """Of an action as JSON has it."""
    return mixture_text(action) if isinstance(action, dict) else text(action)


def span(interval: Sequence[float | None] | None, digits: int = 4) -> str:
    return " to ".join(text(end, digits) or "?" for end in interval or ())


def state_heading(parts: Sequence[str] | None) -> str:
    return f"state ({', '.join(parts)})" if parts else "state"
