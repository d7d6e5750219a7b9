import random
import secrets
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sojourn
from sojourn import SMDP, Interval, Outcome
from truth import SmallModel

MACHINE = """state,action,next_state,duration,cost
good,run,worn,10,0
worn,service,good,1,20
worn,run,failed,2,5
failed,replace,good,3,90
"""
QUARTER = (0.25 * 20 + 0.75 * 95) / (10 + 0.25 * 1 + 0.75 * 5)


@pytest.fixture
def machine():
    Path("machine.csv").write_text(MACHINE)
    return SMDP.read("machine.csv")


def test_mixtures_against_their_linear_equations():
    for seed in range(20):
        model = SmallModel(seed)
        mixing = (
            np.random.default_rng(seed).random(len(model.state)) * np.eye(model.n)[model.state].T
        )
        mixing /= mixing.sum(axis=1, keepdims=True)
        policy = {i: dict(enumerate(row[model.state == i])) for i, row in enumerate(mixing)}
        weights = mixing @ (np.exp(-0.1 * model.time)[:, None] * model.p)
        truth = np.linalg.solve(np.eye(model.n) - weights, mixing @ model.cost)
        priced = sojourn.evaluate(model.smdp, policy, discount_rate=0.1)
        assert priced.values.to_numpy() == pytest.approx(truth, rel=1e-11, abs=1e-11)


def test_a_mixture_as_a_function_a_table_and_a_saved_answer(machine, command):
    mixture = {"service": 0.25, "run": 0.75}
    only = {"good": "run", "failed": {"replace": 1}}
    priced = sojourn.evaluate(machine, lambda state: only.get(state, mixture))
    assert priced.gain == pytest.approx(QUARTER)
    assert priced.policy.to_dict() == {"good": "run", "worn": mixture, "failed": "replace"}
    for again in (priced.policy, priced.to_frame(), {"worn": pd.Series(mixture)}):
        assert sojourn.evaluate(machine, again).gain == pytest.approx(QUARTER)

    Path("mix.csv").write_text("state;action;probability\nworn;service;0,25\nworn;run;75%\n")
    answer = command.json("evaluate", "machine.csv", "--policy", "mix.csv", "--out", "saved")
    assert (answer["gain"], answer["policy"]["worn"]) == (pytest.approx(QUARTER), mixture)
    again = command("evaluate", "machine.csv", "--policy", "saved/policy.csv").out
    assert f"{QUARTER:.9g}" in again
    assert "service 25%, run 75%" in again
    simulated = command.json("evaluate", "machine.csv", "--policy", "mix.csv", "--steps", 20_000)
    assert simulated["score"] == pytest.approx(QUARTER, rel=0.02)


def test_a_mixture_of_continuous_actions():
    model = SMDP.from_function(
        lambda _, q: Outcome(0, cost=q * q, duration=q), actions=Interval(1, 9), start=[0]
    )
    assert sojourn.evaluate(model, {0: {2: 0.5, 4: 0.5}}).gain == pytest.approx(10 / 3)


@pytest.mark.parametrize("mixture", [{"run": 0.5}, {"run": 2, "service": -1}, {}, {"run": "x"}])
def test_what_is_not_a_mixture_is_refused(machine, mixture):
    with pytest.raises(sojourn.InputError, match="sum to 1"):
        sojourn.evaluate(machine, {"worn": mixture})


def rule(services):
    return lambda state: (
        {"good": "run", "failed": "replace"}.get(state) or ("service" if services() else "run")
    )


RANDOM = {
    "seldom": lambda: lambda: random.random() < 1e-9,
    "own generator": lambda: lambda rng=np.random.default_rng(0): rng.random() < 1e-9,  # noqa: B008
    "new generator": lambda: lambda: np.random.default_rng().random() < 1e-9,
    "new generator of Python's": lambda: lambda: random.Random().random() < 1e-9,
    "the system's": lambda: lambda: secrets.randbelow(10**9) == 0,
    "every third time": lambda: lambda turns=count(): next(turns) % 3 == 0,  # noqa: B008
}


@pytest.mark.parametrize("kind", RANDOM)
def test_one_draw_is_never_certified(machine, kind):
    with pytest.raises(sojourn.InputError, match="probability"):
        sojourn.evaluate(machine, rule(RANDOM[kind]()))


def test_a_rule_that_reseeds_its_generator_is_not_random(machine):
    generator = random.Random()
    priced = sojourn.evaluate(machine, rule(lambda: generator.seed(1) or generator.random() < 2))
    assert priced.gain == pytest.approx(20 / 11)
