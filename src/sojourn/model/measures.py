"""Named quantities beside the cost, such as downtime or lost calls, as functions and arrays give them."""

from array import array
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.core.errors import InputError

MAX_MEASURES = 100


class Measure(NamedTuple):
    """How much each stay counts: at its start, per unit of its time, and at its end."""

    start: Floats
    rate: Floats
    end: Floats


Measures = Mapping[str, Measure]


def measures_of(lumps: Mapping[str, Floats], rates: Mapping[str, Floats], count: int) -> Measures:
    """For so many stays. A name may be among both the `lumps` and the `rates`."""
    names, zeros = list(dict.fromkeys([*lumps, *rates])), np.broadcast_to(0.0, count)
    check_names(names)
    return {name: Measure(lumps.get(name, zeros), rates.get(name, zeros), zeros) for name in names}


def check_names(names: list[str]) -> None:
    if len(names) > MAX_MEASURES:
        raise InputError(f"The model has more than the limit of {MAX_MEASURES} measures.")
    for name in names:
        if not (isinstance(name, str) and name.strip()):
            raise InputError(f"A measure is named {name!r}. Name it by a text, such as 'down'.")


class MeasureWriter:
    """Gathers one kind of a function's measures. Most outcomes name few, so only those are held."""

    def __init__(self) -> None:
        self.outcomes: dict[str, array[int]] = defaultdict(lambda: array("q"))
        self.amounts: dict[str, array[float]] = defaultdict(lambda: array("d"))

    def add(self, outcome: int, given: Mapping[str, float]) -> None:
        if not isinstance(given, Mapping):
            raise InputError(f"measures are a dict, such as {{'down': 1}}, and not {given!r:.80}.")
        for name, amount in given.items():
            if name not in self.outcomes:
                check_names([*self.outcomes, name])
            try:
                self.amounts[name].append(float(amount))
            except (TypeError, ValueError):
                raise InputError(f"the measure {name!r} is {amount!r:.80}, not a number.") from None
            self.outcomes[name].append(outcome)

    def forget_from(self, outcome: int) -> None:
        for name, outcomes in self.outcomes.items():
            while outcomes and outcomes[-1] >= outcome:
                del outcomes[-1], self.amounts[name][-1]

    def columns(self, count: int) -> dict[str, Floats]:
        columns = {name: np.zeros(count) for name in self.outcomes}
        for name, column in columns.items():
            column[np.asarray(self.outcomes[name])] = self.amounts[name]
        return columns
