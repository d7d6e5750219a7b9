"""Policy iteration for every criterion (Howard, 1960; multichain form: Puterman, 1994, 9.2).

It departs from the books in three ways, none of which changes the answer: the improvement step is
a few Gauss-Seidel sweeps; large components are evaluated roughly until the policy settles; and it
starts well, from the optimum of a smaller or a discounted model, which avoids policies that barely
recur.
"""

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.exact.bellman import bar_worse_gains, first_sweep, improve_gains, sweep
from sojourn.exact.decisions import STOP, Decisions, Iterate, StepCounter
from sojourn.exact.evaluation import Evaluator
from sojourn.exact.graph import components, keep_time_passing, toward_the_end, toward_time

_NO_DOUBT = np.zeros(0)
_MARGIN = 2e-15
_FEWEST_TO_FOCUS = 8000
_ROUGH_ITERATIONS = 40
_SWEEPS, _FIRST_SWEEPS = 2, 80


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
    if not d.time.all():
        keep_time_passing(d, x.policy, toward_time(d)[0])
        x.values[~np.isfinite(x.values)] = 0
    if d.n_states > _FEWEST_TO_FOCUS and d.time.all():
        if d.average and np.diff(components(d, x.policy)[1]).max() > d.n_states / 4:
            # Each average evaluation will be dear, so settle what sweeps can, cheaply.
            _relax(discounted._replace(rate=discounted.rate / 10), x)
        _solve_the_heart(d, x)
    elif d.average:
        iterate_policies(discounted, x, Evaluator())
    return x


def _relax(d: Decisions, x: Iterate) -> None:
    """Gauss-Seidel value iteration from nothing, forwards and backwards in turn."""
    x.values[:], order = 0, np.arange(d.n_states, dtype=np.uint32)
    for _ in range(_FIRST_SWEEPS):
        sweep(d, order, x.values, x.gains, x.policy, _MARGIN, _NO_DOUBT)
        order = order[::-1].copy()


def _solve_the_heart(d: Decisions, x: Iterate) -> None:
    """Take the policy of the best states from the model cut down to them.

    A good policy spends its time there, so this is where most switches would happen, and each would
    cost an evaluation of the whole model. Near the cut the small model misleads, so that is left out.
    """
    count = d.n_states // 16
    inner, outer = np.partition(x.values, [count // 2, count])[[count // 2, count]]
    if not len(states := np.flatnonzero(x.values < outer)):
        return
    heart = d.within(states)
    found = first_iterate(heart)
    iterate_policies(heart, found, Evaluator())
    trusted = (x.values[states] < inner) & (found.policy != STOP)
    x.policy[states[trusted]] = (found.policy - heart.first_row[:-1] + d.first_row[states])[trusted]


def iterate_policies(
    d: Decisions,
    x: Iterate,
    evaluate: Evaluator,
    doubt: Floats = _NO_DOUBT,
    counter: StepCounter | None = None,
) -> None:
    """Improve x in place until no state switches. Only the certificate says whether it is done."""
    margin = _MARGIN
    rough = not d.total  # a rough total could favour an endless loop
    timed = d.total or d.time.all()
    for iteration in range(1000 + 2 * d.n_states):
        order = evaluate(d, x, rough=rough)
        if not np.isfinite(x.values).all():
            return
        before = None if timed else x.policy.copy()
        switches, largest, most_won = _improve(d, x, order, margin, doubt)
        if counter is not None:
            counter.steps += 1
        if before is not None and switches:
            keep_time_passing(d, x.policy, before)
            switches = int((x.policy != before).sum())
        if not switches and evaluate.exact:
            return
        # Where values are nearly 0, a switch can be large beside them and still be mere noise.
        if evaluate.exact and most_won <= evaluate.noise * margin / _MARGIN:
            break
        if switches <= d.n_states // 5000 or iteration >= _ROUGH_ITERATIONS:
            rough = False
        faint = largest < 1e-9 or most_won < 1e3 * evaluate.noise
        if evaluate.exact and (faint or iteration > 200 + d.n_states):
            margin *= 4  # what still switches may be rounding noise, which would never stop
        if margin > 1e-3:
            break
    evaluate(d, x)


def _improve(
    d: Decisions, x: Iterate, order: Ints, margin: float, doubt: Floats
) -> tuple[int, float, float]:
    if not x.one_gain:
        if switches := improve_gains(d, x.gains, x.policy):
            return switches, 1.0, np.inf
        d = d._replace(cost=bar_worse_gains(d, x.gains, x.policy))
    values = x.values.copy()
    switches, largest, most_won = sweep(d, order, values, x.gains, x.policy, margin, doubt)
    if switches:
        x.values = values
        for _ in range(_SWEEPS):
            order = order[::-1].copy()
            if not sweep(d, order, values, x.gains, x.policy, margin, doubt)[0]:
                break
    return switches, largest, most_won
