"""Typed results and their JSON. These are dataclasses, since pydantic would slow the start of `solve`."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

from sojourn.core.criterion import Criterion, Objective
from sojourn.core.units import per
from sojourn.results.summary import Fact, text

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


def criterion_fact(criterion: Criterion, objective: Objective, time_unit: str | None) -> Fact:
    return "Criterion", f"{objective}, {criterion.in_words(time_unit)}"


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
