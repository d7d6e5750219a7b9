"""SimPy models whose processes yield decisions, against queues with closed forms."""

import random
from pathlib import Path

import numpy as np
import pytest
import simpy

import sojourn
from sojourn import Event, InputError, SimPyModel

ARRIVALS, AGENTS, LINES, REFUSAL = 2.7, 3, 20, 6.0


def centre(env):
    random.seed(42)  # as SimPy's own examples do
    agents = simpy.Resource(env, AGENTS)
    env.cost_rate = env.measure_rates["waiting"] = lambda: len(agents.queue)

    def call():
        present = agents.count + len(agents.queue)
        if (yield env.decide(present, ["refuse"] if present == LINES else None)) == "refuse":
            env.pay(REFUSAL)
            env.count("lost")
            return
        with agents.request() as turn:
            yield turn
            yield env.timeout(random.expovariate(1))

    while True:
        yield env.timeout(random.expovariate(ARRIVALS))
        env.process(call())


CENTRE = SimPyModel(centre, states=range(LINES + 1), actions=["admit", "refuse"])


def waiting_and_lost(threshold):
    present = np.arange(threshold + 1)
    chances = np.cumprod([1, *(ARRIVALS / np.minimum(present[1:], AGENTS))])
    chances /= chances.sum()
    return chances @ np.maximum(present - AGENTS, 0), ARRIVALS * chances[-1]


def cost(threshold):
    return np.dot(waiting_and_lost(threshold), [1, REFUSAL])


def test_a_call_centre_is_learnt_to_within_a_percent_of_its_best_threshold():
    run = sojourn.train(CENTRE, "planner", steps=20_000, figures=False)
    threshold = next(k for k in range(LINES + 1) if run.policy[k] == "refuse")
    assert cost(threshold) < 1.01 * min(map(cost, range(1, LINES)))
    assert run.score == pytest.approx(cost(threshold), abs=4 * run.result["score_error"])
    assert run.result["objective"] == "cost" and run.result["measures"].keys() == {
        "waiting",
        "lost",
    }


def test_a_rule_is_given_in_the_model_s_own_words_and_gets_its_measures():
    worth = sojourn.evaluate(CENTRE, lambda calls: "admit" if calls < 5 else "refuse", steps=40_000)
    assert 0 < worth.score_error < 0.1 and abs(worth.score - cost(5)) < 4 * worth.score_error
    for name, truth in zip(("waiting", "lost"), waiting_and_lost(5), strict=True):
        low, high = worth.measure_intervals[name]
        assert abs(worth.measures[name] - truth) < high - low < 0.2 * truth
    assert "waiting" in sojourn.write_report(worth.save("saved")).read_text()


def test_amounts_within_a_step_are_discounted_from_when_they_fall():
    def job(env):
        yield env.decide("only")
        yield env.timeout(1)
        env.pay(10)
        env.count("stops", 2)
        env.cost_rate = 3
        yield env.timeout(50)

    model = SimPyModel(job, states=["only"], actions=["go"], until=4)
    worth = sojourn.evaluate(model, {}, discount_rate=0.5, steps=10)
    assert worth.score == pytest.approx(10 * np.exp(-0.5) + 6 * (np.exp(-0.5) - np.exp(-2)))
    assert worth.measures == {"stops": pytest.approx(2 * np.exp(-0.5))}
    assert sojourn.evaluate(model, {}, steps=10).score == 19
    with pytest.raises(InputError, match="not made for the discount"):
        sojourn.evaluate(model.to_env(), lambda _: 0, discount_rate=0.5, steps=10)


def test_decisions_at_one_instant_each_see_what_the_one_before_did():
    seen = []

    def crew(env):
        taken, bell = [], env.timeout(1)

        def worker():
            yield bell
            taken.append((yield env.decide(lambda: len(taken))))

        for _ in range(3):
            env.process(worker())

    env = SimPyModel(crew, states=range(3), actions=["a", "b"]).to_env()
    observation, _ = env.reset(seed=0)
    for _ in range(3):
        seen.append(observation)
        observation, _, ended, _, _ = env.step(1)
    assert seen == [0, 1, 2] and ended


def forgets_to_yield(env):
    env.decide(0)
    yield env.timeout(1)


def has_a_tariff(env):
    env.cost_rate = lambda: 10 * (8 <= env.now % 24 < 20)
    yield env.timeout(24)


@pytest.mark.parametrize(
    ("setup", "words"),
    [
        (has_a_tariff, "reads env.now"),
        (forgets_to_yield, "must be yielded"),
        (lambda env: (yield env.decide(7)), "not among its states"),
        (lambda env: (yield env.decide(0, ["admt"])), "Did you mean 'admit'"),
        (lambda env: None, "ended before"),
    ],
)
def test_a_slip_in_the_model_is_named(setup, words):
    with pytest.raises(InputError, match=words):
        sojourn.train(SimPyModel(setup, states=[0], actions=["admit"]), "planner", steps=10)


def test_the_command_trains_resumes_and_evaluates_one(command):
    Path("centre.py").write_text(Path(__file__).read_text())
    named = "centre.py:CENTRE"
    command("train", named, "--agent", "q-learning", "--steps", 500, "--out", "run")
    command("resume", "run", "--steps", 1000, "--problem", named)
    assert Path("run/policy.csv").read_text().splitlines()[1] in ("0,admit", "0,refuse")


@pytest.mark.parametrize("rate", [0, 0.5])
def test_a_model_s_measures_are_simulated_as_they_are_solved(rate):
    def events(state, action):
        yield Event(state, 1, cost=2)
        yield Event(
            1 - state, 1 + state, cost=1, measures={"changes": 1}, measure_rates={"down": state}
        )

    model = sojourn.Dynamics(events, actions=["wait"], start=[0])
    exact = sojourn.solve(model, discount_rate=rate).measures
    for each in (model, model.listed()):
        found = sojourn.evaluate(each, lambda _: "wait", discount_rate=rate, steps=8000)
        assert found.measures == pytest.approx(exact, rel=0.1)
    run = sojourn.train(model.listed(), "sarsa", discount_rate=rate, steps=100, figures=False)
    assert run.result["measures"] == pytest.approx(exact)
