"""From decisions to a certified optimum."""

from typing import NamedTuple

import numpy as np

from sojourn.arrays import Floats
from sojourn.exact.bellman import residuals
from sojourn.exact.certificate import error_bound
from sojourn.exact.decisions import EPSILON, STOP, Decisions, EndlessGain, Iterate
from sojourn.exact.evaluation import Evaluator
from sojourn.exact.graph import end_components
from sojourn.exact.iteration import first_iterate, iterate_policies
from sojourn.exact.mixing import solve_if_mixing
from sojourn.exact.precise import TooLarge, optimise_precisely

_REFINEMENTS = 3


class Certified(NamedTuple):
    iterate: Iterate
    error_bound: float
    scale: float
    """What the tolerance is relative to."""


def optimise(d: Decisions, tolerance: float, start: Iterate | None = None) -> Certified:
    """The best policy found. The caller decides what to do if its bound misses the tolerance."""
    try:
        best = _in_double_precision(d, tolerance, start)
    except EndlessGain:
        if (d.cost[end_components(d, np.ones(len(d.cost), bool))] < 0).any():
            raise
        best = Certified(first_iterate(d), np.inf, 0.0)  # it was rounding that favoured the loop
    if meets(d, best, tolerance):
        return best
    try:
        x, bound = optimise_precisely(d, best.iterate.policy)
    except TooLarge:
        return best
    return best if best.error_bound <= bound else Certified(x, bound, _scale(d, x))


def _in_double_precision(d: Decisions, tolerance: float, start: Iterate | None) -> Certified:
    x = solve_if_mixing(d, tolerance) if start is None else None
    evaluate = Evaluator()
    if x is None:
        x = start or first_iterate(d)
        iterate_policies(d, x, evaluate)
    best = certify(d, x, tolerance)

    # Refinement. With the residuals as its costs, the model has the same best policy, and values
    # that are the error of those so far: small numbers, in which the lost digits can be found.
    shaped, doubt, values = d, d.doubt(), x.values
    for attempt in range(_REFINEMENTS):
        if best.error_bound <= tolerance * best.scale:
            break
        if attempt:
            evaluate = Evaluator(careful=True)
        if np.isfinite(x.values).all():
            cost, rounding = residuals(shaped, x.values, 0 * x.gains)
            shaped, doubt = shaped._replace(cost=cost), rounding + (doubt if len(doubt) else 0)
        x = Iterate(x.policy.copy(), np.zeros(d.n_states), np.nan_to_num(x.gains))
        try:
            iterate_policies(shaped, x, evaluate, doubt)
        except EndlessGain:  # on rounding noise: the model's own costs showed no such loop
            break
        values = np.nan_to_num(values) + x.values
        refined = Iterate(x.policy, values, x.gains)
        scale = _scale(d, refined)
        bound = error_bound(shaped, x, tolerance * scale, doubt)
        bound += _REFINEMENTS * EPSILON * scale
        if bound < best.error_bound:
            best = Certified(refined, bound, scale)
    return best


def certify(d: Decisions, x: Iterate, tolerance: float) -> Certified:
    scale = _scale(d, x)
    return Certified(x, error_bound(d, x, tolerance * scale, d.doubt()) + EPSILON * scale, scale)


def meets(d: Decisions, result: Certified, tolerance: float) -> bool:
    """Whether the bound will do. An answer near 0 is judged against the costs that cancel in it."""
    return result.error_bound <= tolerance * _scale(d, result.iterate, share_of_costs=1e-2)


def _scale(d: Decisions, x: Iterate, share_of_costs: float = 1e-5) -> float:
    """The size of the answer, or if that is larger, a share of the size of its costs."""
    answer: Floats = x.gains if d.average else x.values
    taken = x.policy[x.policy != STOP]
    costs, time = np.abs(d.cost[taken]).sum(), d.time[taken].sum()
    if len(d.cancelled):
        costs += d.cancelled[taken].sum()
    if time and not d.total:
        costs /= time * (1 if d.average else d.rate)
    scale = max(np.abs(answer).max(), share_of_costs * costs)
    return float(scale) if np.isfinite(scale) else 0.0
