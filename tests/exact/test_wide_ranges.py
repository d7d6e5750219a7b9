"""Optima that are tiny beside the range that holds them, infinite ranges, and optima on an end."""

import math

import numpy as np
import pytest
from scipy import special, stats
from scipy.optimize import minimize_scalar

import sojourn
from sojourn import SMDP, Box, Event, Interval, Outcome


def one_state(cost, actions, duration=lambda action: 1):
    def stay(_, action):
        return Outcome(0, cost=cost(action), duration=duration(action))

    return SMDP.from_function(stay, actions=actions, start=[0])


def cycle(age, shape, scale, dearer):
    """The mean cost and length of a Weibull part's life, if it is replaced at this age."""
    worn = math.exp(min(shape * math.log(age / scale), 700)) if age else 0.0
    length = scale * special.gamma(1 + 1 / shape) * special.gammainc(1 / shape, worn)
    return 1 - dearer * math.expm1(-worn), length if worn > 1e-200 else age


def replacement(ages, *law):
    return one_state(lambda age: cycle(age, *law)[0], ages, lambda age: cycle(age, *law)[1])


def best_gain(shape, scale, dearer):
    def rate(log_age):
        return np.divide(*cycle(scale * math.exp(log_age), shape, scale, dearer))

    near = min(np.linspace(-8, 4, 6001), key=rate)
    bounds = near - 0.002, near + 0.002
    return minimize_scalar(rate, bounds=bounds, options={"xatol": 1e-12}).fun


@pytest.fixture(params=["fine", "coarse"])
def either_survey(request, monkeypatch):
    if request.param == "coarse":  # as for a model of many states
        monkeypatch.setattr("sojourn.exact.survey._FINEST", 1)


def test_age_replacement_at_any_scale(either_survey):
    rng = np.random.default_rng(0)
    for _ in range(25):
        law = rng.choice([1.5, 3, 20, 300]), 10 ** rng.uniform(-3, 6), 10 ** rng.uniform(-1, 2)
        high = rng.choice([law[1] * 10 ** rng.uniform(2, 9), math.inf])
        ages = Interval(rng.choice([0, law[1] * 1e-4]), high)
        found = sojourn.solve(replacement(ages, *law))
        assert found.gain == pytest.approx(best_gain(*law), rel=1e-8), (law, ages)


WELLS = {
    "gaussian": lambda z: -math.exp(-z * z),
    "lorentzian": lambda z: -1 / (1 + z * z),
    "hyperbola": lambda z: math.hypot(1, z) - 2,
}


@pytest.mark.parametrize("shape", WELLS)
def test_smooth_optima_down_to_a_millionth_of_the_range(either_survey, shape):
    rng = np.random.default_rng(1)
    for _ in range(20):
        length = 10 ** rng.uniform(-2, 7)
        low, width = length * rng.choice([0, -0.4, 3]), length * 10 ** rng.uniform(-6, -2)
        away = width * rng.uniform(1, 20)
        places = [low + away, low + length - away] + [away] * bool(low < 0)
        if shape != "gaussian":  # these have tails that lead to them from anywhere
            places.append(low + length * rng.random())
        best = rng.choice(places)

        def cost(action, best=best, width=width):
            return 2 + WELLS[shape]((action - best) / width)

        found = sojourn.solve(one_state(cost, Interval(low, low + length)))
        assert found.gain == pytest.approx(1, rel=1e-8), (low, length, width, best)
        assert found.policy[0] == pytest.approx(best, abs=width * 1e-3)


@pytest.mark.parametrize("high", [1e5, math.inf])
def test_two_ages_of_different_scales_in_a_box(high):
    laws = (3, 60, 10), (8, 0.2, 2)

    def cost(ages):
        return sum(np.divide(*cycle(age, *law)) for age, law in zip(ages, laws, strict=True))

    found = sojourn.solve(one_state(cost, Box([1e-3, 1e-3], [high, high])))
    assert found.gain == pytest.approx(sum(best_gain(*law) for law in laws), rel=1e-8)


def test_a_well_in_the_corner_of_a_wide_box():
    def cost(action):
        return 2 - math.exp(-(math.log(action[0] / 40) ** 2) - math.log(action[1] / 3) ** 2)

    assert sojourn.solve(one_state(cost, Box([1, 1], [1e6, 1e6]))).gain == pytest.approx(
        1, rel=1e-8
    )


@pytest.mark.parametrize("actions", [Interval(0, 1e12), Interval(0, math.inf)], ids=repr)
def test_the_economic_order_quantity_with_no_limit(actions):
    found = sojourn.solve(one_state(lambda q: 50 + q * q, actions, lambda q: q))
    assert found.gain == pytest.approx(2 * 50**0.5, rel=1e-10)
    assert len(found.notes) == 1
    assert "if the search found" in repr(found)


def test_the_whole_line_with_a_function_that_overflows():
    found = sojourn.solve(one_state(lambda a: math.cosh(a + 17), Interval(-math.inf, math.inf)))
    assert found.policy[0] == pytest.approx(-17, abs=1e-5)


@pytest.mark.parametrize("high", [1e4, math.inf])
def test_running_to_failure_is_the_upper_end(high):
    model = replacement(Interval(1, high), 1, 60, 9)
    found = sojourn.solve(model)
    assert found.gain == pytest.approx(10 / 60, rel=1e-10)
    assert found.policy[0] == min(high, 1e12)
    assert "upper end" in found.notes[1]
    assert ("infinite" in found.notes[1]) == (high == math.inf)
    assert sojourn.evaluate(model, [high]).gain == pytest.approx(10 / 60, rel=1e-10)


def test_an_end_is_named_only_where_it_matters():
    found = sojourn.solve(one_state(lambda a: 1 + a[0] + (a[2] - 0.3) ** 2, Box([0] * 3, [1] * 3)))
    assert found.notes[1:] == ("The best action lies on the lower end of coordinate 1 in '0'.",)


@pytest.mark.parametrize("cost", [lambda a: -a, lambda a: 1 + 1 / math.log(a)])
def test_an_answer_that_improves_without_end_is_refused(cost):
    with pytest.raises(sojourn.InputError, match="finite end"):
        sojourn.solve(one_state(cost, Interval(2, math.inf)))


def test_a_state_that_only_a_middling_action_reaches():
    def outcomes(state, wait):
        if state != "new":
            return Outcome("new", reward=10 * (state == "ripe"))
        fresh, ripe = stats.poisson.pmf([0, 1], wait)
        return map(Outcome, ["new", "ripe", "rotten"], [fresh, ripe, max(1 - fresh - ripe, 0)])

    def actions(state):
        return Interval(0, 1e6) if state == "new" else ["pick"]

    found = sojourn.solve(SMDP.from_function(outcomes, actions=actions, start=["new"]))
    truth = minimize_scalar(lambda t: -10 * t / (2 * math.exp(t) - 1), bounds=(0, 5))
    assert found.gain == pytest.approx(-truth.fun, rel=1e-9)


def test_an_effort_that_just_avoids_a_trap():
    def outcomes(state, effort):
        if state == "trap":
            return Outcome("trap", cost=1)
        risk = max(0.37 - effort, 0)
        return [Outcome("trap", risk), Outcome("done", 1 - risk, cost=1 + effort)]

    actions = {"go": Interval(0, 1), "trap": Interval(0, 1), "done": []}
    found = sojourn.solve(SMDP.from_function(outcomes, actions=actions.get, start=["go"]))
    assert found.values.to_dict() == pytest.approx({"go": 1.37, "trap": math.inf, "done": 0})


def test_learners_ask_for_finite_ends():
    with pytest.raises(sojourn.InputError, match="finite ends"):
        sojourn.train(replacement(Interval(1, math.inf), 3, 60, 9), "actor", steps=1000)


@pytest.mark.parametrize("criterion", [{"terminal": "done"}, {"discount_factor": 1}], ids=str)
def test_only_middling_actions_can_end(criterion):
    def outcomes(state, speed):
        if state == "done":
            return Outcome("done")
        success = speed * math.exp(-speed)
        return [Outcome("done", success, cost=1), Outcome("try", 1 - success, cost=1)]

    actions = {"try": Interval(0, 1e6), "done": ["rest"]}
    model = SMDP.from_function(outcomes, actions=actions.get, start=["try"])
    assert sojourn.solve(model, **criterion).score == pytest.approx(math.e, rel=1e-10)


def sale(rate, price):
    return Event(0, rate, reward=price)


FAILING = {
    "at 0": (lambda q: Outcome(0, cost_rate=5000 / q + 0.1 * q), math.inf, 2 * 500**0.5),
    "by overflow": (lambda t: Outcome(0, duration=t, cost=math.exp(t / 50)), 1e6, math.e / 50),
    "by underflow": (lambda p: sale(10 * math.exp(-p / 10), p), 1e4, 100 / math.e),
    "past a price": (lambda p: sale(90 - p, p), math.inf, 45**2),
    "past a small price": (lambda p: sale(0.5 - p, p), math.inf, 0.25**2),
    "nowhere": (lambda t: Outcome(0, duration=t, cost=100 + 0.004 * t), math.inf, 0.004),
}


@pytest.mark.parametrize("where", FAILING)
def test_a_function_that_fails_at_extreme_actions(where):
    outcome, high, gain = FAILING[where]
    model = SMDP.from_function(lambda _, a: outcome(a), actions=Interval(0, high), start=[0])
    found = sojourn.solve(model)
    assert abs(found.gain - gain) <= max(found.error_bound, 1e-12 * gain)


def test_a_fault_in_the_midst_of_the_range_is_still_refused():
    with pytest.raises(sojourn.InputError, match="a rate is"):
        SMDP.from_function(lambda _, p: sale(90 - p, p), actions=Interval(0, 200), start=[0])
