"""Solves a model with intervals or boxes of actions, by adding rows until none would help.

The first rows are the scan, an even grid of each state's actions. Each round solves the finite model,
minimises every state's residual over its whole set of actions, and adds the minimisers as rows. The
error bound covers the last round's rows, so it holds provided that the search found each state's
least residual.
"""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.errors import InputError
from sojourn.exact import ends
from sojourn.exact.action_residuals import BARRED, ActionRows, TriedActions
from sojourn.exact.decisions import STOP, Certified, Decisions, EndlessGain, Iterate
from sojourn.exact.ends import Points
from sojourn.exact.evaluation import Evaluator
from sojourn.exact.graph import keep_time_passing
from sojourn.exact.optimise import meets, optimise, recertify
from sojourn.exact.soundness import names_of, well_posed
from sojourn.exact.survey import Survey
from sojourn.model.reach import FAILURES
from sojourn.model.smdp import SMDP

ASSUMPTION = (
    "The error bound assumes that the search found each state's best action: no better one hides "
    "in a dip that no tried action touched, or along a crease of a box that it cannot follow."
)
_ROUNDS = 60
_KINK_PRECISION = 1e-10
_NOISE = 1e4  # times a residual's rounding, since the function's own numbers are less exact


class ContinuousSolver:
    """`d` is the finite model so far, and `actions` has the action of each of its rows.

    `doomed` marks the states whose total is infinite.
    """

    def __init__(self, model: SMDP, scan: Decisions, tolerance: float) -> None:
        self.model, self.d, self.tolerance = model, scan, tolerance
        self.actions = [model.action_of(row) for row in range(len(scan.cost))]
        self.infinite, self.notes = np.zeros(scan.n_states, bool), [ASSUMPTION]
        self._iterations = 0
        self._action_rows, self._survey = ActionRows(model, scan.rate), Survey(model)
        everything = np.ones(len(model.rows), bool)
        self._scan = TriedActions(model.row_state, everything, model.rows.embedded(scan.rate))
        actions = self._survey.actions()
        self._surveyed = self._action_rows.tried(self._survey.states, actions)
        # The only actions that can end, or take time, may all lie between the scanned ones.
        if (scan.total or not scan.time.all()) and len(kinds := self._surveyed.one_of_each_kind()):
            self._add_rows(self._survey.states[kinds], [actions[k] for k in kinds])

    def solve(self) -> Certified:
        self.d, self.infinite = well_posed(self.model, self.d)
        best = self._settle_at_ends(self._add_rows_until_none_helps())
        if self._action_rows.failure:
            self.notes.append(
                "The search left out extreme actions at which the model's function fails, such as "
                f"{self._action_rows.failure}."
            )
        at_a_kink = min(_KINK_PRECISION, self.tolerance) * best.scale
        return best._replace(
            error_bound=max(best.error_bound, at_a_kink),
            method=f"{best.method}, adding continuous actions",
            iterations=self._iterations,
        )

    def _optimise(self, start: Iterate | None = None) -> Certified:
        best = optimise(self.d, self.tolerance, start)
        self._iterations += best.iterations
        return best

    def _add_rows_until_none_helps(self) -> Certified:
        best, previous = self._optimise(), np.inf
        for _ in range(_ROUNDS):
            x = best.iterate
            states, actions = self._candidates(x)
            if not actions:
                return best
            policy, _ = self._extend(x.policy, states, actions)
            checked = recertify(self.d, best, replace(x, policy=policy), self.tolerance)
            # Convergence is quadratic, and an action's error is about the square root of its residual.
            share = checked.error_bound / (self.tolerance * checked.scale or 1)
            if not x.parts and (share <= 1e-4 or previous / 2 < share <= 1):
                break
            previous, best = share, self._optimise(Iterate.of(policy))
            if np.array_equal(best.iterate.policy, policy):
                return best
            # If the values need over 16 digits, residuals prove nothing: judge by the answer's change.
            change = self._distance(x, best.iterate)
            if x.parts and change <= max(1e-3 * self.tolerance * best.scale, best.error_bound):
                return best._replace(error_bound=best.error_bound + change)
        return checked

    def _distance(self, x: Iterate, y: Iterate) -> float:
        return float(np.abs(x.answer(self.d) - y.answer(self.d)).max())

    def _add_rows(self, states: Ints, actions: list[Hashable]) -> Ints:
        """Returns the new index of each old row, and then of each added one."""
        self.d, order = self.d.extended(states, self._action_rows.rows(states, actions))
        listed = self.actions + actions
        self.actions = [listed[k] for k in order]
        return np.argsort(order)

    def _extend(self, policy: Ints, states: Ints, actions: list[Hashable]) -> tuple[Ints, Ints]:
        """Add rows. Returns the policy with its rows renumbered, and the indices of the added rows."""
        place = self._add_rows(states, actions)
        self.d = well_posed(self.model, self.d).decisions
        return np.where(policy == STOP, STOP, place[policy]), place[-len(actions) :]

    def _candidates(self, x: Iterate) -> tuple[Ints, list[Hashable]]:
        """The local minimisers of each continuous state's residual."""
        found = self._minimisers(x, cost_weight=1.0)
        if not x.one_gain:  # an action may also steer towards a better recurrent class
            found += self._minimisers(Iterate(x.policy, x.gains, 0 * x.gains), cost_weight=0.0)
        # From a start that is wrong by orders of magnitude, minimisers only halve the error each round.
        # So also add the surveyed action of least residual per unit time, if that is far below 0.
        if (rows := self._surveyed.rows) is not None and not self.d.total:
            usable, rates = self._surveyed.usable, np.zeros(len(self._survey.states))
            heights = self._surveyed.residuals(x, self.d.rate)[usable]
            rates[usable] = np.where(rows.time, heights / rows.time, 0)
            cost_rate = np.abs(x.gains + self.d.rate * x.values).max()
            found += self._survey.lowest_below(rates, -0.1 * cost_rate)
        states = np.array([state for state, _ in found])
        return states, [self.model.boxes[state].action(point) for state, point in found]

    def _minimisers(self, x: Iterate, cost_weight: float) -> list[tuple[int, Floats]]:
        arguments = self._barring_traps(x), self.d.rate, cost_weight

        def objective(states: Ints, actions: list[Hashable]) -> Floats:
            return self._action_rows.tried(states, actions).residuals(*arguments)

        at_survey, at_scan = self._surveyed.residuals(*arguments), self._scan.residuals(*arguments)
        minima = self._survey.minima(at_survey, at_scan, objective, self._noise(x, cost_weight))
        return [(each.state, each.point) for each in minima if each.height < BARRED]

    def _barring_traps(self, x: Iterate) -> Iterate:
        values, *rest = x.parts or [x.values]
        return replace(x, parts=(np.where(self.infinite, np.inf, values), *rest))

    def _noise(self, x: Iterate, cost_weight: float = 1.0) -> Floats:
        """By how much two of each state's residuals may differ and still be equal."""
        noise, states = np.zeros(self.d.n_states), np.array(list(self._points(x)), int)
        if len(states):
            taken = self._action_rows.tried(states, [self.actions[row] for row in x.policy[states]])
            noise[states] = _NOISE * taken.rounding(x, self.d.rate, cost_weight)
        return noise

    def _settle_at_ends(self, best: Certified) -> Certified:
        """Take an end of the range where it does as well as the action found, and note those states."""
        barring, noise = self._barring_traps(best.iterate), self._noise(best.iterate)

        def as_good(states: Ints, actions: list[Hashable]) -> Bools:
            tried = self._action_rows.tried(states, actions)
            return np.abs(tried.residuals(barring, self.d.rate)) <= noise[states]

        moved, indifferent = ends.tied_ends(self.model, self._points(best.iterate), as_good)
        if moved:
            best, at_ends = self._with_actions(best, moved)
            if at_ends is not None:
                checked = recertify(self.d, best, at_ends, self.tolerance)
                best = checked if meets(self.d, checked, self.tolerance) else best
        self.notes += ends.notes(self.model, self._points(best.iterate), indifferent)
        return self._allowing_for_infinity(best)

    def _allowing_for_infinity(self, best: Certified) -> Certified:
        """Accept a huge action in place of an infinite end only if a much smaller one does as well."""
        points = self._points(best.iterate)
        if not (far_out := list(ends.standing_for_infinity(self.model, points))):
            return best
        best, change = self._change_by(best, points, 1e-3)
        if change > self.tolerance * best.scale:  # it may be a matter of units, so look farther
            with suppress(*FAILURES):
                farther = ends.rescaled_towards_infinity(self.model, points, 1e12)
                best, x = self._with_actions(best, farther)
                if x is not None and self._distance(x, best.iterate) <= 1e-3 * best.scale:
                    best = self._optimise(Iterate.of(x.policy))
                    best, change = self._change_by(best, points, 1e9)
        best = best._replace(error_bound=best.error_bound + change)
        if not meets(self.d, best, self.tolerance):
            action = self.model.boxes[far_out[0]].action(points[far_out[0]])
            raise InputError(
                f"{self.model.source}: no action is best in "
                f"{names_of(self.model, np.array(far_out))}, because the answer still improves "
                f"at {action}. Give the actions a finite end."
            )
        return best

    def _change_by(self, best: Certified, points: Points, factor: float) -> tuple[Certified, float]:
        """`best` renumbered, and the change in the answer if actions at infinity are rescaled."""
        best, x = self._with_actions(
            best, ends.rescaled_towards_infinity(self.model, points, factor)
        )
        return best, np.inf if x is None else self._distance(x, best.iterate)

    def _points(self, x: Iterate) -> Points:
        rows = {i: x.policy[i] for i in self.model.boxes}
        return {i: np.array(self.actions[r], float, ndmin=1) for i, r in rows.items() if r != STOP}

    def _with_actions(self, best: Certified, points: Points) -> tuple[Certified, Iterate | None]:
        """`best` renumbered, and the evaluated policy that takes these actions, unless it never ends."""
        states = np.array(list(points))
        actions = [self.model.boxes[i].declared.action(point) for i, point in points.items()]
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
