"""A model's function on arrays: what it is given, and the checks of what it gives.

Inside, a finite action is a row with the number of the option of each choice, and a plain list of
actions is one choice. A continuous action is a row of coordinates.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from sojourn.core.arrays import Bools, Ints
from sojourn.core.errors import InputError
from sojourn.model.actions import Box, Interval
from sojourn.model.array_states import StateForm, given_arrays, is_whole, read_only
from sojourn.model.branch_rows import rows_of
from sojourn.model.branches import Branches
from sojourn.model.choices import Choices
from sojourn.model.outcome import Event, Outcome, OutcomeFunction
from sojourn.model.rows import Rows
from sojourn.model.scipy_law import ScipyLaw
from sojourn.model.state_table import StateTable


class ArrayFunction:
    def __init__(self, function: OutcomeFunction, actions: object, start: list[Hashable]) -> None:
        self.function, self.states = function, StateForm(start[0])
        self.start = self.states.encode(start)
        self.box = actions if isinstance(actions, Box) else None
        self.listed: list[Hashable] | None = None
        """The actions, if they were given as a list."""
        if isinstance(actions, Choices):
            self.choices = actions
        elif self.box:
            self.choices = Choices([1])
        else:
            self.listed = _as_list(actions)
            self.choices, self._values = Choices([len(self.listed)]), np.array(self.listed)
        self._shapes_checked = False
        self.scipy_laws: dict[ScipyLaw, int] = {}

    def masks(self, states: Ints) -> Bools:
        form = self.states
        with given_arrays("allowed", shown := form.shown(states)):
            return self.choices.masks(shown, len(states), lambda k: form.at(states, k))

    def shown(self, actions: np.ndarray) -> np.ndarray:
        """The actions as the user's function gets them."""
        if self.listed:
            return self._values[actions[:, 0]]
        return read_only(actions[:, 0] if isinstance(self.box, Interval) else actions)

    def decode(self, actions: np.ndarray) -> list[Hashable]:
        if self.listed:
            return [self.listed[code] for code in actions[:, 0].tolist()]
        if isinstance(self.box, Interval):
            return actions[:, 0].tolist()
        return list(map(tuple, actions.tolist()))

    def row_of(self, action: Hashable) -> np.ndarray:
        """The opposite of `decode`, for one action."""
        return np.array([self.listed.index(action) if self.listed else action]).ravel()

    def encode(self, given: object, states: Ints) -> np.ndarray:
        """The opposite of `shown`, for what a policy gave in these states. It must be allowed there."""
        count, sides = len(states), len(self.box.low if self.box else self.choices.sizes)
        shape = (count, *self._values.shape[1:]) if self.listed else (count, sides)
        try:
            if isinstance(given, tuple) and any(map(np.ndim, given)):
                given = np.column_stack(np.broadcast_arrays(*given))
            actions = np.asarray(given)
            if sides == 1 and not self.listed and actions.shape == (count,):
                actions = actions[:, None]
            if actions.shape not in (shape, shape[1:], ()) or actions.dtype == object:
                raise ValueError
            actions = np.broadcast_to(actions, shape)
            inside, allowed = self._inside(actions, states)
        except (TypeError, ValueError):
            raise InputError(
                f"The model is vectorized, so a policy takes an array of states, here of the shape "
                f"{self.states.shown(states).shape}, and must give actions of the shape {shape}. It gave "
                f"{given!r:.120}"
            ) from None
        if not allowed.all():
            k = int(allowed.argmin())
            own = (
                self.box or self.listed or self.choices.combinations(self.masks(states)[k]).options
            )
            raise InputError(
                f"The policy: state {self.states.at(states, k)!r} has no action {actions[k].tolist()!r}. "
                f"It allows {own!r:.200}."
            )
        return inside

    def _inside(self, actions: np.ndarray, states: Ints) -> tuple[np.ndarray, Bools]:
        if self.box:
            points = actions.astype(float)
            inside = (self.box.low <= points) & (points <= self.box.high)
            return points, np.logical_and.reduce(inside, axis=1)
        if self.listed:
            same = actions[:, None] == self._values
            same = same.reshape(len(actions), len(self.listed), -1).all(axis=2)
            return same.argmax(axis=1)[:, None], np.logical_or.reduce(same, axis=1)
        known = is_whole(actions) & (actions >= 0) & (actions < self.choices.sizes)
        options = np.where(known, actions, 0).astype(np.int64)
        allowed = np.take_along_axis(self.masks(states), options + self.choices.first[:-1], axis=1)
        return options, np.logical_and.reduce(known & allowed, axis=1)

    def branches(self, states: Ints, actions: np.ndarray) -> Branches:
        """Call the function on these pairs of a state and an action."""

        def where(pair: int) -> str:
            (action,) = self.decode(actions[pair, None])
            return f"State {self.states.at(states, pair)!r}, action {action!r}"

        is_square = len(states) == self.states.parts > 1
        if is_square and not self._shapes_checked:  # it would hide next states that are transposed
            self.branches(states[:1], actions[:1])
        with given_arrays("its function", shown := self.states.shown(states)):
            given = self.function(shown, self.shown(actions))
            each = given if isinstance(given, Iterable) else [given]
            branches = Branches(each, states, where, self.scipy_laws)
        self._shapes_checked = True
        return branches

    def rows(self, states: Ints, actions: np.ndarray, table: StateTable) -> Rows:
        return rows_of(self.branches(states, actions), table)

    def outcomes(self, state: Hashable, action: Hashable) -> list[Outcome | Event]:
        """As a plain function would give them."""
        branches = self.branches(self.states.encode([state]), self.row_of(action)[None])
        return branches.of_first_pair(self.states.decode(branches.next_states[:, 0]))


def _as_list(actions: object) -> list[Hashable]:
    if isinstance(actions, str | Mapping) or not isinstance(actions, Sequence | np.ndarray):
        raise InputError(
            "The actions of a vectorized model are Choices, a list, an Interval or a Box. If they depend "
            "on the state, give Choices(sizes, allowed=...)."
        )
    listed = list(dict.fromkeys(actions.tolist() if isinstance(actions, np.ndarray) else actions))
    kinds = {tuple(isinstance(part, str) for part in _parts(action)) for action in listed}
    if len(kinds) != 1 or len({*kinds.pop()}) != 1:
        raise InputError(
            f"The actions {listed!r:.200} do not make one array. Give all numbers, all texts, or tuples "
            "of one length of either."
        )
    return listed


def _parts(action: Hashable) -> tuple[Hashable, ...]:
    return action if isinstance(action, tuple) else (action,)
