"""The one stored form of a model. Users name states and actions by labels, and the code by indices."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Never, cast

import numpy as np
from numpy.typing import ArrayLike

from sojourn.core.arrays import Bools, Floats, Ints, offsets, owners
from sojourn.core.criterion import NO_TERMS, Criterion, Objective, Terminal, Terms
from sojourn.core.errors import InputError, did_you_mean
from sojourn.core.labels import label, plain_number, printable
from sojourn.core.reading import Reading
from sojourn.model.actions import Actions, Box
from sojourn.model.dynamics import ActionsGiven, Dynamics
from sojourn.model.outcome import Duration, OutcomeFunction
from sojourn.model.row_writer import rows_at
from sojourn.model.rows import Rows

if TYPE_CHECKING:
    from sojourn.environments.model_env import ModelEnv
    from sojourn.model.matrices import Matrix
    from sojourn.model.toolboxes import DiscreteDP
    from sojourn.sheets.reader import Tabular


class Draws(NamedTuple):
    """A row for each action that a policy may take, with its state, its chance and its index in `actions`."""

    rows: Rows
    states: Ints
    shares: Floats
    codes: Ints
    actions: Sequence[Hashable]


@dataclass(frozen=True, eq=False, repr=False)
class SMDP:
    """A semi-Markov decision process on finitely many states.

    State i owns the rows `first_row[i]:first_row[i + 1]`, one for each action. Where its actions
    are an interval or a box, the rows are an even grid over it, and `rows_at` gives any other point.
    Build one with `read`, `from_function`, `from_arrays`, `from_quantecon` or `from_mdptoolbox`.

    Attributes:
        states: The states' labels, in the order of their indices.
        first_row: Where each state's rows start, and where the last state's end.
        actions: The actions' labels.
        row_action: Each row's index into `actions`.
        rows: Each row's outcomes: next states, probabilities, durations and costs.
        objective: `cost` to minimise, or `reward` to maximise.
        terminal: Whether the process ends in each state. Such states have no rows.
        start: The indices of the states where a simulation may begin.
        source: What messages call the model, such as its file's name.
        boxes: The action sets of the states whose actions are continuous, by state index.
        dynamics: The function that the model was built from, if any.
        notes: What the table's reader did that the user should know of.
        only_rate: The one discount rate at which the model holds, if it was compiled from options.
        time_unit: What a duration of 1 is, such as `day`.
        draws: If it follows a policy that draws its actions, the rows that each state's one row mixes.
    """

    states: Sequence[Hashable]
    first_row: Ints
    actions: Sequence[Hashable]
    row_action: Ints
    rows: Rows
    objective: Objective
    terminal: Bools
    start: tuple[int, ...] = (0,)
    source: str = "The model"
    boxes: Mapping[int, Box] = field(default_factory=dict)
    dynamics: Dynamics | None = None
    notes: tuple[str, ...] = ()
    only_rate: float | None = None
    time_unit: str | None = None
    draws: Draws | None = None

    @staticmethod
    def read(
        path: "Tabular",
        *,
        encoding: str | None = None,
        column: dict[str, str] | None = None,
        time_unit: str | None = None,
    ) -> "SMDP":
        """Read a transition table, one row for each outcome, from a file or a DataFrame.

        Args:
            path: The file, or a DataFrame.
            encoding: For a file that is neither Unicode nor Windows-1252.
            column: From our names to the file's headings, as in `{"duration": "days_taken"}`.
            time_unit: The unit of the table's numbers. Durations such as `36:30` are converted to it.
        """
        from sojourn.model.table import read_table

        return read_table(path, Reading(encoding, column, time_unit))

    @staticmethod
    def from_arrays(
        transitions: "Matrix",
        *,
        state_index: ArrayLike,
        duration: Duration | Collection[Duration] = 1.0,
        cost: ArrayLike | None = None,
        cost_rate: ArrayLike | None = None,
        end_cost: ArrayLike | None = None,
        reward: ArrayLike | None = None,
        reward_rate: ArrayLike | None = None,
        end_reward: ArrayLike | None = None,
        measures: Mapping[str, ArrayLike] | None = None,
        measure_rates: Mapping[str, ArrayLike] | None = None,
        states: Sequence[Hashable] | np.ndarray | None = None,
        actions: Sequence[Hashable] | np.ndarray | None = None,
        **unknown: Never,
    ) -> "SMDP":
        """Build from a matrix with one row for each state and action.

        The duration and each amount are one value, or one for every row. Give costs or rewards, not both.

        Args:
            transitions: The probabilities, dense or sparse, with a column for each next state.
            state_index: The index of the state that each row belongs to.
            duration: A time, a law such as `sojourn.weibull(...)`, or a `scipy.stats` distribution.
            cost: Paid at the start of the stay.
            cost_rate: Paid per unit time during the stay.
            end_cost: Paid at the end of the stay.
            reward: Earned at the start of the stay.
            reward_rate: Earned per unit time during the stay.
            end_reward: Earned at the end of the stay.
            measures: Other quantities by name, counted at the start of the stay.
            measure_rates: The same per unit time during the stay.
            states: A label for each column. By default they count from 0.
            actions: A label for each row. By default they count from 0 in each state.
            **unknown: Any other keyword is refused, with the nearest known name as a hint.
        """
        from sojourn.model.matrices import from_arrays

        return from_arrays(
            transitions,
            state_index,
            duration,
            cast("Sequence[Hashable] | None", states),
            cast("Sequence[Hashable] | None", actions),
            measures,
            measure_rates,
            cost=cost,
            cost_rate=cost_rate,
            end_cost=end_cost,
            reward=reward,
            reward_rate=reward_rate,
            end_reward=end_reward,
            **unknown,
        )

    @staticmethod
    def from_quantecon(
        R: "DiscreteDP | ArrayLike",
        Q: "Matrix | None" = None,
        s_indices: ArrayLike | None = None,
        a_indices: ArrayLike | None = None,
    ) -> "SMDP":
        """Build from a QuantEcon `DiscreteDP`, or from its arrays in either form.

        A reward of -∞ forbids the action. Give β to `solve`, as `discount_factor`.

        Args:
            R: A `DiscreteDP`; or the rewards, of shape (n, m) or with one for each state-action pair.
            Q: The probabilities, of shape (n, m, n) or with a row for each pair.
            s_indices: Each pair's state, in the form with pairs.
            a_indices: Each pair's action, likewise.
        """
        from sojourn.model.toolboxes import from_quantecon

        return from_quantecon(R, Q, s_indices, a_indices)

    @staticmethod
    def from_mdptoolbox(P: "Sequence[Matrix] | Floats", R: "Matrix | Sequence[Matrix]") -> "SMDP":
        """Build from pymdptoolbox's arrays, for A actions and S states.

        Args:
            P: The probabilities, of shape (A, S, S). Each action's matrix may be sparse.
            R: The rewards, of shape (S,), (S, A) or (A, S, S).
        """
        from sojourn.model.toolboxes import from_mdptoolbox

        return from_mdptoolbox(P, R)

    @staticmethod
    def from_function(
        outcomes: OutcomeFunction,
        *,
        actions: ActionsGiven,
        start: Iterable[Hashable],
        max_states: int | None = None,
        vectorized: bool = False,
    ) -> "SMDP":
        """Build from `outcomes(state, action)`, listing every state that `start` can reach.

        A state without actions is terminal.

        Args:
            outcomes: A function of a state and an action that returns or yields `Outcome`s or `Event`s.
            actions: A list, an `Interval` or a `Box`, or a function of the state that gives one; or
                `Choices`.
            start: A list of the states where the process may begin.
            max_states: The model is refused if it has more states than this. By default that is
                2,000,000, or 16,000,000 for a function on arrays.
            vectorized: Whether the function takes arrays, with a row for each of many states.
        """
        dynamics = Dynamics(outcomes, actions=actions, start=start, vectorized=vectorized)
        return dynamics.listed(max_states)

    def to_env(self, *, features: bool = False) -> "ModelEnv":
        """A Gymnasium environment that samples this model.

        Args:
            features: Whether observations are the states' features, in place of their indices.
        """
        from sojourn.environments.model_env import ModelEnv

        return ModelEnv(self, features=features)

    @property
    def sign(self) -> float:
        """The factor that turns a stored cost into the user's cost or reward."""
        return 1.0 if self.objective == "cost" else -1.0

    @property
    def measures(self) -> list[str]:
        """The names of the quantities that it counts beside the cost."""
        return list(self.rows.stays.measures)

    @property
    def start_in_words(self) -> str:
        if len(self.start) > 1:
            return "the start states, on average"
        return label(self.states[self.start[0]])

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
        """So that `1` finds `1.0`. None where two labels are the same number."""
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
        if found is None:
            found = self._index_by_number.get(plain_number(label(state)))
        if found is None:
            hint = did_you_mean(label(state), self._index_by_label)
            hint = hint or f" Its states are spelt as {label(self.states[0])!r} is."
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
        """Like `taking`, for actions that have no stored row and come from the model's function."""
        rows = self.rows_at(np.flatnonzero(np.diff(self.first_row)), actions)
        return self.with_one_action(rows, actions, np.arange(len(actions)))

    def offering(self, offers: Mapping[int, Sequence[Hashable]]) -> "SMDP":
        """The model with these actions in place of each box, by the index of its state."""
        actions = [
            offers[i] if i in self.boxes else cast("list[Hashable]", self.actions_in(i))
            for i in range(len(self.states))
        ]
        first_row = offsets(list(map(len, actions)))
        by_row = [action for each in actions for action in each]
        codes = {action: code for code, action in enumerate(dict.fromkeys(by_row))}
        return replace(
            self,
            first_row=first_row,
            actions=list(codes),
            row_action=np.array([codes[action] for action in by_row]),
            rows=self.rows_at(owners(first_row).tolist(), by_row),
            boxes={},
        )

    def with_one_action(self, rows: Rows, actions: Sequence[Hashable], codes: Ints) -> "SMDP":
        first_row = offsets(np.diff(self.first_row) > 0)
        return replace(
            self, first_row=first_row, actions=actions, row_action=codes, rows=rows, boxes={}
        )

    def posed(self, terms: Terms = NO_TERMS) -> tuple["SMDP", Criterion]:
        """This model ending at the terminal states of the `terms`, and the criterion that they ask for."""
        model = self
        if (terminal := terms.terminal) is not None:
            model = self._ending_at([self.find(state) for state in self._terminal_states(terminal)])
        if terms.start is not None:
            if model.terminal[start := self.find(terms.start)]:
                raise InputError(f"{self.source}: the process has ended in {label(terms.start)!r}.")
            model = replace(model, start=(start,))
        if not terms.has_discount:
            terms = replace(terms, discount_rate=self.only_rate)
        criterion = terms.criterion(ends=bool(model.terminal.any()), time_unit=self.time_unit)
        if self.only_rate is not None and not (
            model.terminal is self.terminal and np.isclose(criterion.rate, self.only_rate, 1e-9, 0)
        ):
            raise InputError(
                f"These options were compiled for the discount rate {self.only_rate:g} and their own "
                "terminal states. Compile them again for any other."
            )
        model._refuse_dead_ends()
        return model, criterion

    def _terminal_states(self, terminal: Terminal) -> Iterable[Hashable]:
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
        without_actions = np.diff(self.first_row) == 0
        if not (dead := without_actions & ~self.terminal).any():
            return
        state = int(dead.argmax())
        name, where = label(self.states[state]), self.source
        if len(arrivals := np.flatnonzero(self.rows.target == state)):
            where = self.where(int(np.searchsorted(self.rows.first, arrivals[0], "right")) - 1)
        hint = did_you_mean(
            name, (label(self.states[i]) for i in np.flatnonzero(~without_actions)[:10_000])
        )
        raise InputError(
            f"{where}: the next state {name!r} has no actions.{hint} Give it rows or, if the "
            f"process ends there, name it as terminal (--terminal {printable(name)})."
        )

    def __repr__(self) -> str:
        size = "continuous actions" if self.boxes else f"{len(self.rows):,} state-action pairs"
        return f"<SMDP: {len(self.states):,} states, {size}, {self.objective}>"
