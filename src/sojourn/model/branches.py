"""What a function on arrays gave for a batch of pairs, each of a state and an action.

A branch is one `Outcome` or `Event` that it yielded, and so has an entry for every pair. A table has a
row for each branch, and a column for each pair, or just one where only plain numbers were given.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import cast

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.errors import InputError
from sojourn.model.amounts import AMOUNTS
from sojourn.model.array_states import is_whole
from sojourn.model.durations import Durations, Family, Law, as_law
from sojourn.model.outcome import ONE_KIND, Duration, Event, Number, Outcome
from sojourn.model.sampling import draw_branches
from sojourn.model.scipy_law import ScipyLaw

MAX_BRANCHES = 10_000
_OF_OUTCOMES = (*AMOUNTS["cost"], *AMOUNTS["reward"])
_OF_EVENTS = tuple(name for name in _OF_OUTCOMES if not name.startswith("end"))
NOTHING = np.zeros((1, 1))

Column = dict[int, Number]
"""By branch. A branch that is left out has 0."""


class Branches:
    """Copies each branch as it comes, since a function may use one array again for the next."""

    def __init__(
        self,
        given: Iterable[object],
        states: Ints,
        where: Callable[[int], str],
        scipy_laws: dict[ScipyLaw, int],
    ) -> None:
        self.states, self.where, self.scipy_laws = states, where, scipy_laws
        self.amounts: dict[str, Column] = defaultdict(dict)
        self.measures: dict[str, tuple[Column, Column]] = defaultdict(lambda: ({}, {}))
        self.laws: tuple[Column, Column, Column] = {}, {}, {}
        self.by_rates = False
        next_states, weights = [], []
        for k, each in enumerate(given):
            self.by_rates = self.by_rates if k else isinstance(each, Event)
            if not isinstance(each, Event | Outcome) or isinstance(each, Event) != self.by_rates:
                raise InputError(f"{where(0)}: the function gave {each!r:.200}. {ONE_KIND}")
            if k == MAX_BRANCHES:
                raise InputError(f"{where(0)} has more than the limit of {k:,} outcomes.")
            next_states.append(self._as_states(each.next_state))
            if isinstance(each, Event):
                weights.append(self._as_number(each.rate, "rate"))
            else:
                weights.append(self._as_number(each.probability, "probability"))
                self._add_duration(k, each.duration)
            self._add_amounts(k, each)
        if not weights:
            raise InputError(f"{where(0)}: the function gave nothing. {ONE_KIND}")
        self.weights = np.empty((len(weights), len(states)))
        """The rates or probabilities, by branch and pair."""
        for row, weight in zip(self.weights, weights, strict=True):
            row[:] = weight
        self._check_weights()
        self.next_states = self._whole(np.stack(next_states))
        """By branch, pair and part."""

    def _as_states(self, given: object) -> np.ndarray:
        _, parts = shape = self.states.shape
        if isinstance(given, tuple) and len(given) == parts:
            columns = [self._as_number(part, "part of next_state") for part in given]
            states = np.empty(shape, np.result_type(np.int64, *columns))
            for part, column in enumerate(columns):
                states[:, part] = column
            return states
        states = np.array(given, object if isinstance(given, tuple) else None)
        if parts == 1 and states.ndim < 2:
            states = states.reshape(-1, 1)
        if states.shape not in (shape, (parts,), (1, parts)) or states.dtype.kind not in "iubf":
            raise InputError(
                f"{self.where(0)}: a next_state has the shape {states.shape} and holds {states.dtype}. "
                f"It must be whole numbers in the shape of the states, {shape}, or a tuple of their parts."
            )
        return states if states.shape == shape else np.broadcast_to(states, shape)

    def _whole(self, next_states: np.ndarray) -> Ints:
        if next_states.dtype.kind == "f":
            next_states[self.weights == 0] = 0
            if not (whole := is_whole(next_states).all(axis=2)).all():
                branch, pair = np.argwhere(~whole)[0]
                raise InputError(
                    f"{self.where(pair)}: the next state {next_states[branch, pair].tolist()} is not whole "
                    "numbers, as a vectorized model's must be."
                )
        return next_states.astype(np.int64, copy=False)

    def _as_number(self, given: object, name: str) -> Number:
        if isinstance(given, float | int):
            return given
        numbers = np.array(given)
        if numbers.shape not in ((), self.states.shape[:1]) or numbers.dtype.kind not in "iubf":
            raise InputError(
                f"{self.where(0)}: a {name} has the shape {numbers.shape} and holds {numbers.dtype}. It "
                f"must be a number, or one for each state, in the shape {self.states.shape[:1]}."
            )
        return numbers

    def _add_duration(self, branch: int, duration: object) -> None:
        law: tuple[object, ...] | ScipyLaw
        try:
            law = (
                (Family.FIXED, duration, 0.0)
                if isinstance(duration, np.ndarray)
                else as_law(duration)
            )
        except InputError as error:
            raise InputError(f"{self.where(0)}: {error}") from None
        if isinstance(law, ScipyLaw):
            law = Law(Family.SCIPY, self.scipy_laws.setdefault(law, len(self.scipy_laws)))
        for column, part in zip(self.laws, law, strict=True):
            column[branch] = self._as_number(part, "duration")

    def _add_amounts(self, branch: int, given: Outcome | Event) -> None:
        for name in _OF_EVENTS if self.by_rates else _OF_OUTCOMES:
            amount = getattr(given, name)
            if not isinstance(amount, float) or amount:
                self.amounts[name][branch] = self._as_number(amount, name)
        for kind, measures in enumerate((given.measures, given.measure_rates)):
            if measures is None:
                continue
            if not isinstance(measures, Mapping):
                raise InputError(f"{self.where(0)}: measures are a dict, not {measures!r:.80}.")
            for name, amount in measures.items():
                self.measures[name][kind][branch] = self._as_number(amount, f"measure {name!r}")

    def _check_weights(self) -> None:
        if not (self.weights.min() >= 0 and self.weights.max() < np.inf):
            pair, branch = np.argwhere(~((self.weights >= 0) & (self.weights < np.inf)).T)[0]
            raise InputError(
                f"{self.where(pair)}: a {'rate' if self.by_rates else 'probability'} is "
                f"{self.weights[branch, pair]}; it must be finite and ≥ 0."
            )

    def draw(self, rng: np.random.Generator) -> Ints:
        """A next state for each pair. Where nothing can happen, it stays."""
        branch = draw_branches(self.weights, rng.random(len(self.states)))
        drawn = self.next_states[branch, np.arange(len(branch))]
        drawn[branch < 0] = self.states[branch < 0]
        return drawn

    def amounts_given(self) -> set[str]:
        """The names of the costs and rewards that are not all 0."""
        return {name for name, column in self.amounts.items() if any(map(np.any, column.values()))}

    def table(self, column: Column | None) -> Floats:
        """It has a single row if all the branches have one plain number."""
        if not column:
            return NOTHING
        varies = any(isinstance(value, np.ndarray) for value in column.values())
        table = np.zeros((len(self.weights), len(self.states) if varies else 1))
        for branch, value in column.items():
            table[branch] = value
        return table if varies or not is_alike(table) else table[:1]

    def of_first_pair(self, next_states: list[Hashable]) -> list[Outcome | Event]:
        """As a plain function would give them."""

        def own(columns: Mapping[str, Column], branch: int) -> dict[str, float]:
            given = {name: column[branch] for name, column in columns.items() if branch in column}
            return {name: float(np.ravel(value)[0]) for name, value in given.items()}

        lumps, rates = ({name: both[k] for name, both in self.measures.items()} for k in (0, 1))
        laws, made = self._laws_of_first_pair(), []
        for k, weight in enumerate(self.weights[:, 0].tolist()):
            each = (
                Event(next_states[k], weight) if self.by_rates else Outcome(next_states[k], weight)
            )
            for name, amount in own(self.amounts, k).items():
                setattr(each, name, amount)
            each.measures, each.measure_rates = own(lumps, k), own(rates, k)
            if isinstance(each, Outcome) and weight:
                each.duration = cast("Duration", laws.law(k))
            made.append(each)
        return made

    def _laws_of_first_pair(self) -> Durations:
        family, a, b = (np.resize(self.table(each)[:, 0], len(self.weights)) for each in self.laws)
        laws = Durations(family.astype(np.int8), a, b, tuple(self.scipy_laws))
        if not self.by_rates:
            laws[np.flatnonzero(self.weights[:, 0])].check(lambda _: self.where(0))
        return laws


def is_alike(table: Floats) -> bool:
    return len(table) == 1 or bool((table == table[0]).all())
