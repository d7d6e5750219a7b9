"""One-step lookahead on a model: every outcome of each action, and not just the one that happens.

A walker is one of several trajectories that are simulated side by side.
"""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints, members, owners
from sojourn.model.dynamics import Dynamics
from sojourn.model.outline import action_at, feature_table, features_of, outline
from sojourn.model.row_writer import rows_ahead
from sojourn.model.rows import Rows
from sojourn.model.smdp import SMDP


class Ahead(NamedTuple):
    """A row for each action that a walker might take, grouped by walker."""

    rows: Rows
    walker: Ints
    code: Ints
    """The index of each row's action: among the finite actions, or among the walker's points."""
    states: Sequence[Hashable]
    """The next states. The rows' targets index these, and also `features` and `ends`."""
    features: np.ndarray
    ends: Bools


class ListedLookahead:
    """On a listed model, whose states are given by their indices."""

    def __init__(self, model: SMDP) -> None:
        self.model, self.starts = model, list(model.start)
        self.table = feature_table(self.model)

    def features(self, states: Any) -> np.ndarray:
        return self.table[states]

    def look(self, states: Any, points: Floats | None) -> Ahead:
        """The outcomes of all finite actions, or else of `points[walker]`, which lie in the unit box."""
        model = self.model
        if points is None:
            first, chosen = members(model.first_row, np.array(states))
            rows, walker, code = model.rows.take(chosen), owners(first), model.row_action[chosen]
        else:
            walker, code = np.indices(points.shape[:2]).reshape(2, -1)
            action_sets = map(model.actions_in, states)
            actions = [
                action_at(each, point)
                for each, own in zip(action_sets, points, strict=True)
                for point in own
            ]
            rows = model.rows_at(np.array(states)[walker], actions)
        seen, target = np.unique(rows.target, return_inverse=True)
        rows = Rows(rows.first, target, rows.probability, rows.stays)
        return Ahead(rows, walker, code, seen.tolist(), self.table[seen], model.terminal[seen])


class UnlistedLookahead:
    """On a Dynamics. Only the current states and their successors are ever in memory."""

    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics, self.outline = dynamics, outline(dynamics)
        self.starts = [state for state in self.dynamics.start if self.dynamics.actions(state)]

    def features(self, states: Any) -> np.ndarray:
        return features_of(self.dynamics, states)

    def look(self, states: Any, points: Floats | None) -> Ahead:
        action_sets: list[Any] = list(map(self.dynamics.actions, states))
        self.outline.refuse_unmet_ends(all(action_sets))
        if points is None:
            codes = list(map(self.outline.codes, action_sets))
        else:
            action_sets = [
                [action_at(each, point) for point in own]
                for each, own in zip(action_sets, points, strict=True)
            ]
            codes = [list(range(points.shape[1]))] * len(action_sets)
        pairs = [
            (state, action)
            for state, own in zip(states, action_sets, strict=True)
            for action in own
        ]
        rows, seen, _ = rows_ahead(self.dynamics, pairs)
        ends = [self.outline.ends and not self.dynamics.actions(state) for state in seen]
        walker = np.repeat(np.arange(len(action_sets)), list(map(len, action_sets)))
        return Ahead(rows, walker, np.concatenate(codes), seen, self.features(seen), np.array(ends))


Lookahead = ListedLookahead | UnlistedLookahead
