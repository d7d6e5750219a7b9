"""The method that the solver names, and its count of improvement steps, on models small enough to follow."""

import numpy as np
import pytest

from sojourn import SMDP, Interval, Outcome
from sojourn.core.criterion import Criterion
from sojourn.exact.continuous import ContinuousSolver
from sojourn.exact.decisions import Decisions, Iterate
from sojourn.exact.optimise import optimise

AVERAGE, DISCOUNTED = Criterion("average"), Criterion("discounted", 0.1)


def cheap_or_dear(criterion):
    model = SMDP.from_arrays([[1.0], [1.0]], state_index=[0, 0], cost=[1, 2])
    return Decisions.of_model(model, criterion)


@pytest.mark.parametrize("criterion", [AVERAGE, DISCOUNTED])
@pytest.mark.parametrize(("first_row", "steps"), [(0, 1), (1, 2)])
def test_one_step_for_each_switch_and_one_that_finds_none(criterion, first_row, steps):
    best = optimise(cheap_or_dear(criterion), 1e-8, Iterate.of(np.array([first_row])))
    assert (best.method, best.iterations) == ("policy iteration", steps)


def test_the_discounted_warm_up_is_not_counted_and_nor_is_an_earlier_call():
    d = cheap_or_dear(AVERAGE)
    assert [optimise(d, 1e-8).iterations for _ in range(2)] == [1, 1]


def test_a_model_that_mixes_at_once():
    # Every row leads to state 0, so the first step's values are exact and the second confirms them.
    n = 1000
    transitions = np.zeros((n, n))
    transitions[:, 0] = 1
    model = SMDP.from_arrays(transitions, state_index=np.arange(n), cost=1 + np.arange(n) % 3)
    best = optimise(Decisions.of_model(model, AVERAGE), 1e-8)
    assert (best.method, best.iterations) == ("modified policy iteration", 2)


def test_steps_add_up_over_refinements_and_more_digits():
    # Nothing meets this tolerance: one step in floats, one in each of 3 refinements, one in decimals.
    best = optimise(cheap_or_dear(AVERAGE), 1e-30)
    assert (best.method, best.iterations) == ("policy iteration in 95 digits", 5)


def test_steps_add_up_over_rounds_of_continuous_actions():
    # One step confirms the best scanned action. Two more take the true minimum and confirm it.
    model = SMDP.from_function(
        lambda _, a: Outcome(0, cost=1 + (a - 0.3) ** 2), actions=Interval(0, 1), start=[0]
    )
    with np.errstate(all="ignore"):
        best = ContinuousSolver(model, Decisions.of_model(model, AVERAGE), 1e-8).solve()
    assert (best.method, best.iterations) == ("policy iteration, adding continuous actions", 3)
