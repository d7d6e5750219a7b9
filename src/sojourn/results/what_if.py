"""How the answer moves with one argument of the model, as it is printed and saved."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from sojourn.core.criterion import Objective
from sojourn.core.labels import counted
from sojourn.results.summary import Fact, Table, percent, text

_MOST_NAMED = 3


@dataclass(frozen=True)
class Change:
    state: str
    before: str
    after: str


@dataclass(frozen=True)
class Switch:
    between: tuple[float | str, float | str]
    """The last value found at which the policy before is the best, and the first at which it is not."""
    states: int
    changes: list[Change]
    """In the first 20 of those states."""

    @property
    def is_located(self) -> bool:
        low, high = self.between
        if isinstance(low, str) or isinstance(high, str):
            return False
        return math.isclose(low, high, rel_tol=1e-5, abs_tol=1e-9)

    @property
    def where(self) -> str:
        low, high = self.between
        return text(high, 5) if self.is_located else f"{text(low, 6)} to {text(high, 6)}"

    @property
    def what(self) -> str:
        return changes_text(self.changes, self.states)


def changes_text(changes: list[Change], states: int) -> str:
    named = [f"{each.state}: {each.before} → {each.after}" for each in changes[:_MOST_NAMED]]
    if states > _MOST_NAMED:
        named.append(f"and {counted(states - _MOST_NAMED, 'more state')}")
    return "; ".join(named)


@dataclass(frozen=True)
class Point:
    value: float | str
    score: float | None = None
    measures: dict[str, float | None] | None = None
    changes: int | None = None
    """The states in which today's action is no longer the best."""
    kept_score: float | None = None
    """That of today's policy. None if it does not fit this model, or never ends."""
    loss: float | None = None
    breaks: list[str] | None = None
    """The limits that today's policy then breaks. It has no `loss` if there are any."""
    problem: str | None = None
    """Why there is no answer at this value."""

    @property
    def loss_text(self) -> str:
        if self.breaks:
            return f"breaks a limit: {', '.join(self.breaks)}"
        return "" if self.loss is None else text(self.loss, 5) + percent(self.loss, self.score)


@dataclass(frozen=True)
class WhatIf:
    name: str
    today: float | str
    points: list[Point]
    switches: list[Switch]

    def facts(self) -> Iterator[Fact]:
        for each in self.points:
            if each.problem:
                yield f"At {text(each.value)}", each.problem

    def tables(self, objective: Objective) -> Iterator[Table]:
        measures = list(dict.fromkeys(name for each in self.points for name in each.measures or ()))
        headings = [
            self.name,
            f"best {objective}",
            "with today's policy",
            "which loses",
            "states that change",
        ]
        rows = [
            [
                text(each.value) + " (today)" * (each.value == self.today),
                text(each.score) or "see below",
                text(each.kept_score) or "not possible" * (each.problem is None),
                each.loss_text,
                text(each.changes),
                *(text((each.measures or {}).get(name), 5) for name in measures),
            ]
            for each in self.points
        ]
        yield Table(f"What if {self.name} changes", headings + measures, rows, 0)
        if self.switches:
            rows = [[each.where, each.what] for each in self.switches]
            yield Table("Where the policy switches", [self.name, "change"], rows)
