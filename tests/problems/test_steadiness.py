"""Simulation against closed forms: a true interval, or none."""

import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import intervals
import sojourn
from sojourn import Outcome
from sojourn.core.intervals import spread_of_mean
from sojourn.simulation import episodes, long_run


class Queue(gym.Env):
    """M/M/1, from empty. The mean number of jobs is load / (1 - load)."""

    observation_space, action_space = spaces.Box(0, np.inf, ()), spaces.Discrete(1)

    def __init__(self, load):
        self.load = load

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.jobs = 0
        return 0, {}

    def step(self, action):
        jobs, rate = self.jobs, self.load + (self.jobs > 0)
        self.jobs += 1 if self.np_random.random() * rate < self.load else -1
        return self.jobs, -jobs / rate, False, False, {"duration": 1 / rate}


class Paying(gym.Env):
    """Pays a function of the step's number, and ends after `length` steps."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(1)

    def __init__(self, pay, length=math.inf):
        self.pay, self.length = pay, length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return 0, {}

    def step(self, action):
        self.count += 1
        return 0, self.pay(self.count), self.count == self.length, False, {}


class Idle:
    def reset(self, seed=None):
        pass

    def act(self, observation, info=None):
        return 0


@pytest.fixture
def short_limits(monkeypatch):
    """Episodes are endless after 5,000 steps, and are then scored on 300."""
    monkeypatch.setattr(episodes, "_SHORT_CUT", 300)
    monkeypatch.setattr(episodes, "STEPS", 1000)
    return {"steps": 1000}


def test_a_queue_runs_until_its_interval_is_true():
    steady, covered, taken = intervals.coverage(intervals.queue, 0.8, 4.0, 20_000, seeds=12)
    assert covered >= 9 and steady >= 11 and taken > 100_000


@pytest.mark.parametrize("load", [0.98, 1.0, 1.02, 1.2])
def test_a_queue_that_has_not_settled_gets_no_interval(load):
    assert intervals.coverage(intervals.queue, load, math.inf, 20_000, seeds=2)[0] == 0


@pytest.mark.parametrize(
    ("process", "setting", "truth"),
    [(intervals.wearing, 3000, 3.0), (intervals.ageing, 30_000, 2.0)],
)
def test_slow_wear_is_seen_before_it_costs_much(process, setting, truth):
    assert intervals.coverage(process, setting, truth, 20_000, seeds=3)[0] == 0


def test_the_interval_allows_for_rare_costs():
    rng = np.random.default_rng(0)
    samples = [each for each in rng.poisson(0.15, (1000, 20)) if each.any()]
    reaches = [each.mean() + spread_of_mean(each - each.mean())[2] for each in samples]
    assert np.mean(np.array(reaches) >= 0.15) > 0.975


def test_a_run_says_that_it_is_not_steady():
    busy = gym.wrappers.TransformObservation(Queue(1.2), lambda n: min(n, 1), spaces.Discrete(2))
    run = sojourn.train(busy, "q-learning", steps=100, figures=False)
    assert run.result["steady"] is False and run.result["interval"] is None
    assert "unstable" in run.result["unsettled"]


def test_a_time_limit_does_not_pass_for_the_long_run():
    def limited(load, **more):
        env = gym.wrappers.TimeLimit(Queue(load), 200)
        return sojourn.evaluate(env, Idle(), steps=20_000, **more)

    quick, slow = limited(0.3), limited(0.95)
    assert abs(quick.score + 3 / 7) < 4 * quick.score_error < 0.1
    assert not slow.steady and slow.interval is None
    assert "not steady" in repr(slow) and "time limit" in repr(slow)
    assert not limited(0.95, discount_rate=0.01).steady


def test_a_fixed_cycle_is_not_cut_at_one_point(monkeypatch):
    monkeypatch.setattr(long_run, "STEPS", 0)  # an observation that never changes asks for more
    cycle = Paying(lambda count: 64.0 * (count % 64 == 0))
    estimate = sojourn.evaluate(cycle, Idle(), discount_rate=0, steps=100)
    assert abs(estimate.score - 1) < 4 * estimate.score_error < 0.05


def test_a_long_episode_is_played_to_its_end(short_limits):
    estimate = sojourn.evaluate(Paying(lambda _: 1, length=2000), Idle(), **short_limits)
    assert estimate.steady and estimate.score == estimate.episode_length == 2000


@pytest.mark.parametrize("rate", [None, 1e-6])
def test_an_endless_episode_has_no_interval(short_limits, rate):
    estimate = sojourn.evaluate(Paying(lambda _: 1), Idle(), discount_rate=rate, **short_limits)
    assert not estimate.steady and estimate.interval is None


def test_a_total_without_an_end_is_refused(short_limits):
    waiting = sojourn.Dynamics(
        lambda s, a: Outcome(a, cost=1), actions=lambda s: [0, 1] * (s == 0), start=[0]
    )
    with pytest.raises(sojourn.InputError, match="did not end"):
        sojourn.evaluate(waiting, lambda state: 0, **short_limits)


@pytest.mark.parametrize(
    ("pay", "truth"),
    [
        (lambda _: 1, 10),
        (lambda count: 1.1 ** (count - 1), 1 / (1 - 0.99)),
        (lambda count: 1e9 * (count == 151), 1e9 * 0.9**150),
    ],
    ids=["even", "growing", "late"],
)
def test_a_discounted_run_goes_on_until_nothing_is_left(short_limits, pay, truth):
    low, high = sojourn.evaluate(Paying(pay), Idle(), discount_factor=0.9, **short_limits).interval
    assert low * (1 - 1e-12) <= truth <= high * (1 + 1e-12) and high - low < 0.01 * truth


def test_runs_that_settle_in_classes_of_different_pace(monkeypatch):
    class QuickOrSlow(Paying):
        def reset(self, **arguments):
            begun = super().reset(**arguments)
            self.slow = self.np_random.random() < 0.5
            return begun

        def step(self, action):
            return 0, 100.0 * self.slow, False, False, {"duration": 100.0 if self.slow else 1.0}

    monkeypatch.setattr(long_run, "STEPS", 0)  # an observation that never changes asks for more
    low, high = sojourn.evaluate(QuickOrSlow(None), Idle(), steps=100).interval
    assert low < 0.5 < high < 0.9


def test_an_age_under_a_time_limit_is_not_steady():
    ageing = Paying(lambda count: 1 - 5000 * (count == 2000))
    seen = gym.wrappers.TimeAwareObservation(gym.wrappers.TimeLimit(ageing, 1000))
    assert not sojourn.evaluate(seen, Idle(), discount_rate=0, steps=100).steady


def test_an_average_across_episodes_that_seldom_end_before_their_limit():
    class Seldom(Queue):
        def step(self, action):
            ends = self.np_random.random() < 0.002
            return self.np_random.random(), 100.0 * ends - 1, ends, False, {}

    limited = gym.wrappers.TimeLimit(Seldom(0), 50)
    estimate = sojourn.evaluate(limited, Idle(), discount_rate=0, steps=40_000)
    assert abs(estimate.score + 0.8) < 3 * estimate.score_error < 0.12


def test_a_policy_that_looks_into_the_environment_sees_the_one_in_play():
    class Guessing(Paying):
        action_space = spaces.Discrete(2)

        def step(self, action):
            return (
                super().step(action)[0],
                float(action != self.count % 2),
                self.count == 10,
                False,
                {},
            )

    env = Guessing(lambda _: 0)
    assert sojourn.evaluate(env, lambda _: getattr(env, "count", 0) % 2, steps=100).score == 10


@pytest.mark.parametrize("kind", ["an object", "a method", "a class"])
def test_a_wrapper_that_would_read_the_original_is_refused(kind):
    env = Paying(lambda _: 1, length=10)

    class Shaper:
        def __call__(self, reward):
            return reward * env.count

        @staticmethod
        def shape(reward):
            return reward * env.count

    shape = {"an object": Shaper(), "a method": Shaper().__call__}.get(
        kind, lambda reward: Shaper.shape(reward)
    )
    with pytest.raises(sojourn.InputError, match="using the original"):
        sojourn.evaluate(gym.wrappers.TransformReward(env, shape), Idle(), steps=100)
