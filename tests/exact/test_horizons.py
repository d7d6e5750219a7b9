"""Horizons, against plain recursion, the renewal function, and differential equations."""

from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.integrate import quad, solve_ivp
from scipy.special import gammainc

import sojourn
from sojourn import SMDP, Event, InputError, Interval, Outcome

PUMP = """state,action,next_state,probability,duration,cost,cost_rate,measure:failures
good,run,worn,1,"weibull(shape=2, scale=30)",0,1,
worn,run,worn,0.6,5,0,3,
worn,run,failed,0.4,2,0,3,
worn,service,good,1,0.5,40,0,
failed,replace,good,1,"lognormal(mu=1, sigma=0.5)",300,20,1
"""


def model_of(table, start=(0,)):
    return SMDP.from_function(
        lambda state, action: table[state][action],
        actions=lambda state: table[state],
        start=[*start],
    )


def whole_table(seed, unit):
    """Instant outcomes lead only to later states, so that the recursion ends."""
    rng, n = np.random.default_rng(seed), 4

    def outcome(state, probability):
        target, (start, rate, end) = int(rng.integers(n + 1)), rng.integers(-3, 9, 3).tolist()
        duration = unit * int(rng.integers(target <= state, 5))
        return Outcome(
            target, probability, duration=duration, cost=start, cost_rate=rate, end_cost=end,
            measures={"starts": 1},
        )  # fmt: skip

    table = {
        i: {a: [outcome(i, p) for p in rng.dirichlet([1, 1])] for a in "abc"[: rng.integers(1, 4)]}
        for i in range(n)
    }
    return table | {n: {}}


def by_recursion(table, horizon, rate, unit, policy=None):
    def worth(each, done):
        left, steps = round(horizon - done * unit, 9), round(each.duration / unit)
        time = min(each.duration, left)
        amount = each.cost + each.cost_rate * (-np.expm1(-rate * time) / rate if rate else time)
        if round(each.duration, 9) > left:
            return amount
        return amount + np.exp(-rate * time) * (
            each.end_cost + value(each.next_state, done + steps)
        )

    @cache
    def value(state, done):
        if round(horizon - done * unit, 9) <= 0 or not table[state]:
            return 0.0
        actions = [policy(state, done * unit)] if policy else table[state]
        return min(sum(o.probability * worth(o, done) for o in table[state][a]) for a in actions)

    return lambda state: value(state, 0)


@pytest.mark.parametrize(("unit", "horizon"), [(1, 12), (1, 7.3), (3, 20), (0.1, 0.9), (1, 0.5)])
@pytest.mark.parametrize("rate", [0, 0.2])
def test_whole_steps_are_exact(unit, horizon, rate):
    for seed in range(8):
        model = model_of(table := whole_table(seed, unit))
        best = sojourn.solve(model, horizon=horizon, discount_rate=rate)
        truth = list(map(by_recursion(table, horizon, rate, unit), model.states))
        assert best.is_exact and np.abs(best.values - truth).max() <= best.error_bound < 1e-10
        followed = by_recursion(table, horizon, rate, unit, best.action)
        assert followed(0) == pytest.approx(best.score, abs=1e-10)
        again = sojourn.evaluate(model, best.to_frame(), horizon=horizon, discount_rate=rate)
        assert again.score == pytest.approx(best.score) and again.measures == best.measures


def test_a_model_that_is_shared_among_the_cores():
    rng, n = np.random.default_rng(0), 40_000
    target, cost, values = rng.integers(n, size=2 * n), rng.random(2 * n), np.zeros(n)
    for _ in range(5):
        values = (cost + values[target]).reshape(n, 2).min(axis=1)
    moves = sparse.csr_array((np.ones(2 * n), target, np.arange(2 * n + 1)), (2 * n, n))
    model = SMDP.from_arrays(moves, state_index=np.arange(2 * n) // 2, cost=cost)
    assert np.allclose(sojourn.solve(model, horizon=5).values, values, rtol=1e-14)


def test_fixed_durations_beside_a_law_keep_their_jumps():
    """The law is in a state that nothing reaches, but it takes the model onto a grid."""
    for seed in range(6):
        table = whole_table(seed, 0.5)
        wider = table | {9: {"a": Outcome(0, duration=sojourn.uniform(low=0, high=2))}}
        best = sojourn.solve(model_of(wider, [0, 9]), horizon=4, discount_rate=0.1, start=0)
        assert not best.is_exact
        assert best.score == pytest.approx(by_recursion(table, 4, 0.1, 0.5)(0), abs=1e-9)
        assert best.score == pytest.approx(
            by_recursion(table, 4, 0.1, 0.5, best.action)(0), abs=1e-9
        )


def renewals(law, **amounts):
    return model_of({0: {"run": Outcome(0, duration=law, **amounts)}})


@pytest.mark.parametrize(
    ("shape", "horizon"), [(1, 10), (2, 3), (5, 40), (0.5, 6), (400, 30.3), (2, 10_000)]
)
def test_the_renewal_function_of_gamma_times(shape, horizon):
    truth = gammainc(shape * np.arange(1, 3 * horizon + 300), shape * horizon).sum()
    law = sojourn.gamma(shape=shape, scale=1 / shape)
    best = sojourn.solve(renewals(law, end_cost=1, measures={"starts": 1}), horizon=horizon)
    assert abs(best.score - truth) <= best.error_bound <= 1e-4 * truth
    assert best.measures["starts"] == pytest.approx(truth + 1, abs=best.error_bound)


@pytest.mark.parametrize(
    ("law", "same"),
    [
        (sojourn.weibull(shape=0.6, scale=2), stats.weibull_min(0.6, scale=2)),
        (sojourn.lognormal(mu=0, sigma=2), stats.lognorm(2)),
        (sojourn.uniform(low=1, high=7), stats.uniform(1, 6)),
        (sojourn.exponential(mean=3), stats.expon(scale=3)),
        (stats.triang(0.3, 1, 6), stats.triang(0.3, 1, 6)),
    ],
)
def test_one_discounted_stay_of_each_law(law, same):
    model = model_of({0: {"go": Outcome(1, duration=law, cost=1, cost_rate=2, end_cost=5)}, 1: {}})
    truth = quad(
        lambda t: np.exp(-0.3 * t) * (2 * same.sf(t) + 5 * same.pdf(t)), 0, 4, points=[1, 2.8]
    )
    assert sojourn.solve(model, horizon=4, discount_rate=0.3).score == pytest.approx(1 + truth[0])


@pytest.mark.parametrize("long", [7.01, 7 + np.pi / 300])
def test_a_process_that_runs_almost_like_clockwork_keeps_its_rhythm(long):
    pause = Outcome(0, duration=sojourn.exponential(mean=0.05))
    model = model_of({0: {"a": Outcome(1, duration=long, end_cost=1)}, 1: {"a": pause}})
    best = sojourn.solve(model, horizon=100)
    truth = (
        1 + gammainc(np.arange(1, 20), np.maximum(100 - long * np.arange(2, 21), 0) / 0.05).sum()
    )
    assert abs(best.score - truth) <= best.error_bound < 1e-4 * truth


def test_fixed_durations_with_no_common_step():
    model = model_of(
        {0: {"a": Outcome(1, duration=np.pi, cost=1)}, 1: {"a": Outcome(0, duration=np.e)}}
    )
    best = sojourn.solve(model, horizon=200)
    assert abs(best.score - np.ceil(200 / (np.pi + np.e))) <= best.error_bound < 1e-4


@pytest.mark.parametrize("start", [100.2, 100 + np.pi / 10])
def test_a_short_spell_of_another_action_is_priced_or_owned_up_to(start):
    stay = sojourn.exponential(mean=1)
    model = model_of(
        {0: {a: Outcome(0, duration=stay, cost=c) for a, c in (("run", 1), ("x", 101))}}
    )
    policy = pd.DataFrame(
        {"state": 0, "action": ["run", "x", "run"], "from_time": [0, start, start + 1]}
    )
    worth = sojourn.evaluate(model, policy, horizon=365, tolerance=1e-3)
    assert abs(worth.score - 466) <= worth.error_bound < 0.5


def test_a_discrete_law_is_exact():
    best = sojourn.solve(renewals(stats.geom(0.25), end_cost=1), horizon=40)
    assert best.is_exact and best.score == pytest.approx(10, abs=1e-12)


@pytest.mark.parametrize("horizon", [6, 2e4])
def test_a_queue_follows_its_differential_equation(horizon):
    def events(jobs, speed):
        yield Event(min(jobs + 1, 5), 1.0, cost=4 * (jobs == 5), cost_rate=jobs + speed**2)
        yield Event(max(jobs - 1, 0), speed)

    def slope(_, worths):
        """Of each state and speed, which holds until the next event."""
        values = worths.reshape(6, 2).min(axis=1)
        return [
            jobs + speed**2
            + sum(e.rate * (e.cost + values[e.next_state] - worth) for e in events(jobs, speed))
            for (jobs, speed), worth in zip(product(range(6), (0.5, 2)), worths, strict=True)
        ]  # fmt: skip

    worths = solve_ivp(slope, (0, horizon), np.zeros(12), "LSODA", rtol=1e-11, atol=1e-11).y[:, -1]
    truth = worths.reshape(6, 2).min(axis=1)
    best = sojourn.solve(SMDP.from_function(events, actions=[0.5, 2], start=[0]), horizon=horizon)
    assert np.abs(best.values - truth).max() <= best.error_bound <= 1e-5 * truth.max()
    assert best.action(3, 0) == 2 and (horizon > 6 or best.action(3, 5.9) == 0.5)


def test_a_continuous_action_is_refined_with_the_grid():
    def outcomes(state, effort):
        return Outcome(state + 1, cost=(effort - 0.123456) ** 2 + 1)

    model = SMDP.from_function(
        outcomes, actions=lambda s: Interval(0, 1) if s < 9 else [], start=[0]
    )
    best = sojourn.solve(model, horizon=3)
    assert best.score == pytest.approx(3, abs=3e-6) and abs(best.action(1, 1) - 0.123456) < 2e-3


def test_the_command_says_how_the_action_changes_and_reads_that_back(command):
    Path("pump.csv").write_text(PUMP)
    asked = "pump.csv", "--horizon", "1 year", "--time-unit", "week"
    answer = command.json("solve", *asked, "--out", "year")
    horizon = 365.25 / 7
    assert answer["horizon"] == pytest.approx(horizon) and answer["policy"]["worn"] == "service"
    # With under 2 weeks left, a failure falls after the end.
    *_, last = answer["schedule"]["worn"]
    assert last["action"] == "run" and horizon - last["from_time"] == pytest.approx(2, abs=0.02)
    assert sum(answer["by_action"].values()) == pytest.approx(answer["score"])
    assert "As the end nears" in sojourn.write_report("year").read_text()
    assert Path("year/schedule.png").exists()
    assert "give a horizon" in command.refusal("evaluate", "pump.csv", "--policy", "year")
    assert "says nothing" in command.refusal(
        "forecast", "pump.csv", "--horizon", 99, "--policy", "year"
    )
    ahead = command.json("forecast", *asked, "--policy", "year")
    assert ahead["interval"][0] < answer["score"] < ahead["interval"][1]


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"horizon": 1e12}, "GB of memory"),
        ({"horizon": 0}, "above 0"),
        ({"horizon": "soon"}, "above 0"),
        ({"horizon": "5 years"}, "--time-unit"),
        ({"horizon": 5, "rule": True}, "cannot be given together"),
    ],
)
def test_a_horizon_that_cannot_be_had_is_refused(keywords, words):
    with pytest.raises(InputError, match=words):
        sojourn.solve(renewals(1, cost=1), **keywords)


def test_a_free_loop_that_takes_no_time_is_refused():
    model = model_of({0: {"wait": Outcome(0, duration=0), "work": Outcome(0, cost=1)}})
    with pytest.raises(InputError, match="no time passes"):
        sojourn.solve(model, horizon=3)
