"""Intervals and boxes of actions, by adding rows to the scan until none would help.

Each round solves the finite model, minimises every state's residual over its whole set of actions,
and adds the minimisers as rows. The last round's rows are in the certificate, which therefore holds
provided that the search found each state's least residual.
"""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from sojourn.arrays import Bools, Floats, Ints
from sojourn.errors import InputError
from sojourn.exact import ends
from sojourn.exact.bellman import residuals
from sojourn.exact.decisions import STOP, Decisions, EndlessGain, Iterate
from sojourn.exact.ends import Points
from sojourn.exact.evaluation import Evaluator
from sojourn.exact.graph import keep_time_passing
from sojourn.exact.optimise import Certified, certify, meets, optimise
from sojourn.exact.posing import Posed, names_of, well_posed
from sojourn.exact.pricing import BARRED, Pricer, Tried
from sojourn.exact.survey import Survey
from sojourn.model.smdp import SMDP

ASSUMPTION = (
    "The error bound assumes that the search found each state's best action: no better one hides "
    "in a dip that no tried action touched, or along a crease of a box that it cannot follow."
)
_ROUNDS = 60
_NOISE = 1e3  # times a residual's rounding, since the function's own numbers are less exact


class ContinuousSolver:
    """`d` is the finite model so far, and `actions` has the action of each of its rows."""

    def __init__(self, model: SMDP, posed: Posed, tolerance: float) -> None:
        self.model, self.tolerance = model, tolerance
        self.d, self.doomed = posed
        self.actions = [model.action_of(row) for row in range(len(self.d.cost))]
        self.notes = [ASSUMPTION]
        self._pricer = Pricer(model, self.d.rate)
        self._scan = Tried(
            model.row_state, np.ones(len(model.rows), bool), model.rows.embedded(self.d.rate)
        )
        self._survey = Survey(model, [i for i in model.boxes if not self.doomed[i]])

    def solve(self) -> Certified:
        best = optimise(self.d, self.tolerance)
        if not self._survey.boxed:
            return best
        best = self._settle_at_ends(self._add_rows_until_none_helps(best))
        if self._pricer.failure:
            self.notes.append(
                "The search left out actions near an end or near 0 at which the model's function "
                f"fails, such as {self._pricer.failure}."
            )
        return best

    def _add_rows_until_none_helps(self, best: Certified) -> Certified:
        surveyed, previous = self._pricer.tried(self._survey.states, self._survey.actions()), np.inf
        for _ in range(_ROUNDS):
            x = best.iterate
            policy, _ = self._extend(x.policy, *self._candidates(x, surveyed))
            checked = certify(self.d, replace(x, policy=policy), self.tolerance)
            # Convergence is quadratic, and an action is only as good as the root of its residual.
            share = checked.error_bound / (self.tolerance * checked.scale or 1)
            if share <= 1e-4 or previous / 2 < share <= 1:
                break
            previous, best = share, optimise(self.d, self.tolerance, Iterate.of(policy))
            if np.array_equal(best.iterate.policy, policy):
                return best
        return checked

    def _extend(self, policy: Ints, states: Ints, actions: list[Hashable]) -> tuple[Ints, Ints]:
        """Add rows. Returns the places that the policy's rows now have, and those of the new ones."""
        d, order = self.d.extended(states, self._pricer.rows(states, actions))
        listed, place = self.actions + actions, np.argsort(order)
        self.d, self.actions = well_posed(self.model, d).decisions, [listed[k] for k in order]
        return np.where(policy == STOP, STOP, place[policy]), place[-len(actions) :]

    def _candidates(self, x: Iterate, surveyed: Tried) -> tuple[Ints, list[Hashable]]:
        """The local minimisers of each continuous state's residual."""
        found = self._minimisers(self.d, x, surveyed, cost_weight=1.0)
        if not x.one_gain:  # an action may also steer towards a better recurrent class
            free = self.d._replace(cost=0 * self.d.cost)
            found += self._minimisers(free, Iterate(x.policy, x.gains, 0 * x.gains), surveyed, 0.0)
        # From a start that is wrong by orders of magnitude, those only halve the error each round.
        if surveyed.rows is not None and not self.d.total:
            rates = np.full(len(surveyed.states), np.inf)
            heights = surveyed.residuals(x, self.d.rate)[surveyed.usable]
            rates[surveyed.usable] = np.where(surveyed.rows.time, heights / surveyed.rows.time, 0)
            found += self._survey.lowest_below(rates, -0.1 * self._rate_of_cost(x))
        states = np.array([state for state, _ in found])
        return states, [self.model.boxes[state].action(point) for state, point in found]

    def _rate_of_cost(self, x: Iterate) -> float:
        return float(np.abs(x.gains + self.d.rate * x.values).max())

    def _minimisers(
        self, d: Decisions, x: Iterate, surveyed: Tried, cost_weight: float
    ) -> list[tuple[int, Floats]]:
        barring = self._barring_traps(x)

        def objective(states: Ints, actions: list[Hashable]) -> Floats:
            return self._pricer.tried(states, actions).residuals(barring, d.rate, cost_weight)

        at_survey, at_scan = (
            tried.residuals(barring, d.rate, cost_weight) for tried in (surveyed, self._scan)
        )
        minima = self._survey.minima(at_survey, at_scan, objective, _noise(d, x))
        return [(each.state, each.point) for each in minima if each.height < BARRED]

    def _barring_traps(self, x: Iterate) -> Iterate:
        return replace(x, values=np.where(self.doomed, np.inf, x.values))

    def _settle_at_ends(self, best: Certified) -> Certified:
        """Where an end does as well as the action found, take the end; and say where that is."""
        points, x = self._points(best), best.iterate
        rate, barring, noise = self.d.rate, self._barring_traps(x), _noise(self.d, x)

        def as_good(states: Ints, actions: list[Hashable]) -> Bools:
            tried = self._pricer.tried(states, actions)
            return np.abs(tried.residuals(barring, rate)) <= noise[states]

        moved, idle = ends.tied_ends(self.model, points, as_good)
        if moved:
            best, at_ends = self._with_actions(best, moved)
            if at_ends is not None:
                checked = certify(self.d, at_ends, self.tolerance)
                best = checked if meets(self.d, checked, self.tolerance) else best
        points = self._points(best)
        self.notes += ends.notes(self.model, points, idle)
        if nearer := ends.halfway_to_infinity(self.model, points):
            best = self._allowing_for_the_limit(best, nearer)
        return best

    def _allowing_for_the_limit(self, best: Certified, nearer: Points) -> Certified:
        """An action can stand for infinity if half of it does as well."""
        best, x = self._with_actions(best, nearer)
        change = np.inf
        if x is not None:
            found = best.iterate
            change = np.abs(
                x.gains - found.gains if self.d.average else x.values - found.values
            ).max()
        best = best._replace(error_bound=best.error_bound + change)
        if not meets(self.d, best, self.tolerance):
            state, point = next(iter(nearer.items()))
            raise InputError(
                f"{self.model.source}: no action is best in {names_of(self.model, np.array([*nearer]))}"
                f", because the answer still improves beyond {self.model.boxes[state].action(point)}. "
                "Give the actions a finite end."
            )
        return best

    def _points(self, best: Certified) -> Points:
        rows = {i: best.iterate.policy[i] for i in self._survey.boxed}
        return {i: np.array(self.actions[r], float, ndmin=1) for i, r in rows.items() if r != STOP}

    def _with_actions(self, best: Certified, points: Points) -> tuple[Certified, Iterate | None]:
        """`best` with its rows renumbered, and the worth of taking these actions, if that ends."""
        states = np.array(list(points))
        actions = [self.model.boxes[state].action(point) for state, point in points.items()]
        policy, added = self._extend(best.iterate.policy, states, actions)
        best, x = best._replace(iterate=replace(best.iterate, policy=policy)), Iterate.of(policy)
        x.policy[states] = added
        if not self.d.total:
            keep_time_passing(self.d, x.policy, policy)
        try:
            Evaluator()(self.d, x)
        except EndlessGain:
            return best, None
        return best, x


def _noise(d: Decisions, x: Iterate) -> Floats:
    """By how much two of each state's residuals may differ and still be equal."""
    rounding = residuals(d, x.values, x.gains)[1]
    return _NOISE * (rounding + (d.doubt() if len(d.cancelled) else 0))[x.policy]
