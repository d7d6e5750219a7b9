"""Typed results and their JSON. These are dataclasses, since pydantic would slow the start of `solve`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from sojourn.core.criterion import Criterion, Objective
from sojourn.core.units import lasting, per
from sojourn.results.summary import Fact, Table, span, text

_MOST_ACTIONS_SHOWN = 12
Json = dict[str, Any]
"""What `--json` prints, or a saved file holds."""
JsonAction = str | float | list[float] | dict[str, float]
"""A label, the numbers of a continuous action, or `{action: probability}`."""


def optional() -> Any:
    """A field whose key is left out of the JSON while it is None."""
    return field(default=None, metadata={"optional": True})


@dataclass(frozen=True)
class Record:
    def to_dict(self) -> Json:
        """What `--json` prints."""
        values = vars(self)
        return {
            each.name: values[each.name]
            for each in fields(self)
            if values[each.name] is not None or not each.metadata
        }

    @classmethod
    def from_dict(cls, saved: Json) -> Self:
        from pydantic import TypeAdapter

        return TypeAdapter(cls).validate_python(saved)


def criterion_fact(
    criterion: Criterion, objective: Objective, time_unit: str | None, horizon: float | None = None
) -> Fact:
    words = criterion.in_words(time_unit)
    if horizon is not None:
        words = f"{words if criterion.rate else 'total'}, over {lasting(horizon, time_unit)}"
    return "Criterion", f"{objective}, {words}"


def by_action_table(
    by_action: dict[str, float] | None, objective: Objective, heading: str
) -> Iterator[Table]:
    """None where there is one action, or too many to take in."""
    if by_action and 1 < len(by_action) <= _MOST_ACTIONS_SHOWN:
        parts = sorted(by_action.items(), key=lambda part: -abs(part[1]))
        rows = [[action, text(amount)] for action, amount in parts]
        yield Table(f"The {objective} by action", ["action", heading], rows, 1)


def measures_table(
    measures: Mapping[str, float | None], intervals: Mapping[str, Sequence[float]]
) -> list[Table]:
    rows = [
        [name, text(each, 5) or "no total", span(intervals.get(name))]
        for name, each in measures.items()
    ]
    table = Table("The measures", ["measure", "amount", "95% interval"], rows, 1)
    return [table.filled()] if rows else []


def worth(
    score: float | None, criterion: Criterion, objective: Objective, time_unit: str | None
) -> str:
    """A score with what it measures, as in `a cost of 3.7 per unit time`."""
    if score is None:
        return f"an infinite total {'cost' if objective == 'cost' else 'loss'}"
    amount = f"{objective} of {text(score, 9)}"
    if criterion.name == "average":
        return f"a {amount} {per(time_unit)}"
    return f"a {criterion.name} {amount}"
