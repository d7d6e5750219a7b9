"""The one stored form of a model: labels outside, integers inside."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from sojourn.core.arrays import Bools, Ints, offsets, owners
from sojourn.core.criterion import NO_TERMS, Criterion, Objective, Terminal, Terms
from sojourn.core.errors import InputError, did_you_mean
from sojourn.core.labels import label, plain_number, printable
from sojourn.core.reading import Reading
from sojourn.model.actions import Actions, Box
from sojourn.model.dynamics import MAX_STATES, Dynamics
from sojourn.model.row_writer import rows_at
from sojourn.model.rows import Rows

if TYPE_CHECKING:
    from sojourn.environments.model_env import ModelEnv
    from sojourn.sheets.reader import Tabular


@dataclass(frozen=True, eq=False, repr=False)
class SMDP:
    """A semi-Markov decision process on finitely many states.

    State i owns the rows `first_row[i]:first_row[i + 1]`, one for each action. Where its actions
    are an interval or a box, the rows are that set's scan, and `rows_at` gives any other point.
    """

    states: Sequence[Hashable]
    first_row: Ints
    actions: Sequence[Hashable]
    row_action: Ints
    """Each row's index into `actions`."""
    rows: Rows
    objective: Objective
    terminal: Bools
    """The states where the process ends. They have no rows."""
    start: tuple[int, ...] = (0,)
    """The states where a simulation may begin."""
    source: str = "The model"
    boxes: Mapping[int, Box] = field(default_factory=dict)
    """The action sets of the states whose actions are continuous."""
    dynamics: Dynamics | None = None
    notes: tuple[str, ...] = ()
    """What the reader did that the user should know of."""
    only_rate: float | None = None
    """The one discount rate at which the model holds, if it was compiled from options."""
    time_unit: str | None = None
    """What a duration of 1 is, such as `day`."""

    @staticmethod
    def read(
        path: "Tabular",
        *,
        encoding: str | None = None,
        column: dict[str, str] | None = None,
        time_unit: str | None = None,
    ) -> "SMDP":
        """Read a transition table, one row for each outcome, from a file or a DataFrame.

        `encoding` is for a file that is neither Unicode nor Windows-1252. `column` maps our names
        to the file's headings, as in `{"duration": "days_taken"}`. `time_unit` is the unit of its
        numbers, into which durations such as `36:30` are converted.
        """
        from sojourn.model.table import read_table

        return read_table(path, Reading(encoding, column, time_unit))

    @staticmethod
    def from_arrays(
        transitions: Any, *, state_index: Any, duration: Any = 1.0, **columns: Any
    ) -> "SMDP":
        """Build from a matrix with one row for each state and action.

        `state_index` says whose row each is. `duration` and the `cost`, `cost_rate` and `end_cost`
        (or `reward`, `reward_rate` and `end_reward`) are each one value, or one for every row.
        `states` labels the columns and `actions` the rows; both count from 0 by default.
        """
        from sojourn.model.matrices import from_arrays

        return from_arrays(transitions, state_index, duration, **columns)

    @staticmethod
    def from_quantecon(
        R: Any, Q: Any = None, s_indices: Any = None, a_indices: Any = None
    ) -> "SMDP":
        """Build from a QuantEcon `DiscreteDP`, or from its arrays in either form.

        A reward of -∞ forbids the action. Give β to `solve`, as `discount_factor`.
        """
        from sojourn.model.toolboxes import from_quantecon

        return from_quantecon(R, Q, s_indices, a_indices)

    @staticmethod
    def from_mdptoolbox(P: Any, R: Any) -> "SMDP":
        """Build from pymdptoolbox's arrays: P of shape (A, S, S), R of (S,), (S, A) or (A, S, S)."""
        from sojourn.model.toolboxes import from_mdptoolbox

        return from_mdptoolbox(P, R)

    @staticmethod
    def from_function(
        outcomes: Callable[[Any, Any], Any],
        *,
        actions: Actions | Callable[[Any], Actions],
        start: Iterable[Hashable],
        max_states: int = MAX_STATES,
    ) -> "SMDP":
        """Build from `outcomes(state, action)`, listing every state that `start` can reach.

        The function returns or yields `Outcome`s, or `Event`s. `actions` is a list, an `Interval`
        or a `Box`, or a function of the state that gives one. A state without actions is terminal.
        """
        return Dynamics(outcomes, actions=actions, start=start).listed(max_states)

    def to_env(self, *, features: bool = False) -> "ModelEnv":
        """A Gymnasium environment that samples this model, and shows states' indices or features."""
        from sojourn.environments.model_env import ModelEnv

        return ModelEnv(self, features=features)

    @property
    def sign(self) -> float:
        """What turns a stored cost into the user's cost or reward."""
        return 1.0 if self.objective == "cost" else -1.0

    @cached_property
    def row_state(self) -> Ints:
        return owners(self.first_row)

    @cached_property
    def index(self) -> dict[Hashable, int]:
        return {state: i for i, state in enumerate(self.states)}

    @cached_property
    def _index_by_label(self) -> dict[str, int]:
        return {label(state): i for i, state in enumerate(self.states)}

    @cached_property
    def _index_by_number(self) -> dict[str, int | None]:
        """So that `1` finds `1.0`. None where two states are one number."""
        index: dict[str, int | None] = {}
        for text, i in self._index_by_label.items():
            number = plain_number(text)
            index[number] = None if number in index else i
        return index

    def find(self, state: Hashable) -> int:
        """The index of a state, given itself or its label."""
        found = self.index.get(state)
        if found is None:
            found = self._index_by_label.get(label(state))
        if (
            found is None
            and (found := self._index_by_number.get(plain_number(label(state)))) is None
        ):
            hint = did_you_mean(label(state), self._index_by_label)
            raise InputError(f"{self.source} has no state {label(state)!r}.{hint}")
        return found

    def action_of(self, row: int) -> Hashable:
        return self.actions[self.row_action[row]]

    def actions_in(self, state: int) -> Actions:
        """The box or the list of actions of the state with this index."""
        rows = range(self.first_row[state], self.first_row[state + 1])
        return self.boxes.get(state) or list(map(self.action_of, rows))

    def where(self, row: int) -> str:
        """A row, as messages name it."""
        state = self.states[self.row_state[row]]
        return f"{self.source}, state {label(state)!r}, action {label(self.action_of(row))!r}"

    def rows_at(self, states: Iterable[int], actions: Iterable[Hashable]) -> Rows:
        """A row for each pair of a state index and an action, from the model's function."""
        assert self.dynamics is not None
        pairs = [(self.states[i], action) for i, action in zip(states, actions, strict=True)]
        return rows_at(self.dynamics, self.index, pairs)

    def taking(self, rows: Ints) -> "SMDP":
        """The model with only these rows: one for each state that has any, in order."""
        return self.with_one_action(self.rows.take(rows), self.actions, self.row_action[rows])

    def taking_actions(self, actions: Sequence[Hashable]) -> "SMDP":
        """Like `taking`, for actions that the model's function must be asked about."""
        rows = self.rows_at(np.flatnonzero(np.diff(self.first_row)), actions)
        return self.with_one_action(rows, actions, np.arange(len(actions)))

    def with_one_action(self, rows: Rows, actions: Sequence[Hashable], codes: Ints) -> "SMDP":
        first_row = offsets(np.diff(self.first_row) > 0)
        return replace(
            self, first_row=first_row, actions=actions, row_action=codes, rows=rows, boxes={}
        )

    def posed(self, terms: Terms = NO_TERMS) -> tuple["SMDP", Criterion]:
        """This model ending at the terminal states of the `terms`, and the criterion that they ask for."""
        model = self
        if (terminal := terms.terminal) is not None:
            model = self._ending_at([self.find(state) for state in self._each_of(terminal)])
        if not terms.has_discount:
            terms = replace(terms, discount_rate=self.only_rate)
        criterion = terms.criterion(ends=bool(model.terminal.any()), time_unit=self.time_unit)
        if self.only_rate is not None and not (
            model is self and np.isclose(criterion.rate, self.only_rate, 1e-9, 0)
        ):
            raise InputError(
                f"These options were compiled for the discount rate {self.only_rate:g} and their own "
                "terminal states. Compile them again for any other."
            )
        model._refuse_dead_ends()
        return model, criterion

    def _each_of(self, terminal: Terminal) -> Iterable[Hashable]:
        """A tuple is one state if the model has it, and otherwise several."""
        if isinstance(terminal, str) or not isinstance(terminal, Collection):
            return [terminal]
        return [terminal] if isinstance(terminal, Hashable) and terminal in self.index else terminal

    def _ending_at(self, states: list[int]) -> "SMDP":
        terminal = self.terminal.copy()
        terminal[states] = True
        kept = np.flatnonzero(~terminal[self.row_state])
        if not len(kept):
            raise InputError(f"{self.source}: every state with actions is terminal.")
        return replace(
            self,
            first_row=offsets(np.diff(self.first_row) * ~terminal),
            row_action=self.row_action[kept],
            rows=self.rows if len(kept) == len(self.rows) else self.rows.take(kept),
            terminal=terminal,
            start=tuple(i for i in self.start if not terminal[i]) or (int(terminal.argmin()),),
            boxes={i: box for i, box in self.boxes.items() if not terminal[i]},
        )

    def _refuse_dead_ends(self) -> None:
        idle = np.diff(self.first_row) == 0
        if not (dead := idle & ~self.terminal).any():
            return
        state = int(dead.argmax())
        name, where = label(self.states[state]), self.source
        if len(arrivals := np.flatnonzero(self.rows.target == state)):
            where = self.where(int(np.searchsorted(self.rows.first, arrivals[0], "right")) - 1)
        hint = did_you_mean(name, (label(self.states[i]) for i in np.flatnonzero(~idle)[:10_000]))
        raise InputError(
            f"{where}: the next state {name!r} has no actions.{hint} Give it rows or, if the "
            f"process ends there, name it as terminal (--terminal {printable(name)})."
        )

    def __repr__(self) -> str:
        size = "continuous actions" if self.boxes else f"{len(self.rows):,} state-action pairs"
        return f"<SMDP: {len(self.states):,} states, {size}, {self.objective}>"
