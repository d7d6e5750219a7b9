"""Asks a model's function for outcomes, and writes them as rows."""

from array import array
from collections.abc import Callable, Hashable, Mapping

import numpy as np

from sojourn.core.arrays import Ints
from sojourn.core.criterion import Objective
from sojourn.core.errors import InputError
from sojourn.model.amounts import objective_of
from sojourn.model.durations import Durations, Family, Law, as_law
from sojourn.model.dynamics import Dynamics
from sojourn.model.events import from_rates
from sojourn.model.measures import MeasureWriter, measures_of
from sojourn.model.outcome import Event, PlainEvent, PlainOutcome
from sojourn.model.reach import (
    FAILURES,
    LARGEST,
    UnlistedState,
)
from sojourn.model.rows import Rows, Stays
from sojourn.model.scipy_law import ScipyLaw


def appending_to(states: list[Hashable]) -> Callable[[Hashable], int]:
    """A function that gives a state's index in `states`, and appends the state if it is new."""
    index = {state: i for i, state in enumerate(states)}

    def locate(state: Hashable) -> int:
        found = index.setdefault(state, len(states))
        if found == len(states):
            states.append(state)
        return found

    return locate


def rows_ahead(
    dynamics: Dynamics, pairs: list[tuple[Hashable, Hashable]]
) -> tuple[Rows, list[Hashable], Objective]:
    """A row for each state and action, without a listed model.

    Also returns the states that the rows' targets index, and the objective.
    """
    states: list[Hashable] = []
    locate = appending_to(states)
    writer = RowWriter(dynamics, locate)
    rows = writer.rows_of(pairs, np.array([locate(state) for state, _ in pairs]))
    return rows, states, objective_of(writer.amounts, "The model")


def rows_at(
    dynamics: Dynamics, index: Mapping[Hashable, int], pairs: list[tuple[Hashable, Hashable]]
) -> Rows:
    """A row for each state and action, in a listed model whose states have this `index`."""

    def locate(state: Hashable) -> int:
        if (found := index.get(state)) is None:
            raise UnlistedState(
                f"State {state!r} is reached only between the scanned actions. Add it to start."
            )
        return found

    row_state = np.array([index[state] for state, _ in pairs], np.int32)
    return RowWriter(dynamics, locate).rows_of(pairs, row_state)


class RowWriter:
    """Gathers outcomes in typed arrays, so that memory holds no Python object for each."""

    def __init__(self, dynamics: Dynamics, locate: Callable[[Hashable], int]) -> None:
        self.dynamics, self.locate = dynamics, locate
        self.first, self.target, self.uses_rates = array("q", [0]), array("i"), array("b")
        self.numbers = array("d")  # 7 for each outcome: probability, family, a, b and three costs
        self.scipy_laws: dict[ScipyLaw, int] = {}
        self.amounts: set[str] = set()
        self.measures, self.measure_rates = MeasureWriter(), MeasureWriter()

    def add(self, state: Hashable, action: Hashable) -> None:
        outcomes = self.dynamics.outcomes(state, action)
        uses_rates = isinstance(outcomes[0], Event)
        try:
            if uses_rates:
                self._add_events(state, outcomes)
            else:
                self._add_outcomes(outcomes)
        except (InputError, TypeError) as error:
            kind = UnlistedState if isinstance(error, UnlistedState) else InputError
            raise kind(f"State {state!r}, action {action!r}: {error}") from None
        self.uses_rates.append(uses_rates)
        self.first.append(len(self.target))

    def add_unless_extreme(self, state: Hashable, action: Hashable) -> None:
        """Like `add`, but it also refuses numbers near overflow, and writes nothing if it fails."""
        rows, outcomes = len(self.uses_rates), len(self.target)
        try:
            self.add(state, action)
            numbers = self.numbers[7 * outcomes :]
            endless = self.uses_rates[-1] and 0 < sum(numbers[::7]) < 1 / LARGEST
            if endless or max(map(abs, numbers), default=0) > LARGEST:
                raise OverflowError(f"a time or amount passes {LARGEST:g}")
        except FAILURES:
            del self.first[rows + 1 :], self.uses_rates[rows:]
            del self.target[outcomes:], self.numbers[7 * outcomes :]
            self.measures.forget_from(outcomes)
            self.measure_rates.forget_from(outcomes)
            raise

    def works(self, state: Hashable, action: Hashable) -> bool:
        """Whether the action gives a valid row. Nothing is written or listed."""
        trial = RowWriter(self.dynamics, lambda _: 0)
        try:
            trial.add_unless_extreme(state, action)
            trial.rows(np.zeros(1, np.int32), str)
        except FAILURES:
            return False
        return True

    def _add_outcomes(self, outcomes: list[PlainOutcome]) -> None:
        for each in outcomes:
            if each.probability == 0:  # its next state may lie outside the model
                continue
            law = as_law(each.duration)
            if isinstance(law, ScipyLaw):
                law = Law(Family.SCIPY, self.scipy_laws.setdefault(law, len(self.scipy_laws)))
            costs = each.cost, each.cost_rate, each.end_cost
            if any(costs):
                self.amounts.add("cost")
            if each.reward or each.reward_rate or each.end_reward:
                self.amounts.add("reward")
                costs = -each.reward, -each.reward_rate, -each.end_reward
            if each.measures or each.measure_rates:
                self._add_measures(each)
            self.target.append(self.locate(each.next_state))
            self.numbers.extend((each.probability, *law, *costs))

    def _add_events(self, state: Hashable, events: list[PlainEvent]) -> None:
        for each in events:
            if each.rate < 0:  # at once, since it may lead on to states without end
                raise InputError(f"a rate is {each.rate}; it must be finite and ≥ 0.")
            if each.cost or each.cost_rate:
                self.amounts.add("cost")
            if each.reward or each.reward_rate:
                self.amounts.add("reward")
            if each.measures or each.measure_rates:
                self._add_measures(each)
            self.target.append(self.locate(each.next_state if each.rate else state))
            costs = each.cost - each.reward, each.cost_rate - each.reward_rate
            self.numbers.extend((each.rate, 0, 0, 0, *costs, 0))

    def _add_measures(self, outcome: PlainOutcome | PlainEvent) -> None:
        self.measures.add(len(self.target), outcome.measures or {})
        self.measure_rates.add(len(self.target), outcome.measure_rates or {})

    def rows_of(self, pairs: list[tuple[Hashable, Hashable]], row_state: Ints) -> Rows:
        for state, action in pairs:
            self.add(state, action)
        return self.rows(row_state, lambda row: "State {!r}, action {!r}".format(*pairs[row]))

    def rows(self, row_state: Ints, where: Callable[[int], str]) -> Rows:
        probability, family, a, b, *costs = np.asarray(self.numbers).reshape(-1, 7).T
        durations = Durations(family.astype(np.int8), a, b, tuple(self.scipy_laws))
        first, target = np.asarray(self.first), np.asarray(self.target)
        count = len(target)
        measures = measures_of(
            self.measures.columns(count), self.measure_rates.columns(count), count
        )
        rows = Rows(first, target, probability.copy(), Stays(durations, *costs, measures=measures))
        if any(self.uses_rates):
            rows = from_rates(rows, np.asarray(self.uses_rates, bool), row_state, where)
        return rows.checked(where)
