"""How far an iterate can be from the truth, judged by its residuals alone.

Along any path the residuals add up to the cost less what the iterate predicted. A row's shortfall is
its rounding allowance less its residual: the most by which it can beat that prediction. So no policy
beats the iterate by more than the sum of the shortfalls on its path, and the iterate's own policy
misses by at most the sum of its absolute residuals. The quick bound on such a sum is the largest
shortfall per unit time, or for a total, per unit cost. Where that is too coarse, or some rows take no
time, the sum is maximised as a decision problem of its own.

A policy that cycles among nearly tied rows could add up their allowances for ever. So states whose
value is already the least possible, such as that of sure success, count as ends.

A loop whose cost is zero within rounding is taken to be free.
"""

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints, group_sums
from sojourn.core.jit import kernel
from sojourn.exact.bellman import residuals
from sojourn.exact.decisions import EPSILON, STOP, Decisions, EndlessGain, Iterate
from sojourn.exact.evaluation import Evaluator
from sojourn.exact.graph import end_components
from sojourn.exact.iteration import iterate_policies

_SWEEPS = 16


def error_bound(d: Decisions, x: Iterate, goal: float, cost_error: Floats) -> float:
    """A bound on the distance of x's gains or values from the optimum, and from its policy's own.

    `cost_error` is how far each of d's costs may be off, or empty. A bound of `goal` is good enough,
    and is not tightened further.
    """
    residual, shortfall = residuals(d, x.values, x.gains)
    if len(cost_error):
        shortfall += cost_error
    taken = x.policy[x.policy != STOP]
    own = shortfall[taken] + np.abs(residual[taken])
    if not np.isfinite(own).all():
        return np.inf
    shortfall -= residual
    shortfall[taken] = own
    if d.total:
        if (quick := _per_unit_cost(d, x, shortfall)) <= goal:
            return quick
        return _total_bound(d, x, shortfall, goal, x.values - _least_total(d))
    if x.one_gain:
        return _average_or_discounted_bound(d, x, shortfall, goal)
    # Only rows that can recur bear on a class's gain; the others choose between classes.
    recurring = end_components(d, np.ones(len(shortfall), bool))
    return _average_or_discounted_bound(
        d, x, np.where(recurring, shortfall, 0), goal
    ) + _choice_of_class_bound(d, x, goal)


def _per_unit_time(d: Decisions, shortfall: Floats) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        worst = float(np.fmax.reduce(shortfall / d.time, initial=0.0))
    return worst if d.average else worst / d.rate


def _average_or_discounted_bound(d: Decisions, x: Iterate, shortfall: Floats, goal: float) -> float:
    quick = _per_unit_time(d, shortfall)
    return quick if quick <= goal else min(quick, _largest_sum(d, x, shortfall))


def _per_unit_cost(d: Decisions, x: Iterate, shortfall: Floats) -> float:
    """If no row's shortfall passes ε times its cost, no path's passes ε times its total.

    What a run of rows that cost nothing can add is charged to the row before it, and once to the start.
    """
    if d.cost.min() < 0 or not np.isfinite(free := _along_free_runs(d, shortfall)):
        return np.inf
    paid = d.cost > 0
    share = float(((shortfall[paid] + free) / d.cost[paid]).max(initial=0))
    if not share < 0.1:
        return np.inf
    stopping = np.abs(x.values[d.may_stop]).max(initial=0)
    return 2 * float(share * np.abs(x.values).max() + free + stopping)


@kernel
def _along_free_runs(d: Decisions, shortfall: Floats) -> float:
    """The largest sum of shortfalls over successive rows that cost nothing. ∞ unless a few sweeps find it."""
    ahead = np.zeros(len(d.may_stop))
    for _ in range(_SWEEPS):
        changed = False
        for i in range(len(ahead) - 1, -1, -1):
            for row in range(d.first_row[i], d.first_row[i + 1]):
                if d.cost[row] != 0:
                    continue
                for k in range(d.first[row], d.first[row + 1]):
                    # The factor keeps a loop's sum growing where rounding would hide its shortfall.
                    total = shortfall[row] + ahead[d.target[k]] * (1 + 1e-9)
                    if total > ahead[i]:
                        ahead[i], changed = total, True
        if not changed:
            return ahead.max()
    return np.inf


def _least_total(d: Decisions) -> float:
    """A lower bound on every total. It is -∞ if a row that cannot end has a negative cost."""
    ends = np.diff(d.first_row) == 0
    ending = group_sums(d.weight * ends[d.target], d.first.astype(np.int64))
    if (d.cost[ending == 0] < 0).any():
        return -np.inf
    return float((d.cost[ending > 0] / ending[ending > 0]).min(initial=0)) * (1 + 64 * EPSILON)


def _total_bound(
    d: Decisions, x: Iterate, shortfall: Floats, goal: float, above_least: Floats
) -> float:
    def largest_sum(rows: Ints, stops: Bools) -> tuple[float, bool]:
        """The largest sum of shortfalls over these rows, and whether they have a free loop."""
        part = d if len(rows) == len(shortfall) else d.only(rows)
        part, own = part._replace(may_stop=stops), shortfall[rows]
        free = end_components(part, own >= -1e4 * own.max(initial=0))
        start = Iterate.of(np.where(stops, STOP, np.searchsorted(rows, x.policy)))
        return _largest_sum(part, start, own, free), bool(free.any())

    def own_policy_bound() -> float:
        return 3 * largest_sum(x.policy[x.policy != STOP], d.may_stop)[0]

    stopping = x.values[d.may_stop].max(initial=0)
    bound, looping = largest_sum(np.arange(len(shortfall)), d.may_stop)
    if looping:  # the policy's own steps within free loops still count against it
        bound += own_policy_bound()
    if bound > goal and (settled := above_least <= goal / 4).any():
        rest, _ = largest_sum(np.flatnonzero(~settled[d.row_state()]), d.may_stop | settled)
        bound = min(bound, rest + above_least[settled].max(initial=0) + own_policy_bound())
    return bound + stopping


def _choice_of_class_bound(d: Decisions, x: Iterate, goal: float) -> float:
    """The error in the expected final gain: a total of changes in gain, which may stop anywhere."""
    anywhere, nothing = np.ones(d.n_states, bool), np.zeros(d.n_states)
    changes = d._replace(cost=np.zeros(len(d.cost)), average=False, may_stop=anywhere)
    residual, rounding = residuals(changes, x.gains, nothing)
    shortfall = rounding - residual
    shortfall[x.policy] = rounding[x.policy] + np.abs(residual[x.policy])
    bound = _total_bound(changes, Iterate.of(x.policy), shortfall, goal, x.gains - x.gains.min())
    return bound + 1e3 * EPSILON * np.abs(x.gains).max()


def _largest_sum(d: Decisions, x: Iterate, shortfall: Floats, free: Bools | None = None) -> float:
    """A verified bound on the sum of shortfalls under any policy, leaving out the `free` rows."""
    counted = np.ones(len(shortfall), bool) if free is None else ~free
    largest = shortfall[counted].max(initial=0)
    if largest == 0:
        return 0.0
    # With the shortfalls padded, the solution satisfies the true inequalities in spite of its own
    # rounding. The residuals at the end confirm that.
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
