"""Policy evaluation, one strong component at a time, each after those that it leads to."""

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.exact.bellman import policy_residuals
from sojourn.exact.decisions import EPSILON, Decisions, EndlessGain, Iterate
from sojourn.exact.elimination import evaluate_small
from sojourn.exact.graph import components
from sojourn.exact.linear import Lessons, RecurrentSystem, System, block_of

_ROUGH_REDUCTION = 0.03


class Evaluator:
    """Evaluates one policy after another, keeping LU factors that may precondition the next.

    If `careful`, it prefers direct methods to iteration, and reuses no factors.
    """

    def __init__(self, *, careful: bool = False) -> None:
        self.careful, self.dense_limit = careful, 2500 if careful else 150
        self.exact = True  # whether the last evaluation was accurate up to rounding
        self.noise = 0.0  # the residual that this may have left in any state of a large component
        self._lessons = Lessons()
        self._factored: tuple[Ints, System] | None = None

    def __call__(self, d: Decisions, x: Iterate, *, rough: bool = False) -> Ints:
        """Update the values and gains in place. Returns the states in the order evaluated.

        If `rough`, large components are only iterated until their residual has shrunk about 30-fold.
        """
        order, first, component = components(d, x.policy)
        self.exact, self.noise, c = True, 0.0, -1
        while True:
            c = evaluate_small(
                d, order, first, component, c + 1, self.dense_limit, x.policy, x.values, x.gains
            )
            if c == len(first) - 1:
                return order
            self._evaluate_large(d, x, order[first[c] : first[c + 1]], rough)

    def _evaluate_large(self, d: Decisions, x: Iterate, states: Ints, rough: bool) -> None:
        matrix, outside = block_of(d, x.policy, states)
        recurrent = d.rate == 0 and not len(outside)
        if recurrent and not d.average:
            raise EndlessGain(int(states[0]))
        if not np.isfinite(x.values[states]).all():
            x.values[states] = x.gains[states] = 0.0
        system: System
        lessons = self._lessons.for_size(len(states))
        if 2 * len(states) > self._lessons.size:  # those of the largest component are kept
            self._lessons = lessons
        if recurrent:
            time = d.time[x.policy[states]]
            system = RecurrentSystem(matrix, time, self._earlier(states, RecurrentSystem), lessons)
            x.gains[states] = x.gains[states[0]]
            x.values[states] -= x.values[states[0]]
        else:
            system = System(matrix, self._earlier(states, System), lessons)
            if d.average:
                self._inherit_gains(d, x, states, system, x.gains[outside])
        self._refine(d, x, states, system, rough)
        self.noise = max(self.noise, _rounding(x.values[states]))
        if recurrent:
            x.values[states] -= x.values[states[0]]
        if system.factored:
            self._factored = states, system

    def _earlier(self, states: Ints, kind: type[System]) -> System | None:
        if self._factored is None or self.careful:
            return None
        same_states, system = self._factored
        return system if type(system) is kind and np.array_equal(states, same_states) else None

    def _inherit_gains(
        self, d: Decisions, x: Iterate, states: Ints, system: System, beyond: Floats
    ) -> None:
        x.gains[states] = beyond[0]
        if beyond.min() < beyond.max():  # g = Q g: the values of a model without costs
            free = d._replace(cost=np.zeros_like(d.cost))
            self._refine(free, Iterate(x.policy, x.gains, 0 * x.gains), states, system, False)

    def _refine(self, d: Decisions, x: Iterate, states: Ints, system: System, rough: bool) -> None:
        previous = np.inf
        for _ in range(6):
            residual = policy_residuals(d, states, x.policy, x.values, x.gains)
            worst = np.abs(residual).max()
            floor = _rounding(x.values[states])
            if not floor < worst < previous / 2:
                return
            previous, reduction = worst, np.clip(floor / worst / 2, 1e-11, 0.1)
            change = system.solve(
                residual, _ROUGH_REDUCTION if rough else reduction, direct=self.careful
            )
            if isinstance(system, RecurrentSystem):
                change, gain = system.values_and_gain(change)
                x.gains[states] += gain
            x.values[states] += change
            if rough and not system.factored:
                self.exact = False
                return


def _rounding(values: Floats) -> float:
    return 8 * EPSILON * np.abs(values).max()
