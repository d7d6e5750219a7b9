"""Intervals and boxes of actions, by adding rows to the scan until none would help.

Each round solves the finite model, minimises every state's residual over its whole set of actions,
and adds the minimisers as rows. The last round's rows are in the certificate, which therefore holds
provided that the search found each state's least residual.
"""

from collections.abc import Callable, Hashable
from functools import partial

import numpy as np

from sojourn.arrays import Floats, Ints, group_sums, owners
from sojourn.exact.action_search import minimise_actions
from sojourn.exact.bellman import residuals
from sojourn.exact.decisions import STOP, Decisions, Iterate
from sojourn.exact.optimise import Certified, certify, optimise
from sojourn.model.smdp import SMDP

ASSUMPTION = (
    "The error bound assumes that the search found each state's best action: no better one hides "
    "in a dip narrower than the scan's spacing, or along a crease of a box that it cannot follow."
)
_ROUNDS = 40


def optimise_continuous(
    model: SMDP, scan: Decisions, tolerance: float, check: Callable[[Decisions], Decisions]
) -> tuple[Certified, Decisions, list[Hashable]]:
    """The optimum, the finite decisions that it solves, and the action of each of their rows."""
    actions = [model.action_of(row) for row in range(len(scan.cost))]
    d, best, previous = scan, optimise(scan, tolerance), np.inf
    for remaining in reversed(range(_ROUNDS)):
        x = best.iterate
        states, found = _search(model, scan, x)
        d, order = d.extended(states, model.rows_at(states, found).embedded(d.rate))
        listed = actions + found
        d, actions = check(d), [listed[k] for k in order]
        policy = np.where(x.policy == STOP, STOP, np.argsort(order)[x.policy])
        checked = certify(d, Iterate(policy, x.values, x.gains), tolerance)
        # Convergence is quadratic, and an action is only as good as the root of its residual.
        share = checked.error_bound / (tolerance * checked.scale or 1)
        if share <= 1e-4 or previous / 2 < share <= 1 or not remaining:
            break
        previous, best = share, optimise(d, tolerance, Iterate.of(policy))
        if np.array_equal(best.iterate.policy, policy):
            return best, d, actions
    return checked, d, actions


def _search(model: SMDP, scan: Decisions, x: Iterate) -> tuple[Ints, list[Hashable]]:
    """The local minimisers of each continuous state's residual."""
    objectives = [(scan, x.values, x.gains, 1.0)]
    if not x.one_gain:  # an action may also steer towards a better recurrent class
        objectives.append((scan._replace(cost=0 * scan.cost), x.gains, 0 * x.gains, 0.0))
    states: list[int] = []
    actions: list[Hashable] = []
    for d, values, gains, cost_weight in objectives:
        residual = partial(_residuals_at, model, d.rate, values, gains, cost_weight)
        at, found = minimise_actions(model, model.boxes, residuals(d, values, gains)[0], residual)
        states += at
        actions += found
    return np.array(states), actions


def _residuals_at(
    model: SMDP,
    rate: float,
    values: Floats,
    gains: Floats,
    cost_weight: float,
    states: Ints,
    actions: list[Hashable],
) -> Floats:
    rows = model.rows_at(states, actions).embedded(rate)
    ahead = rows.weight * (values[rows.target] - values[states][owners(rows.first)])
    due = (gains[states] + rate * values[states]) * rows.time
    return cost_weight * rows.cost - due + group_sums(ahead, rows.first)
