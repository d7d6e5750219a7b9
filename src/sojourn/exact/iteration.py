"""Policy iteration for every criterion (Howard, 1960; multichain form: Puterman, 1994, 9.2).

It departs from the books in three ways, none of which changes the answer: the improvement step is
a few Gauss-Seidel sweeps; large components are evaluated roughly until the policy settles; and the
average criterion starts from a discounted optimum, which avoids policies that barely recur.
"""

import numpy as np

from sojourn.arrays import Floats, Ints
from sojourn.exact.bellman import bar_worse_gains, first_sweep, improve_gains, sweep
from sojourn.exact.decisions import STOP, Decisions, Iterate
from sojourn.exact.evaluation import Effort, Evaluator
from sojourn.exact.graph import toward_the_end

_NO_DOUBT = np.zeros(0)
_MARGIN = 2e-15
_BRIEF_ITERATIONS = 20
_ROUGH_ITERATIONS = 40
_SWEEPS = 2


def first_iterate(d: Decisions) -> Iterate:
    """A good policy to start from. Under the total criterion, one that ends."""
    if d.total:
        return Iterate.of(toward_the_end(d)[0])
    x = Iterate.of(np.where(d.may_stop, STOP, d.first_row[:-1].astype(np.int64)))
    discounted = d._replace(rate=1e-3 / d.time.mean(), average=False) if d.average else d
    # From a pessimistic start a sweep prefers rows into states that it has already valued,
    # which gives a policy with few cycles, and so a cheap one to evaluate.
    worst_rate = np.abs(d.cost).max() / d.time.mean()
    x.values[~d.may_stop] = 2 * worst_rate / discounted.rate
    first_sweep(discounted, x.values, x.policy)
    _approach(discounted, x)
    return x


def _approach(d: Decisions, x: Iterate) -> None:
    """Cheap steps towards a discounted optimum, until few states switch."""
    evaluate = Evaluator()
    for _ in range(_BRIEF_ITERATIONS):
        order = evaluate(d, x, Effort.BRIEF)
        if _improve(d, x, order, _MARGIN, _NO_DOUBT)[0] <= d.n_states // 500:
            return


def iterate_policies(
    d: Decisions, x: Iterate, evaluate: Evaluator, doubt: Floats = _NO_DOUBT
) -> None:
    """Improve x in place until no state switches. Only the certificate says whether it is done."""
    margin = _MARGIN
    effort = Effort.EXACT if d.total else Effort.ROUGH  # a rough total could favour an endless loop
    for iteration in range(1000 + 2 * d.n_states):
        order = evaluate(d, x, effort)
        if not np.isfinite(x.values).all():
            return
        switches, largest = _improve(d, x, order, margin, doubt)
        if not switches and evaluate.exact:
            return
        if switches <= d.n_states // 5000 or iteration >= _ROUGH_ITERATIONS:
            effort = Effort.EXACT
        if evaluate.exact and (largest < 1e-9 or iteration > 200 + d.n_states):
            margin *= 4  # what still switches may be rounding noise, which would never stop
        if margin > 1e-3:
            break
    evaluate(d, x)


def _improve(
    d: Decisions, x: Iterate, order: Ints, margin: float, doubt: Floats
) -> tuple[int, float]:
    if not x.one_gain:
        if switches := improve_gains(d, x.gains, x.policy):
            return switches, 1.0
        d = d._replace(cost=bar_worse_gains(d, x.gains, x.policy))
    values = x.values.copy()
    switches, largest = sweep(d, order, values, x.gains, x.policy, margin, doubt)
    if switches:
        x.values = values
        for _ in range(_SWEEPS):
            order = order[::-1].copy()
            if not sweep(d, order, values, x.gains, x.policy, margin, doubt)[0]:
                break
    return switches, largest
