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
        rows = self.model.first_row[states, None] + np.arange(self.width)
        real = rows < self.model.first_row[states + 1, None]
        return np.where(real, rows, rows[:, :1]), real

    def rows(self, outputs: Floats) -> Ints:
        rows, real = self._rows(self.states)
        return rows[:, 0] + np.where(real, outputs, -np.inf).argmax(axis=1)

    def expected_cost(self, states: Ints, lookahead: Floats) -> Loss:
        """J under the softmax of the outputs, which has a gradient where their argmax has none."""
        rows, real = self._rows(states)
        costs = _unit_spread(lookahead[rows])

        def loss(outputs: Floats) -> tuple[float, Floats]:
            chances = softmax(np.where(real, outputs, -np.inf), axis=1)
            mean = (chances * costs).sum(axis=1, keepdims=True)
            return mean.sum(), chances * (costs - mean)

        return loss

    def misfit(self, states: Ints, lookahead: Floats) -> Loss:
        """The squares by which the best action's output fails to lead each other by 1."""
        rows, real = self._rows(states)
        best = np.arange(len(states)), lookahead[rows].argmin(axis=1)
        real[best] = False

        def loss(outputs: Floats) -> tuple[float, Floats]:
            short = np.maximum(outputs + 1 - outputs[best][:, None], 0) * real
            value = (short**2).sum() / 2
            short[best] = -short.sum(axis=1)
            return value, short

        return loss


class BoxHead:
    """An interval or box: an output for each side, with -1 and 1 scaled to its ends."""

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
        """J between the scanned actions is their cubic spline."""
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
            slope[(outputs != inside) & (slope * outputs < 0)] = (
                0  # it would only push past the end
            )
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
    """So that one step size suits costs of any size."""
    return (costs - costs.min(axis=1, keepdims=True)) / (np.ptp(costs, axis=1).mean() or 1)


@cache
def _basis(points: int) -> BSpline:
    """The splines that are 1 at one scanned point and 0 at the others."""
    if points == 1:
        return make_interp_spline([-1, 1], np.ones((2, 1)), 1)
    return make_interp_spline(np.linspace(-1, 1, points), np.eye(points), min(3, points - 1))
