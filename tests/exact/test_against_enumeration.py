"""On random small models, the true error never exceeds the bound."""

from functools import partial
from itertools import product

import numpy as np
import pytest

import sojourn
from sojourn.core.criterion import Terms
from sojourn.exact.decisions import Decisions, StepCounter
from sojourn.exact.iteration import first_iterate
from sojourn.exact.precise import WHEN_NEEDED, optimise_precisely
from truth import SmallModel, distance

KINDS = [{}, {"instants": True}, {"stiff": True}, {"stiff": True, "instants": True}]
SEEDS = range(40)


def models(**kind):
    for seed in SEEDS:
        model = SmallModel(seed, **kind)
        if model.stops_time():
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


@pytest.mark.parametrize("rate", [1e-11, 1e-25])
def test_discounts_beyond_double_precision(rate):
    for seed, model in models(stiff=True, instants=True):
        solution = sojourn.solve(model.smdp, discount_rate=rate)
        check(seed, model, solution, solution.values, partial(model.values, rate=rate))


@pytest.mark.parametrize("rate", [0, 0.3, 1e-9])
def test_loops_that_take_no_time_but_cost_something(rate):
    looping = 0
    for seed, model in models(instants=True, costs=(-1, 6)):
        solution = sojourn.solve(model.smdp, discount_rate=rate)
        answer = solution.values if rate else solution.gains
        check(
            seed, model, solution, answer, partial(model.values, rate=rate) if rate else model.gains
        )
        looping += any(model.values(rows, 1) is None for rows in model.policies())
    assert looping > 5


@pytest.mark.parametrize("rate", [0, 1e-3, 1e-9, 1e-13])
@pytest.mark.parametrize("kind", ["deposit", "bet"])
def test_amounts_that_cancel_within_a_row(kind, rate):
    for seed in SEEDS:
        model = SmallModel(seed)
        model.add_cancelling_amounts(kind, np.random.default_rng(seed))
        solution = sojourn.solve(model.smdp, discount_rate=rate)
        answer = solution.values if rate else solution.gains
        check(
            seed, model, solution, answer, partial(model.values, rate=rate) if rate else model.gains
        )


@pytest.mark.parametrize("criterion", ["average", "discounted", "total"])
def test_the_solver_in_many_digits_on_its_own(criterion):
    rate, ends = 1e-6 * (criterion == "discounted"), criterion == "total"
    for seed, model in models(stiff=True, ends=ends, instants=not ends, costs=(1, 9)):
        worth = model.gains if criterion == "average" else partial(model.values, rate=rate)
        if truth := model.best(worth):
            posed = model.smdp.posed(Terms(rate, terminal=model.n - 1 if ends else None))
            d = Decisions.of_model(*posed)
            x, bound, *_ = optimise_precisely(
                d, first_iterate(d).policy, WHEN_NEEDED, StepCounter()
            )
            assert distance(x.gains if d.average else x.values, truth) <= bound + 1e-60, seed


def test_traps_are_worth_infinity_and_the_rest_its_best():
    trapped = 0
    for seed in range(150):
        model = SmallModel(seed, ends=True, costs=(1, 9))
        truth = [min(column) for column in zip(*map(model.totals, model.policies()), strict=True)]
        if truth[0] < np.inf:
            solution = sojourn.solve(model.smdp, terminal=model.n - 1)
            expected = pytest.approx(list(map(float, truth)), rel=1e-12)
            assert solution.values.tolist()[:-1] == expected, seed
            assert list(map(float, model.totals(model.rows_of(solution)))) == expected, seed
            trapped += np.inf in truth
    assert trapped > 5
