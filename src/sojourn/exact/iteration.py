"""Policy iteration for every criterion (Howard, 1960; multichain form: Puterman, 1994, 9.2).

It departs from the books in three ways, none of which changes the answer: the improvement step is
a few Gauss-Seidel sweeps; large strong components are evaluated roughly until the policy settles;
and it starts from the optimum of a smaller or a discounted model, which avoids policies whose states
take extremely long to recur.
"""

import numpy as np

from sojourn.core.activity import pause
from sojourn.core.arrays import Floats, Ints
from sojourn.exact.bellman import bar_worse_gains, first_sweep, improve_gains, sweep
from sojourn.exact.decisions import STOP, Decisions, EndlessGain, Iterate, StepCounter
from sojourn.exact.evaluation import Evaluator
from sojourn.exact.graph import components, keep_time_passing, toward_the_end, toward_time

_NO_COST_ERROR = np.zeros(0)
_MARGIN = 2e-15
_MANY_STATES = 8000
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
    if d.n_states > _MANY_STATES and d.time.all():
        if d.average and np.diff(components(d, x.policy)[1]).max() > d.n_states / 4:
            # Evaluating so large a component is slow, so first improve the policy by cheap sweeps.
            _iterate_values(discounted._replace(rate=discounted.rate / 10), x)
        _start_from_best_states(d, x)
    elif d.average:
        iterate_policies(discounted, x, Evaluator())
    return x


def _iterate_values(d: Decisions, x: Iterate) -> None:
    """Gauss-Seidel value iteration from values of 0, forwards and backwards in turn."""
    x.values[:], order = 0, np.arange(d.n_states, dtype=np.uint32)
    for _ in range(_FIRST_SWEEPS):
        pause(f"Solving {d.n_states:,} states: finding a policy to start from")
        sweep(d, order, x.values, x.gains, x.policy, _MARGIN, _NO_COST_ERROR)
        order = order[::-1].copy()


def _start_from_best_states(d: Decisions, x: Iterate) -> None:
    """Solve the model restricted to the states of lowest value, and copy that policy into x.

    A good policy spends its time in those states, so most switches would happen there, and each would
    cost an evaluation of the whole model. The small model is wrong near its boundary, so only the
    better half of its states take its policy.
    """
    count = d.n_states // 16
    inner, outer = np.partition(x.values, [count // 2, count])[[count // 2, count]]
    if not len(states := np.flatnonzero(x.values < outer)):
        return
    smaller = d.within(states)
    found = first_iterate(smaller)
    iterate_policies(smaller, found, Evaluator())
    trusted = (x.values[states] < inner) & (found.policy != STOP)
    rows = found.policy - smaller.first_row[:-1] + d.first_row[states]
    x.policy[states[trusted]] = rows[trusted]


def iterate_policies(
    d: Decisions,
    x: Iterate,
    evaluate: Evaluator,
    cost_error: Floats = _NO_COST_ERROR,
    counter: StepCounter | None = None,
) -> None:
    """Improve x in place until no state switches. Only the error bound says if x is optimal."""
    margin, rough, ending = _MARGIN, True, None
    timed = d.total or d.time.all()
    for iteration in range(1000 + 2 * d.n_states):
        try:
            order = evaluate(d, x, rough=rough)
        except EndlessGain:
            if ending is None:
                raise
            x.policy[:], rough = ending, False  # a rough total can favour an endless loop
            order = evaluate(d, x)
        ending = x.policy.copy() if d.total and not evaluate.exact else None
        if not np.isfinite(x.values).all():
            return
        before = None if timed else x.policy.copy()
        switches, most_relative, most_absolute = _improve(d, x, order, margin, cost_error)
        if counter is not None:
            counter.steps += 1
        pause(f"Solving {d.n_states:,} states: {switches:,} changed action in step {iteration + 1}")
        if before is not None and switches:
            keep_time_passing(d, x.policy, before)
            switches = int((x.policy != before).sum())
        if not switches and evaluate.exact:
            return
        # Where values are nearly 0, a switch can be large beside them and still be mere noise.
        if evaluate.exact and most_absolute <= evaluate.noise * margin / _MARGIN:
            break
        if switches <= d.n_states // 5000 or iteration >= _ROUGH_ITERATIONS:
            rough = False
        negligible = most_relative < 1e-9 or most_absolute < 1e3 * evaluate.noise
        if evaluate.exact and (negligible or iteration > 200 + d.n_states):
            margin *= 4  # what still switches may be rounding noise, which would never stop
        if margin > 1e-3:
            break
    evaluate(d, x)


def _improve(
    d: Decisions, x: Iterate, order: Ints, margin: float, cost_error: Floats
) -> tuple[int, float, float]:
    """One improvement step, on the gains first if they differ. Returns what `sweep` does."""
    if not x.one_gain:
        if switches := improve_gains(d, x.gains, x.policy):
            return switches, 1.0, np.inf
        d = d._replace(cost=bar_worse_gains(d, x.gains, x.policy))
    values = x.values.copy()
    switches, most_relative, most_absolute = sweep(
        d, order, values, x.gains, x.policy, margin, cost_error
    )
    if switches:
        x.values = values
        for _ in range(_SWEEPS):
            order = order[::-1].copy()
            if not sweep(d, order, values, x.gains, x.policy, margin, cost_error)[0]:
                break
    return switches, most_relative, most_absolute
