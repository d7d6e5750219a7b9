"""Models as environments, and learning and evaluating from their samples."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import stats

import queues
import sojourn
from sojourn import Outcome
from truth import CASES

FOREMAN = CASES / "published" / "howard_foreman.csv"
MAINTENANCE = CASES / "published" / "tijms_maintenance.csv"


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", [MAINTENANCE, "tandem", "age-replacement", "queues"])
def test_any_model_is_a_valid_environment(name):
    env = (queues.queues() if name == "queues" else sojourn.load(name)).to_env()
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    assert env.step(env.action_space.sample())[4]["duration"] > 0


def every_law(state, action):
    laws = [
        2.0,
        sojourn.erlang(k=2, mean=1),
        sojourn.uniform(low=1, high=4),
        sojourn.weibull(shape=2, scale=3),
        sojourn.lognormal(mu=0, sigma=1),
        TRIANGLE,
    ]
    return Outcome(
        (state + 1) % 6, duration=laws[state], cost=state, cost_rate=3, end_cost=10 - state
    )


TRIANGLE = stats.triang(0.3, scale=2)


@pytest.mark.parametrize("rate", [0, 0.3])
@pytest.mark.parametrize("name", ["laws", "unlisted", "service-rate"])
def test_simulation_agrees_with_the_exact_value(name, rate):
    dynamics = sojourn.Dynamics(every_law, actions=["go"], start=[0])
    model = sojourn.load(name) if name == "service-rate" else dynamics.listed()
    best = sojourn.solve(model, discount_rate=rate)
    estimate = sojourn.evaluate(
        dynamics if name == "unlisted" else model, best.policy, discount_rate=rate, steps=20_000
    )
    assert abs(estimate.score - best.score) < 4 * estimate.score_error < 0.2 * best.score


@pytest.mark.parametrize("agent", ["q-learning", "sarsa"])
@pytest.mark.parametrize(("path", "rate"), [(MAINTENANCE, 0), (FOREMAN, 0), (FOREMAN, 0.1)])
def test_tables_learn_from_samples_alone(agent, path, rate):
    model = sojourn.SMDP.read(path)
    run = sojourn.train(model.to_env(), agent, steps=30_000, discount_rate=rate, figures=False)
    exact = sojourn.evaluate(model, run, discount_rate=rate).score
    assert exact == pytest.approx(sojourn.solve(model, discount_rate=rate).score, rel=0.03)


def test_a_table_on_a_box_of_actions():
    run = sojourn.train(sojourn.load("service-rate").to_env(), "q-learning", steps=2000)
    assert set(run.result["policy"].values()) <= set(np.linspace(0, 5, 33))


def test_average_cost_option_critic_on_the_maintenance_case():
    assert sojourn.train(MAINTENANCE, "option-critic").result["gap"] < 0.02


def test_evaluate_simulates_an_environment(command, tmp_path):
    run = sojourn.train("FrozenLake-v1", "q-learning", steps=20_000)
    by_run, by_table = (
        command.json("evaluate", "FrozenLake-v1", "--policy", path, "--steps", 5000)
        for path in (run.path, run.path / "policy.csv")
    )
    assert by_run["score"] == by_table["score"] and by_run["steady"]
    moves, arriving = gym.make("FrozenLake-v1").unwrapped.P, np.zeros(16)
    for _ in range(100):  # the time limit
        arriving = [
            sum(
                p * (pay if over else arriving[j])
                for p, j, pay, over in moves[i][run.policy.act(i)]
            )
            for i in range(16)
        ]
    assert by_run["interval"][0] <= arriving[0] <= by_run["interval"][1]
    (tmp_path / "short.csv").write_text("state,action\n0,1\n")
    assert "action for state" in command.refusal(
        "evaluate", "FrozenLake-v1", "--policy", "short.csv"
    )


def test_a_policy_that_cannot_be_followed_is_refused(tmp_path):
    model = sojourn.SMDP.read(MAINTENANCE)
    header, *rows = MAINTENANCE.read_text().splitlines()
    (tmp_path / "reordered.csv").write_text("\n".join([header, *rows[::-1]]))
    with pytest.raises(sojourn.InputError, match="another order"):
        sojourn.evaluate("reordered.csv", sojourn.train(model.to_env(), "sarsa", steps=100))
    with pytest.raises(sojourn.InputError, match="mask rules out"):
        sojourn.evaluate(model.to_env(), lambda observation: 0)
