"""How far an iterate can be from the truth, judged by its residuals alone.

Along any path the residuals add up to the cost less what the iterate predicted. So no policy beats
the iterate by more than the most shortfall that it can collect, where a row's shortfall is its
rounding allowance less its residual; and the iterate's own policy misses by at most the sum of its
absolute residuals. The quick bound on such a sum is the largest shortfall per unit time. Where that
is too coarse, or time may stand still, the sum is maximised as a decision problem of its own.

A policy that dawdles among nearly tied rows could collect their allowance for ever. So states whose
value is already at a floor that nothing can beat, such as sure success, count as ends.

A loop whose cost is zero within rounding is taken to be free.
"""

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints, group_sums
from sojourn.exact.bellman import residuals
from sojourn.exact.decisions import EPSILON, STOP, Decisions, EndlessGain, Iterate
from sojourn.exact.evaluation import Evaluator
from sojourn.exact.graph import end_components
from sojourn.exact.iteration import iterate_policies


def error_bound(d: Decisions, x: Iterate, goal: float, doubt: Floats) -> float:
    """A bound on the distance of x's gains or values from the optimum, and from its policy's own.

    `doubt` is how far each of d's costs may be off, or empty. Work stops at a bound of `goal`.
    """
    residual, shortfall = residuals(d, x.values, x.gains)
    if len(doubt):
        shortfall += doubt
    taken = x.policy[x.policy != STOP]
    own = shortfall[taken] + np.abs(residual[taken])
    if not np.isfinite(own).all():
        return np.inf
    shortfall -= residual
    shortfall[taken] = own
    if d.total:
        return _until_the_end(d, x, shortfall, goal, x.values - _least_total(d))
    if x.one_gain:
        return _for_ever(d, x, shortfall, goal)
    # Only rows that can recur bear on a class's gain; the others choose between classes.
    recurring = end_components(d, np.ones(len(shortfall), bool))
    return _for_ever(d, x, np.where(recurring, shortfall, 0), goal) + _between_classes(d, x, goal)


def _per_unit_time(d: Decisions, shortfall: Floats) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        worst = float(np.fmax.reduce(shortfall / d.time, initial=0.0))
    return worst if d.average else worst / d.rate


def _for_ever(d: Decisions, x: Iterate, shortfall: Floats, goal: float) -> float:
    quick = _per_unit_time(d, shortfall)
    return quick if quick <= goal else min(quick, _most_collected(d, x, shortfall))


def _least_total(d: Decisions) -> float:
    """If only ending can pay, the most that it pays."""
    ends = np.diff(d.first_row) == 0
    ending = group_sums(d.weight * ends[d.target], d.first.astype(np.int64))
    if (d.cost[ending == 0] < 0).any():
        return -np.inf
    return float((d.cost[ending > 0] / ending[ending > 0]).min(initial=0)) * (1 + 64 * EPSILON)


def _until_the_end(
    d: Decisions, x: Iterate, shortfall: Floats, goal: float, above_floor: Floats
) -> float:
    def collected(rows: Ints, stops: Bools) -> tuple[float, bool]:
        """Using only these rows, and whether they have a free loop."""
        part = d if len(rows) == len(shortfall) else d.only(rows)
        part, own = part._replace(may_stop=stops), shortfall[rows]
        free = end_components(part, own >= -1e4 * own.max(initial=0))
        start = Iterate.of(np.where(stops, STOP, np.searchsorted(rows, x.policy)))
        return _most_collected(part, start, own, free), bool(free.any())

    def by_the_policy() -> float:
        return 3 * collected(x.policy[x.policy != STOP], d.may_stop)[0]

    stopping = x.values[d.may_stop].max(initial=0)
    bound, looping = collected(np.arange(len(shortfall)), d.may_stop)
    if looping:  # the policy's own steps within free loops still count against it
        bound += by_the_policy()
    if bound > goal and (settled := above_floor <= goal / 4).any():
        rest, _ = collected(np.flatnonzero(~settled[d.row_state()]), d.may_stop | settled)
        bound = min(bound, rest + above_floor[settled].max(initial=0) + by_the_policy())
    return bound + stopping


def _between_classes(d: Decisions, x: Iterate, goal: float) -> float:
    """The error in the expected final gain: a total of changes in gain, which may stop anywhere."""
    anywhere, nothing = np.ones(d.n_states, bool), np.zeros(d.n_states)
    changes = d._replace(cost=np.zeros(len(d.cost)), average=False, may_stop=anywhere)
    residual, rounding = residuals(changes, x.gains, nothing)
    shortfall = rounding - residual
    shortfall[x.policy] = rounding[x.policy] + np.abs(residual[x.policy])
    bound = _until_the_end(changes, Iterate.of(x.policy), shortfall, goal, x.gains - x.gains.min())
    return bound + 1e3 * EPSILON * np.abs(x.gains).max()


def _most_collected(
    d: Decisions, x: Iterate, shortfall: Floats, free: Bools | None = None
) -> float:
    """A checked bound on the shortfall that any policy collects, `free` rows aside."""
    counted = np.ones(len(shortfall), bool) if free is None else ~free
    largest = shortfall[counted].max(initial=0)
    if largest == 0:
        return 0.0
    # The answer to a padded problem satisfies the true one with room to spare for its own
    # rounding, which the last residuals confirm.
    for padding in (1e-6, 1.0):
        padded = np.where(counted, shortfall + np.abs(shortfall) / 2 + padding * largest, 0)
        worst = Iterate.of(x.policy)
        try:
            iterate_policies(d._replace(cost=-padded), worst, Evaluator())
        except EndlessGain:
            return np.inf
        gains = np.full(d.n_states, worst.gains.min())
        residual, rounding = residuals(d._replace(cost=-shortfall), worst.values, gains)
        if not worst.one_gain:
            counted = end_components(d, np.ones(len(shortfall), bool))
        if (residual >= rounding)[counted].all():
            return float(-(gains if d.average else worst.values).min())
    return np.inf
