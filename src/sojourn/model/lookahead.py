"""Many walkers on a model, and one step of lookahead: every outcome of an action, not just the one drawn.

A walker is one of the trajectories that are simulated side by side. States and actions come in arrays, with
one entry for each walker. A finite action has an option for each choice. A continuous one is a point of the
unit box, as `action_at` reads it.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import NamedTuple, cast

import numpy as np

from sojourn.core.arrays import Bools, Ints, members, owners
from sojourn.model.actions import Actions
from sojourn.model.array_function import ArrayFunction
from sojourn.model.choices import Choices
from sojourn.model.dynamics import Dynamics
from sojourn.model.outcome import Event
from sojourn.model.outline import action_at, feature_table, features_of, outline, shares_at
from sojourn.model.row_writer import rows_ahead
from sojourn.model.rows import Rows
from sojourn.model.sampling import draw_outcome, draw_outcomes
from sojourn.model.smdp import SMDP
from sojourn.model.state_table import StateTable, distinct


class Ahead(NamedTuple):
    rows: Rows
    """One for each distinct pair of a state and an action."""
    row_of: Ints
    """For each pair that was asked about."""
    origin: Ints
    """Each row's own state. This and the rows' targets index `features` and `ends`."""
    features: np.ndarray
    ends: Bools


class Lookahead(ABC):
    starts: np.ndarray

    def __init__(self, model: SMDP | Dynamics) -> None:
        self.outline = outline(model)
        self.choices = self.outline.choices or Choices([len(self.outline.actions) or 1])
        """A list of actions is one choice."""

    @abstractmethod
    def features(self, states: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def masks(self, states: np.ndarray) -> Bools:
        """Which options are allowed, if the actions are finite."""

    @abstractmethod
    def step(
        self, states: np.ndarray, actions: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, Bools]:
        """Each walker's next state, and whether the process ends there."""

    @abstractmethod
    def look(self, states: np.ndarray, actions: np.ndarray) -> Ahead: ...

    @abstractmethod
    def named(self, states: np.ndarray) -> Sequence[Hashable]:
        """The model's own states."""

    @abstractmethod
    def _actions_in(self, state: Hashable) -> Actions: ...

    def saved(self, states: np.ndarray) -> list[Hashable]:
        """For a checkpoint."""
        return list(self.named(states))

    @abstractmethod
    def restored(self, saved: list[Hashable]) -> np.ndarray: ...

    def coded(self, states: np.ndarray, actions: Sequence[Hashable]) -> np.ndarray:
        """From the model's own actions."""
        if box := self.outline.box:
            sets, sides = map(self._actions_in, self.named(states)), len(box.low)
            return np.array([shares_at(*each, sides) for each in zip(sets, actions, strict=True)])
        return np.array(actions) if self.outline.choices else np.c_[self.outline.codes(actions)]

    def _pairs(self, states: np.ndarray, actions: np.ndarray) -> list[tuple[Hashable, Hashable]]:
        """As the model's function takes them."""
        named = self.named(states)
        if self.outline.box:
            own = list(map(action_at, map(self._actions_in, named), actions))
        elif self.outline.choices:
            own = list(map(tuple, actions.tolist()))
        else:
            own = [self.outline.actions[code] for code in actions[:, 0].tolist()]
        return list(zip(named, own, strict=True))


class ListedLookahead(Lookahead):
    """A state is its index."""

    def __init__(self, model: SMDP) -> None:
        super().__init__(model)
        self.model, self.starts, self.table = model, np.array(model.start), feature_table(model)
        keys = model.row_state.astype(np.int64) * len(model.actions) + model.row_action
        self._rows_by_key = keys.argsort()
        self._keys = keys[self._rows_by_key]

    def features(self, states: Ints) -> np.ndarray:
        return self.table[states]

    def masks(self, states: Ints) -> Bools:
        first, rows = members(self.model.first_row, states)
        masks = np.zeros((len(states), len(self.model.actions)), bool)
        masks[owners(first), self.model.row_action[rows]] = True
        return masks

    def _rows_of(self, states: Ints, actions: Ints) -> Ints:
        keys = states.astype(np.int64) * len(self.model.actions) + actions[:, 0]
        return self._rows_by_key[np.searchsorted(self._keys, keys)]

    def step(
        self, states: Ints, actions: np.ndarray, rng: np.random.Generator
    ) -> tuple[Ints, Bools]:
        model, rows = self.model, self.model.rows
        if model.boxes:
            assert model.dynamics
            drawn = (
                _next_state(model.dynamics, *pair, rng) for pair in self._pairs(states, actions)
            )
            reached = np.array(list(map(model.find, drawn)))
        else:
            chosen, chances = self._rows_of(states, actions), rng.random(len(states))
            reached = rows.target[draw_outcomes(rows.probability, rows.first, chosen, chances)]
        return reached, model.terminal[reached]

    def look(self, states: Ints, actions: np.ndarray) -> Ahead:
        model = self.model
        if model.boxes:
            rows = model.rows_at(states, [action for _, action in self._pairs(states, actions)])
            row_of, origin = np.arange(len(states)), states
        else:
            chosen, row_of = np.unique(self._rows_of(states, actions), return_inverse=True)
            rows, origin = model.rows.take(chosen), model.row_state[chosen]
        seen, numbers = np.unique(np.concatenate([origin, rows.target]), return_inverse=True)
        origin, target = np.split(numbers, [len(origin)])
        rows = Rows(rows.first, target, rows.probability, rows.stays)
        return Ahead(rows, row_of, origin, self.table[seen], model.terminal[seen])

    def named(self, states: Ints) -> list[Hashable]:
        return [self.model.states[i] for i in states.tolist()]

    def _actions_in(self, state: Hashable) -> Actions:
        return self.model.actions_in(self.model.index[state])

    def saved(self, states: Ints) -> list[Hashable]:
        return states.tolist()

    def restored(self, saved: list[Hashable]) -> Ints:
        return np.array(saved)


class PlainLookahead(Lookahead):
    """On a function of one state. Only the walkers' states and their successors are ever in memory."""

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        self.dynamics = dynamics
        self.starts = self.restored([state for state in dynamics.start if dynamics.actions(state)])

    def features(self, states: np.ndarray) -> np.ndarray:
        return features_of(self.dynamics, states.tolist())

    def masks(self, states: np.ndarray) -> Bools:
        if self.outline.choices:
            return self.dynamics.masks(states.tolist())
        action_sets = (cast("list[Hashable]", self._actions_in(state)) for state in states)
        return np.array(list(map(self.outline.mask, action_sets)))

    def step(
        self, states: np.ndarray, actions: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, Bools]:
        reached = [_next_state(self.dynamics, *pair, rng) for pair in self._pairs(states, actions)]
        return self.restored(reached), self._ends(reached)

    def look(self, states: np.ndarray, actions: np.ndarray) -> Ahead:
        numbers: dict[tuple[Hashable, Hashable], int] = {}
        row_of = [numbers.setdefault(pair, len(numbers)) for pair in self._pairs(states, actions)]
        rows, seen, _ = rows_ahead(self.dynamics, list(numbers))
        index = {state: i for i, state in enumerate(seen)}
        origin = np.array([index[state] for state, _ in numbers])
        return Ahead(
            rows, np.array(row_of), origin, features_of(self.dynamics, seen), self._ends(seen)
        )

    def _ends(self, states: list[Hashable]) -> Bools:
        return np.array(
            [self.outline.ends and not self.dynamics.actions(state) for state in states]
        )

    def named(self, states: np.ndarray) -> list[Hashable]:
        return states.tolist()

    def _actions_in(self, state: Hashable) -> Actions:
        actions = self.dynamics.actions(state)
        self.outline.refuse_unmet_ends(bool(actions))
        return actions

    def restored(self, saved: list[Hashable]) -> np.ndarray:
        return np.fromiter(saved, object, len(saved))


class ArrayLookahead(Lookahead):
    """On a function on arrays, which has no ends."""

    def __init__(self, dynamics: Dynamics, function: ArrayFunction) -> None:
        super().__init__(dynamics)
        self.dynamics, self.function, self.starts = dynamics, function, function.start

    def features(self, states: Ints) -> np.ndarray:
        return features_of(self.dynamics, self.function.states.shown(states))

    def masks(self, states: Ints) -> Bools:
        return self.function.masks(states)

    def step(
        self, states: Ints, actions: np.ndarray, rng: np.random.Generator
    ) -> tuple[Ints, Bools]:
        reached = self.function.branches(states, self._placed(actions)).draw(rng)
        return reached, np.zeros(len(states), bool)

    def look(self, states: Ints, actions: np.ndarray) -> Ahead:
        row_of: Ints = np.arange(len(states))
        if not self.outline.box:
            pairs, row_of = distinct(np.hstack([states, actions]))
            states, actions = map(np.ascontiguousarray, np.hsplit(pairs, [states.shape[1]]))
        table = StateTable(states.shape[1])
        rows = self.function.rows(states, self._placed(actions), table)
        origin = table.add(states)
        return Ahead(rows, row_of, origin, self.features(table.rows), np.zeros(len(table), bool))

    def _placed(self, actions: np.ndarray) -> np.ndarray:
        if not (box := self.outline.box):
            return actions
        return np.clip(box.low + actions * (box.high - box.low), box.low, box.high)

    def from_function(self, actions: np.ndarray) -> np.ndarray:
        """From the form that `ArrayFunction` has inside."""
        if not (box := self.outline.box):
            return actions
        return (actions - box.low) / np.maximum(box.high - box.low, 1e-300)

    def named(self, states: Ints) -> list[Hashable]:
        return self.function.states.decode(states)

    def _actions_in(self, state: Hashable) -> Actions:
        return self.dynamics.actions(state)

    def restored(self, saved: list[Hashable]) -> Ints:
        return self.function.states.encode(saved)


def lookahead_on(model: SMDP | Dynamics) -> Lookahead:
    if isinstance(model, SMDP):
        return ListedLookahead(model)
    return ArrayLookahead(model, model.arrays) if model.arrays else PlainLookahead(model)


def _next_state(
    dynamics: Dynamics, state: Hashable, action: Hashable, rng: np.random.Generator
) -> Hashable:
    """`look` checks the numbers afterwards."""
    outcomes = dynamics.outcomes(state, action)
    by_rates = isinstance(outcomes[0], Event)
    weights = [each.rate if by_rates else each.probability for each in outcomes]
    if not (total := sum(weights)) > 0:
        return state
    return outcomes[draw_outcome(weights, 0, len(weights) - 1, rng.random() * total)].next_state
