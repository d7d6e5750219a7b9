import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import sojourn
from sojourn import SMDP, Box, Interval, Outcome


def one_state(cost, actions, duration=lambda action: 1):
    def stay(_, action):
        return Outcome(0, cost=cost(action), duration=duration(action))

    return SMDP.from_function(stay, actions=actions, start=[0])


def test_the_economic_order_quantity():
    solution = sojourn.solve(one_state(lambda q: 50 + q * q, Interval(0.1, 100), lambda q: q))
    assert solution.policy[0] == pytest.approx(50**0.5, rel=1e-6)
    assert solution.gain == pytest.approx(2 * 50**0.5, rel=1e-12)
    assert "assumes" in solution.notes[0]


@pytest.mark.parametrize("best", [0.0, 1e-3, 0.37, 0.9999, 1.0])
def test_a_kink_anywhere_in_the_interval(best):
    solution = sojourn.solve(one_state(lambda a: 1 + abs(a - best), Interval(0, 1)))
    assert solution.gain == pytest.approx(1, abs=1e-8)


def test_the_deeper_of_two_dips_though_the_scan_prefers_the_other():
    def cost(a):
        return min(1 + (a - 0.25) ** 2, 0.99 + 100 * (a - 0.765) ** 2)

    assert sojourn.solve(one_state(cost, Interval(0, 1))).policy[0] == pytest.approx(
        0.765, abs=1e-5
    )


def test_a_narrow_valley_in_a_box():
    def cost(action):
        x, y, z = action
        return 1 + 100 * (x - y) ** 2 + (x + y - 0.61) ** 2 + (z - 2) ** 2

    solution = sojourn.solve(one_state(cost, Box([0, 0, 0], [1, 1, 1])))
    assert solution.gain == pytest.approx(2, abs=1e-8)
    assert solution.policy[0] == pytest.approx((0.305, 0.305, 1), abs=1e-4)


@pytest.mark.parametrize("slope", [1, 1.7])
def test_a_crease_that_no_axis_descends(slope):
    def cost(action):
        return 1 + 3 * abs(action[0] - slope * action[1]) + abs(sum(action) - 0.6)

    assert sojourn.solve(one_state(cost, Box([0, 0], [1, 1]))).gain == pytest.approx(1, abs=1e-7)


def test_a_continuous_choice_between_recurrent_classes():
    def outcomes(state, action):
        if state != "start":
            return Outcome(state, cost=float(state == "dear"))
        risk = 0.2 + (action - 0.4) ** 2
        return [Outcome("dear", risk, cost=action), Outcome("cheap", 1 - risk)]

    model = SMDP.from_function(
        outcomes, actions=lambda s: Interval(0, 1) if s == "start" else ["stay"], start=["start"]
    )
    assert sojourn.solve(model).gains["start"] == pytest.approx(0.2, abs=1e-9)


def test_total_cost_with_a_continuous_effort():
    def outcomes(_, effort):
        success = -np.expm1(-effort)
        return [
            Outcome("done", success, cost=1 + effort),
            Outcome("try", 1 - success, cost=1 + effort),
        ]

    model = SMDP.from_function(
        outcomes, actions=lambda s: Interval(0, 5) if s == "try" else [], start=["try"]
    )
    expected = minimize_scalar(lambda a: (1 + a) / -np.expm1(-a), bounds=(0.1, 5)).fun
    assert sojourn.solve(model).values["try"] == pytest.approx(expected, rel=1e-9)
