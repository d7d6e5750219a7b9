"""On random small models, the true error never exceeds the bound."""

from functools import partial
from itertools import product

import numpy as np
import pytest

import sojourn
from truth import SmallModel, distance

KINDS = [{}, {"instants": True}, {"stiff": True}, {"stiff": True, "instants": True}]
SEEDS = range(40)


def models(**kind):
    for seed in SEEDS:
        model = SmallModel(seed, **kind)
        if any(model.values(rows, 1) is None for rows in model.policies()):
            with pytest.raises(sojourn.InputError, match="no time passes"):
                sojourn.solve(model.smdp)
        else:
            yield seed, model


def check(seed, model, solution, answer, worth):
    assert distance(answer, model.best(worth)) <= solution.error_bound + 1e-60, seed
    assert distance(answer, worth(model.rows_of(solution))) <= solution.error_bound + 1e-60, seed


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_average(kind):
    multichain = 0
    for seed, model in models(**kind):
        solution = sojourn.solve(model.smdp)
        check(seed, model, solution, solution.gains, model.gains)
        multichain += solution.gain is None
    assert multichain


@pytest.mark.parametrize(
    ("kind", "rate"),
    [*product(KINDS, [0.3, 1e-4]), (KINDS[0], 1e-11), (KINDS[1], 1e-11)],
    ids=str,
)
def test_discounted(kind, rate):
    for seed, model in models(**kind):
        solution = sojourn.solve(model.smdp, discount_rate=rate)
        check(seed, model, solution, solution.values, partial(model.values, rate=rate))


@pytest.mark.parametrize("costs", [(0, 3), (1, 9), (-1, 6)], ids=str)
@pytest.mark.parametrize("stiff", [False, True])
def test_total(stiff, costs):
    solved = 0
    for seed in SEEDS:
        model = SmallModel(seed, stiff=stiff, ends=True, costs=costs)
        worth = partial(model.values, rate=0)
        if not model.best(worth):
            continue
        looping = SmallModel(seed, stiff=stiff, ends=True, costs=costs)
        looping.time[:] = 1
        if min(looping.best(looping.gains)) < -1e-60:
            with pytest.raises(sojourn.InputError, match="unbounded"):
                sojourn.solve(model.smdp, terminal=model.n - 1)
            continue
        solution = sojourn.solve(model.smdp, terminal=model.n - 1)
        check(seed, model, solution, solution.values, worth)
        solved += 1
    assert solved > len(SEEDS) / 3


def test_evaluate_prices_any_policy():
    for seed, model in models():
        rows = list(model.policies())[seed % 2 - 1]
        actions = np.array(rows) - model.smdp.first_row[:-1]
        priced = sojourn.evaluate(model.smdp, actions)
        assert distance(priced.gains, model.gains(rows)) <= priced.error_bound + 1e-60


def test_beyond_double_precision_it_is_right_or_it_raises():
    raised = 0
    for seed, model in models(stiff=True, instants=True):
        try:
            solution = sojourn.solve(model.smdp, discount_rate=1e-11)
        except sojourn.SolveError:
            raised += 1
        else:
            check(seed, model, solution, solution.values, partial(model.values, rate=1e-11))
    assert 0 < raised < len(SEEDS) / 4
