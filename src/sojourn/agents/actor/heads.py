"""How the network's outputs stand for actions, and the losses of Algorithms 2 and 3.

A head serves the states whose sets of actions have one shape. Given the table of J on those states'
rows, `expected_cost` is the loss of Algorithm 2, and `misfit` is that of Algorithm 3.
"""

from collections import defaultdict
from collections.abc import Hashable
from functools import cache

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline
from scipy.special import softmax

from sojourn.agents.actor.network import Loss
from sojourn.core.arrays import Floats, Ints
from sojourn.model.smdp import SMDP


class ChoiceHead:
    """Finitely many actions: an output for each, and the largest is taken."""

    def __init__(self, model: SMDP, states: Ints) -> None:
        self.model, self.states = model, states
        self.width = int(np.diff(model.first_row)[states].max())

    def _rows(self, states: Ints) -> tuple[Ints, np.ndarray]:
        """Each state's rows, padded to `width` with its first, and which of them are not padding."""
        rows = self.model.first_row[states, None] + np.arange(self.width)
        exists = rows < self.model.first_row[states + 1, None]
        return np.where(exists, rows, rows[:, :1]), exists

    def rows(self, outputs: Floats) -> Ints:
        rows, exists = self._rows(self.states)
        return rows[:, 0] + np.where(exists, outputs, -np.inf).argmax(axis=1)

    def expected_cost(self, states: Ints, lookahead: Floats) -> Loss:
        """J under the softmax of the outputs, which has a gradient where their argmax has none."""
        rows, exists = self._rows(states)
        costs = _unit_spread(lookahead[rows])

        def loss(outputs: Floats) -> tuple[float, Floats]:
            probabilities = softmax(np.where(exists, outputs, -np.inf), axis=1)
            mean = (probabilities * costs).sum(axis=1, keepdims=True)
            return mean.sum(), probabilities * (costs - mean)

        return loss

    def misfit(self, states: Ints, lookahead: Floats) -> Loss:
        """A squared hinge loss: the best action's output should exceed every other by 1."""
        rows, exists = self._rows(states)
        best = np.arange(len(states)), lookahead[rows].argmin(axis=1)
        exists[best] = False

        def loss(outputs: Floats) -> tuple[float, Floats]:
            shortfall = np.maximum(outputs + 1 - outputs[best][:, None], 0) * exists
            value = (shortfall**2).sum() / 2
            shortfall[best] = -shortfall.sum(axis=1)
            return value, shortfall

        return loss


class BoxHead:
    """An interval or box: an output for each dimension, with -1 and 1 scaled to its ends."""

    def __init__(self, model: SMDP, states: Ints) -> None:
        self.model, self.states = model, states
        self.scan_shape = model.boxes[int(states[0])].scan_shape
        self.width = len(self.scan_shape)

    def actions(self, outputs: Floats) -> list[Hashable]:
        boxes = (self.model.boxes[state] for state in self.states)
        shares = (outputs + 1) / 2
        return [
            b.action(b.low + share * (b.high - b.low))
            for b, share in zip(boxes, shares, strict=True)
        ]

    def expected_cost(self, states: Ints, lookahead: Floats) -> Loss:
        """J is interpolated between the grid's actions by a cubic spline."""
        rows = self.model.first_row[states, None] + np.arange(np.prod(self.scan_shape))
        costs = _unit_spread(lookahead[rows]).reshape(-1, *self.scan_shape)

        def loss(outputs: Floats) -> tuple[float, Floats]:
            inside = np.clip(outputs, -1, 1)

            def spline(slope_along: int) -> Floats:
                table = costs
                for side, points in enumerate(self.scan_shape):
                    weights = _basis(points)(inside[:, side], nu=int(side == slope_along))
                    table = np.einsum("sp...,sp->s...", table, weights)
                return table

            slope = np.stack([spline(side) for side in range(self.width)], axis=1)
            pushes_further_out = (outputs != inside) & (slope * outputs < 0)
            slope[pushes_further_out] = 0
            return spline(-1).sum(), slope

        return loss

    def misfit(self, states: Ints, best: dict[int, Hashable]) -> Loss:
        """Squared errors. An output beyond an end is right if the best action is that end."""
        boxes = [self.model.boxes[state] for state in states]
        low, high = np.array([(box.low, box.high) for box in boxes]).transpose(1, 0, 2)
        points = np.array([best[state] for state in states]).reshape(low.shape)
        wanted = 2 * (points - low) / np.where(high > low, high - low, 1) - 1

        def loss(outputs: Floats) -> tuple[float, Floats]:
            error = np.where((abs(wanted) == 1) & (outputs * wanted > 1), 0, outputs - wanted)
            return (error**2).sum() / 2, error

        return loss


def heads_of(model: SMDP) -> list[ChoiceHead | BoxHead]:
    for box in model.boxes.values():
        box.require_bounds()
    by_shape = defaultdict(list)
    for state in np.flatnonzero(~model.terminal).tolist():
        by_shape[model.boxes[state].scan_shape if state in model.boxes else None].append(state)
    return [
        (BoxHead if shape else ChoiceHead)(model, np.array(states))
        for shape, states in by_shape.items()
    ]


def _unit_spread(costs: Floats) -> Floats:
    """Rescale to a mean range of 1, so that one step size suits costs of any size."""
    return (costs - costs.min(axis=1, keepdims=True)) / (np.ptp(costs, axis=1).mean() or 1)


@cache
def _basis(points: int) -> BSpline:
    """The splines that are 1 at one grid point and 0 at the others."""
    if points == 1:
        return make_interp_spline([-1, 1], np.ones((2, 1)), 1)
    return make_interp_spline(np.linspace(-1, 1, points), np.eye(points), min(3, points - 1))
