"""The result of `solve` and `evaluate`."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints, group_sums
from sojourn.core.labels import label, parts_of
from sojourn.core.storage import plain
from sojourn.exact.answer import Answer, objects
from sojourn.exact.bellman import bar_worse_gains, residuals
from sojourn.exact.decisions import STOP, Decisions, Iterate
from sojourn.exact.measuring import costs_by_action, measured
from sojourn.exact.occupancy import start_law, visits_of
from sojourn.model.smdp import SMDP
from sojourn.results.record import Json

if TYPE_CHECKING:
    import pandas as pd

_MOST_SHARES = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Answer):
    """A policy with its exact worth, over an unlimited time.

    Attributes:
        rule: If one was asked for, a few sentences that come close to the policy.
        by_rule: The policy that they spell out, with its own worth.
    """

    _decisions: Decisions
    _iterate: Iterate
    _rows: Ints
    """Each state's row of the decisions, or STOP if it is terminal."""
    _actions: Sequence[Hashable]
    _row_action: Ints
    _infinite: Bools
    """The states whose total is infinite. The iterate stops in them."""
    _: KW_ONLY
    rule: list[str] | None = None
    by_rule: "Solution | None" = None

    @property
    def rule_score(self) -> float | None:
        """The exact score of the `rule`."""
        return self.by_rule.score if self.by_rule else None

    def actions_by_state(self) -> dict[Hashable, object]:
        return {state: action for state, action in self.policy.items() if action is not None}

    @property
    def gain(self) -> float | None:
        """The long-run average per unit time, if that is the criterion and all states share it."""
        gains = self._iterate.gains
        shared = np.ptp(gains) <= max(self.error_bound, 1e-13 * np.abs(gains).max())
        return float(self._signed(gains[:1])[0]) if self._decisions.average and shared else None

    @cached_property
    def gains(self) -> "pd.Series | None":
        """The long-run average per unit time from each state, if that is the criterion."""
        if not self._decisions.average:
            return None
        return self._by_state("gain", self._signed(self._iterate.gains))

    @cached_property
    def values(self) -> "pd.Series":
        """Each state's expected discounted or total amount; or under the average, its relative value."""
        return self._by_state("value", self._values())

    @cached_property
    def policy(self) -> "pd.Series":
        """The action in each state, or `{action: probability}`; None in a terminal state."""
        return self._as_policy(self._chosen())

    @property
    def score(self) -> float:
        """The gain, or under another criterion the value, averaged over the model's start states."""
        answer = self._signed(self._iterate.gains) if self._decisions.average else self._values()
        return float(answer[list(self.model.start)].mean())

    @property
    def chosen_rows(self) -> Ints:
        """The row of a finite model that each state takes, terminal states aside."""
        return self._rows[self._rows != STOP]

    @cached_property
    def time_shares(self) -> "pd.Series":
        """The share of time in each state from the start: long-run, discounted or until the end."""
        spent = self.visits * self._decisions.time[self._iterate.policy]
        return self._by_state("time_share", spent / (spent.sum() or 1))

    @cached_property
    def measures(self) -> dict[str, float]:
        """Each of the model's measures from the start, added up as the `score` is."""
        return {name: measured(self.chain, self.criterion, name) for name in self.model.measures}

    @cached_property
    def by_action(self) -> dict[Hashable, float] | None:
        """The `score`, split by the action that each amount follows. None if it is infinite."""
        if math.isinf(self.score):
            return None
        return costs_by_action(self.chain, self.criterion, self.visits / self._decisions.unit)

    @cached_property
    def visits(self) -> Floats:
        """In proportion to the decisions in each state, as the criterion counts them."""
        start = start_law(self.model.start, len(self._rows))
        return visits_of(self._decisions, self._iterate.policy, start).counted

    @cached_property
    def chain(self) -> SMDP:
        """The model with only the policy's actions."""
        if self.model.boxes:
            return self.model.taking_actions(self._chosen()[self._rows != STOP].tolist())
        return self.model.taking(self.chosen_rows)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each state: its action, gain, value and share of time.

        A state that draws its action has a row for each, and there is then a `probability` column.
        If states are named tuples, each of their fields has a column too.
        """
        import pandas as pd

        from sojourn.exact.by_state import with_a_row_for_each_draw, with_parts

        columns = [self.policy, self.gains, self.values, self.time_shares]
        frame = pd.concat([column for column in columns if column is not None], axis=1)
        frame = with_a_row_for_each_draw(frame)
        return with_parts(frame, frame.index, parts_of(self.model.states), 0)

    def regrets(self) -> "pd.DataFrame":
        """What it loses to take each action once and then follow the policy.

        It is infinite for an action that leads to a worse gain for good, or risks a trap. A
        continuous set of actions is listed at its scan and at the chosen action.
        """
        import pandas as pd

        from sojourn.exact.by_state import with_parts

        state, regret = self._decisions.row_state(), self.row_regrets()
        chosen, of_model = self._rows[state] == np.arange(len(state)), self._is_of_model()
        listed = np.flatnonzero(chosen | of_model)
        columns = {
            "state": self._index[state[listed]],
            "action": objects(self._actions)[self._row_action[listed]],
            "regret": regret[listed],
            "chosen": chosen[listed],
        }
        frame = pd.DataFrame(columns).infer_objects()
        return with_parts(frame, frame["state"], parts_of(self.model.states), 1)

    def row_regrets(self) -> Floats:
        """As `regrets`. In a model with finite actions, there is one for each of its rows."""
        d, x, state = self._decisions, self._iterate, self._decisions.row_state()
        regret = np.maximum(residuals(d, x.values, x.gains)[0], 0) * d.unit
        if not x.one_gain:
            regret[np.isinf(bar_worse_gains(d, x.gains, x.policy))] = np.inf
        regret[self.chosen_rows] = 0
        if self._infinite.any():
            rows = self.model.rows
            risky = group_sums(self._infinite[rows.target].astype(float), rows.first) > 0
            regret[np.flatnonzero(self._is_of_model())[risky]] = np.inf
            regret[self._infinite[state]] = 0
        return regret

    def _is_of_model(self) -> Bools:
        """By row of the decisions, to which the search for continuous actions adds its own."""
        state = self._decisions.row_state()
        place = np.arange(len(state)) - self._decisions.first_row[state]
        return place < np.diff(self.model.first_row)[state]

    def tables(self) -> "dict[str, pd.DataFrame]":
        tables = super().tables() | {"regrets": self.regrets()}
        if self.by_rule:
            tables["rule"] = self.by_rule.to_frame().reset_index()
        return tables

    def _details(self) -> Json:
        if len(self.model.states) > _MOST_SHARES:
            return {}
        names = map(label, self.model.states)
        return {"time_shares": dict(zip(names, self.time_shares.tolist(), strict=True))}

    def to_dict(self) -> Json:
        """The answer itself, with the keys of `--json`."""
        names = [label(state) for state in self.model.states]
        gains = dict(zip(names, self._signed(self._iterate.gains).tolist(), strict=True))
        actions = enumerate(zip(names, self._chosen(), self._rows.tolist(), strict=True))
        # JSON has no infinity.
        values = [None if math.isinf(value) else value for value in self._values().tolist()]
        return (
            self._common_keys()
            | self._rule_keys()
            | {
                "gain": self.gain,
                "gains": gains if self._decisions.average else None,
                "values": dict(zip(names, values, strict=True)),
                "policy": {
                    name: self._in_json(i, action)
                    for i, (name, action, row) in actions
                    if row != STOP
                },
            }
        )

    def _rule_keys(self) -> Json:
        if self.by_rule is None:
            return {}
        measures = {name: self.by_rule.measures.get(name, 0.0) for name in self.measures}
        loss = self.by_rule.loss_against(self)
        keys = {"rule_score": self.rule_score, "rule_loss": loss, "rule_measures": measures}
        actions = self.by_rule.actions_by_state().items()
        policy = {label(s): self._in_json(self.model.index[s], action) for s, action in actions}
        return plain(keys) | {"rule": self.rule, "rule_policy": policy}

    def _signed(self, costs: Floats) -> Floats:
        return self.model.sign * costs + 0.0  # adding 0 turns -0.0 into 0.0

    def _values(self) -> Floats:
        values = np.where(self._infinite, np.inf, self._iterate.values)
        return self._signed(values if self.gain is None else values - values[0])

    def _chosen(self) -> np.ndarray:
        chosen = objects(self._actions)[self._row_action[self._rows]]
        chosen[self._rows == STOP] = None
        return chosen

    def __repr__(self) -> str:
        proviso = " if the search found each best action" if self.model.boxes else ""
        return (
            f"<Solution: {self.objective} {self.score:.10g} ± {self.error_bound:.1g}{proviso}, "
            f"{self.criterion.in_words(self.model.time_unit)}, {len(self._rows):,} states>"
        )
