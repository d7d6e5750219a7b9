"""A function on arrays must give the model that the same function gives one state at a time."""

from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import stats

import sojourn
from sojourn import SMDP, Choices, Dynamics, Event, InputError, Outcome
from sojourn.model import array_listing, rows
from sojourn.model.state_table import distinct
from sojourn.policies.policy import OnArrays
from sojourn.simulation import side_by_side


def two_queues(jobs, choices):
    """It works on one state and on many. When both queues are full and idle, nothing can happen."""
    (one, two), (speed, helps) = np.transpose(jobs), np.transpose(choices)
    yield Event((np.minimum(one + 1, 4), two), 1.0 * (one + two < 7), cost=9.0 * (one == 4))
    served = (one > 0) & (two < 3)
    yield Event((one - 1, two + 1), 0.8 * speed * served, cost_rate=one + two + speed**2)
    yield Event(
        (one, two - 1), (1.5 * helps + (one < 4)) * (two > 0), measure_rates={"help": helps}
    )


def when_allowed(jobs):
    one, two = np.transpose(jobs)
    return [np.stack([one >= 0, one > 0, one > 1], -1), np.stack([two >= 0, two > 1], -1)]


def wear(level, action):
    new = action == "renew"
    law = sojourn.gamma(shape=1.0 + level, scale=0.5)
    yield Outcome(level * 0, 1.0 * new, duration=stats.uniform(1, 2), end_reward=-4.0)
    yield Outcome(level, 0.6 * ~np.array(new), duration=law, reward_rate=5.0 - level)
    worse = np.minimum(level + 1, 5)
    yield Outcome(worse, 0.4 * ~np.array(new), duration=0.5 + level, measures={"steps": 1})


QUEUES = {"actions": Choices([3, 2], allowed=when_allowed), "start": [(0, 0), (1, 1)]}
WEAR = {"actions": ["run", "renew"], "start": [0]}


@pytest.mark.parametrize(("function", "given"), [(two_queues, QUEUES), (wear, WEAR)])
@pytest.mark.parametrize("rate", [None, 0.1])
def test_listing_gives_what_a_plain_function_does(function, given, rate, monkeypatch):
    plain = SMDP.from_function(function, **given)
    expected = sojourn.solve(plain, discount_rate=rate)
    monkeypatch.setattr(array_listing, "_NUMBERS_IN_A_CALL", 7)
    monkeypatch.setattr(rows, "_STAYS_AT_A_TIME", 11)
    model = SMDP.from_function(function, **given, vectorized=True)
    assert list(model.states) == plain.states
    assert (model.actions, model.start, model.objective) == (
        plain.actions,
        plain.start,
        plain.objective,
    )
    found = sojourn.solve(model, discount_rate=rate)
    assert found.regrets()["regret"].tolist() == pytest.approx(
        expected.regrets()["regret"].tolist()
    )
    assert found.values.to_dict() == pytest.approx(expected.values.to_dict())
    assert found.measures == pytest.approx(expected.measures)


def eager(jobs):
    return np.column_stack([np.minimum(jobs[:, 0], 2), jobs[:, 1] > 1])


@pytest.mark.parametrize("rate", [None, 0.2])
def test_simulation_covers_the_exact_worth(rate):
    model = Dynamics(two_queues, **QUEUES, vectorized=True)
    exact = sojourn.evaluate(model.listed(), eager, discount_rate=rate)
    found = sojourn.evaluate(model, eager, discount_rate=rate, steps=60_000)
    assert abs(found.score - exact.score) < 4 * found.score_error < 0.15 * exact.score
    assert found.measures == pytest.approx(exact.measures, rel=0.15)


def test_a_forecast_without_listing(monkeypatch):
    def renew_late(level):
        return np.where(level > 2, "renew", "run")

    model = Dynamics(wear, **WEAR, vectorized=True)
    asked = {"start": 2, "discount_rate": 0.05, "runs": 8000}
    expected = sojourn.forecast(model.listed(), 12, renew_late, **asked)
    monkeypatch.delattr(Dynamics, "listed")
    found = sojourn.forecast(model, 12, renew_late, **asked)
    for column in ("reward", "measure:steps"):
        assert stats.ks_2samp(found.samples[column], expected.samples[column]).pvalue > 1e-3
    assert sum(found.record.by_action.values()) == pytest.approx(found.mean)


def queue(load):
    def events(jobs, _):
        yield Event(jobs + 1, load, cost_rate=jobs)
        yield Event(jobs - 1, 1.0 * (jobs > 0))

    return Dynamics(events, actions=[0], start=[0], vectorized=True)


def test_an_overloaded_queue_is_not_steady():
    assert not sojourn.evaluate(queue(1.05), np.zeros_like, steps=4000).steady


def test_the_environment_has_a_mask_for_each_choice():
    env = Dynamics(two_queues, **QUEUES, vectorized=True).to_env()
    check_env(env, skip_render_check=True)
    assert [mask.tolist() for mask in env.info(env.choices((1, 3)))["action_mask"]] == [
        [1, 1, 0],
        [1, 1],
    ]
    with pytest.raises(InputError, match=r"no action \[2, 0\]"):
        env.named(env.choices((1, 3)), [2, 0])


def climbing(change=None, allowed=None):
    def events(states, _):
        given = {"next_state": np.minimum(states + 1, 5), "rate": 1.0}
        yield Event(**given | (change(states) if change else {}))
        yield Event(states, 1.0, cost_rate=1.0)

    return Dynamics(events, actions=Choices([2], allowed=allowed), start=[(0, 0)], vectorized=True)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            climbing(lambda s: {"rate": 2.5 - s[:, 0]}),
            r"State \(3, 3\), action \(0,\): a rate is -0.5",
        ),
        (climbing(lambda s: {"rate": s + 1.0}), r"State \(0, 0\).*rate has the shape \(1, 2\)"),
        (climbing(lambda s: {"next_state": s[:, :1]}), r"State \(0, 0\).*next_state has the shape"),
        (climbing(lambda s: {"next_state": s + 0.5}), r"State \(0, 0\).*\[0.5, 0.5\] is not whole"),
        (
            climbing(lambda s: {"cost_rate": 2 * (s[:, 0] == 2)}),
            r"State \(2, 2\).*different amounts",
        ),
        (
            climbing(lambda s: {"cost": np.where(s[:, 0] == 4, np.nan, 0)}),
            r"State \(4, 4\).*not a finite",
        ),
        (climbing(lambda s: {"next_state": s.T}), r"State \(0, 0\).*next_state has the shape"),
        (
            climbing(allowed=lambda s: [s < 2]),
            r"State \(2, 2\): the mask of choice 0 allows nothing",
        ),
        (
            climbing(allowed=lambda s: [s[:, 0] >= 0]),
            r"State \(0, 0\): allowed gave masks of the shapes",
        ),
    ],
)
def test_a_fault_is_refused_with_its_state(model, message):
    with pytest.raises(InputError, match=message):
        model.listed()
    with pytest.raises(InputError, match=message.partition(r"\)")[0]):
        sojourn.pose(model)


def test_a_solution_or_a_named_rule_is_simulated():
    model = Dynamics(two_queues, **QUEUES, vectorized=True)
    best = sojourn.solve(model)
    best.save("best")
    found = sojourn.evaluate(model, "best", steps=1000)
    assert abs(found.score - best.score) < 4 * found.score_error < 0.15 * best.score
    Path("rules.py").write_text("def eager(jobs): return jobs[:, 0].clip(0, 2), jobs[:, 1] > 1")
    named, given = (sojourn.evaluate(best.model, each).score for each in ("rules.py:eager", eager))
    assert named == given


def test_other_refusals(monkeypatch):
    with pytest.raises(
        InputError, match=r"test_arrays.py, line .*ambiguous.*policy is given a read-only"
    ):
        sojourn.evaluate(queue(0.5), lambda jobs: 0 if jobs > 2 else 1)
    with pytest.raises(InputError, match=r"state \(0, 0\) has no action \[1, 0\]"):
        sojourn.evaluate(Dynamics(two_queues, **QUEUES, vectorized=True), lambda _: (1, 0))
    with pytest.raises(InputError, match="draws random numbers"):
        rng = np.random.default_rng(0)
        sojourn.evaluate(climbing().listed(), lambda s: rng.random(len(s)) < 1e-9)
    with pytest.raises(
        InputError, match=r"State 2, action 0: a gamma duration cannot have 1 and 0"
    ):
        SMDP.from_function(
            lambda s, _: Outcome(s + 1, duration=sojourn.exponential(mean=2.0 - s)),
            actions=[0],
            start=[0],
            vectorized=True,
        )
    with pytest.raises(InputError, match="combinations of choices"):
        SMDP.from_function(two_queues, actions=Choices([3] * 50), start=[(0, 0)], vectorized=True)
    monkeypatch.setattr(array_listing, "MAX_WAVES", 20)
    with pytest.raises(InputError, match="20 steps from the start"):
        queue(0.5).listed()


def test_the_table_of_states_agrees_with_numpy():
    given = np.random.default_rng(0).integers(-3, 4, (5000, 4)) << [0, 20, 40, 60]
    found, numbers = distinct(given)
    assert (found[numbers] == given).all()
    assert len(found) == len(np.unique(given, axis=0))


@pytest.mark.parametrize(("penalty", "published"), [(4, 4.04), (9, 5.44)])
def test_lost_sales_has_zipkins_optimum(penalty, published):
    found = sojourn.solve("lost-sales", arguments={"lead_time": 1, "penalty": penalty})
    assert found.gain == pytest.approx(published, abs=0.005)


def test_every_station_of_the_line_has_a_load_of_nine_tenths():
    line = sojourn.load("reentrant", arguments={"classes": 9})
    one_job = np.eye(9, dtype=int)
    arrivals, rates, moves = np.zeros(9), np.zeros(9), np.zeros((9, 9))
    for event in line.outcomes((0,) * 9, (0, 0, 0)):
        arrivals += event.rate * np.array(event.next_state)
    for k, state in enumerate(map(tuple, one_job.tolist())):
        (action,) = line.actions(state)
        service = line.outcomes(state, action)[2 + k // 3]
        rates[k], moves[k] = service.rate, service.next_state
    flows = np.linalg.solve(np.eye(9) - moves.T, arrivals)
    assert (flows / rates).reshape(3, 3).sum(axis=1) == pytest.approx([0.9] * 3)


def test_a_critic_adds_nothing_where_the_process_stays_put():
    def events(states, _):
        yield from (Event(states, rate, cost=rate) for rate in (0.7, 1.3, 0.9))

    model = Dynamics(events, actions=[0], start=[0], vectorized=True)
    for level in np.random.default_rng(0).normal(0, 100, 3):
        policy = OnArrays(np.zeros_like, lambda states, level=level: level + states[:, 0])
        runs = side_by_side.long_runs(model.arrays, policy, 0, 20_000, 20_000)
        assert -runs.rewards.sum() / runs.weights.sum() == pytest.approx(0.7**2 + 1.3**2 + 0.9**2)
