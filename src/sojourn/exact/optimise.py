"""Finds the optimum and bounds its error: in double precision, then in more digits if needed."""

import numpy as np

from sojourn.exact.bellman import residuals
from sojourn.exact.certificate import error_bound
from sojourn.exact.decisions import (
    EPSILON,
    STOP,
    Certified,
    Decisions,
    EndlessGain,
    Iterate,
    StepCounter,
)
from sojourn.exact.evaluation import Evaluator
from sojourn.exact.graph import end_components
from sojourn.exact.iteration import first_iterate, iterate_policies
from sojourn.exact.mixing import solve_if_mixing
from sojourn.exact.precise import WHEN_NEEDED, WHEN_QUICK, TooLarge, optimise_precisely

_REFINEMENTS = 3
_POLICY_ITERATION = "policy iteration"


def optimise(d: Decisions, tolerance: float, start: Iterate | None = None) -> Certified:
    """The best policy found. The caller decides what to do if its bound misses the tolerance."""
    counter = StepCounter()
    best = _in_enough_digits(d, tolerance, start, counter)
    return best._replace(iterations=max(counter.steps, 1))


def _in_enough_digits(
    d: Decisions, tolerance: float, start: Iterate | None, counter: StepCounter
) -> Certified:
    try:
        best = _in_double_precision(d, tolerance, start, counter)
    except EndlessGain:
        if (d.cost[end_components(d, np.ones(len(d.cost), bool))] < 0).any():
            raise
        # No loop has a negative cost, so only rounding made one look better.
        best = Certified(first_iterate(d), np.inf, 0.0, _POLICY_ITERATION, counter.steps)
    # A tiny answer, such as the rate of a rare failure, can meet the tolerance with no digit right.
    if (met := meets(d, best, tolerance)) and not _lacks_digits(d, best):
        return best
    limits = WHEN_QUICK if met else WHEN_NEEDED
    try:
        precise = optimise_precisely(d, best.iterate.policy, limits, counter)
    except TooLarge:
        return best
    return best if met and best.error_bound <= precise.error_bound else precise


def _lacks_digits(d: Decisions, result: Certified) -> bool:
    answer = result.iterate.answer(d)
    return result.error_bound > 1e-7 * np.abs(answer).max() and not _may_cancel(d, result.iterate)


def _may_cancel(d: Decisions, x: Iterate) -> bool:
    taken = x.policy[x.policy != STOP]
    within_rows = len(d.cancelled) and d.cancelled[taken].any()
    return bool(within_rows or d.cost[taken].min(initial=0) < 0 < d.cost[taken].max(initial=0))


def _in_double_precision(
    d: Decisions, tolerance: float, start: Iterate | None, counter: StepCounter
) -> Certified:
    x = solve_if_mixing(d, tolerance, counter) if start is None else None
    method = _POLICY_ITERATION if x is None else "modified policy iteration"
    evaluate = Evaluator()
    if x is None:
        x = start or first_iterate(d)
        iterate_policies(d, x, evaluate, counter=counter)
    best = Certified(x, *_bound_and_scale(d, x, tolerance), method, counter.steps)

    # Iterative refinement. With the residuals as its costs, the model has the same best policy, and
    # its values are the errors of the current ones. Being small, they hold the digits that were lost.
    shaped, cost_error, parts = d, d.cost_error(), [x.values]
    for attempt in range(_REFINEMENTS):
        if best.error_bound <= tolerance * best.scale:
            break
        if attempt:
            evaluate = Evaluator(careful=True)
        if np.isfinite(x.values).all():
            cost, rounding = residuals(shaped, x.values, 0 * x.gains)
            shaped, cost_error = (
                shaped._replace(cost=cost),
                rounding + (cost_error if len(cost_error) else 0),
            )
        x = Iterate(x.policy.copy(), np.zeros(d.n_states), np.nan_to_num(x.gains))
        try:
            iterate_policies(shaped, x, evaluate, cost_error, counter)
        except EndlessGain:  # caused by rounding: the model's own costs showed no such loop
            break
        parts = [*map(np.nan_to_num, parts), x.values]
        refined = Iterate(x.policy, np.sum(parts, axis=0), x.gains, tuple(parts))
        scale = _scale(d, refined)
        bound = error_bound(shaped, x, tolerance * scale, cost_error)
        bound += _REFINEMENTS * EPSILON * scale
        if bound < best.error_bound:
            best = Certified(refined, bound, scale, _POLICY_ITERATION, counter.steps)
    return best


def recertify(d: Decisions, result: Certified, x: Iterate, tolerance: float) -> Certified:
    """`result` with x as its iterate, and with the error bound that x has in d."""
    return Certified(x, *_bound_and_scale(d, x, tolerance), result.method, result.iterations)


def _bound_and_scale(d: Decisions, x: Iterate, tolerance: float) -> tuple[float, float]:
    scale = _scale(d, x)
    return error_bound(d, x, tolerance * scale, d.cost_error()) + EPSILON * scale, scale


def meets(d: Decisions, result: Certified, tolerance: float) -> bool:
    """Whether the bound meets the tolerance. An answer near 0 is judged against the costs in it."""
    scale = max(result.scale, _scale(d, result.iterate, share_of_costs=1e-2))
    return result.error_bound <= tolerance * scale


def _scale(d: Decisions, x: Iterate, share_of_costs: float = 1e-5) -> float:
    """The larger of the answer's size and a share of the absolute costs that the policy pays."""
    taken = x.policy[x.policy != STOP]
    costs, time = np.abs(d.cost[taken]).sum(), d.time[taken].sum()
    if len(d.cancelled):
        costs += d.cancelled[taken].sum()
    if time and not d.total:
        endless_costs = costs / (time * (1 if d.average else d.rate))
        ending = len(taken) < d.n_states and not _may_cancel(d, x)
        costs = min(costs, endless_costs) if ending else endless_costs
    scale = max(np.abs(x.answer(d)).max(), share_of_costs * costs)
    return float(scale) if np.isfinite(scale) else 0.0
