"""Extending a run, evaluating it as it learns, the callback and the trace."""

import random
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import sojourn
from truth import CASES

MAINTENANCE = CASES / "published" / "tijms_maintenance.csv"
RACE = sojourn.OptionCritic(options="auto", search="race")


def train(*arguments, **more):
    return sojourn.train(*arguments, figures=False, **more)


def untimed(run):
    return {key: value for key, value in run.result.items() if key not in ("run", "seconds")}


@pytest.mark.parametrize(
    ("problem", "agent", "unit", "size"),
    [("four-rooms", "option-critic", "episodes", 50), (MAINTENANCE, "q-learning", "steps", 3001)],
)
def test_an_extended_run_equals_a_longer_one(problem, agent, unit, size):
    run, whole = (train(problem, agent, **{unit: total}) for total in (size, 2 * size))
    shorter, page = run.score, run.report()
    kept = run.save("kept")
    assert sojourn.resume(run, **{unit: 2 * size}) is run and not page.exists()
    assert untimed(run) == untimed(whole) and run.metrics.equals(whole.metrics)
    assert sojourn.Run.open(kept).score == shorter
    with pytest.raises(sojourn.InputError, match="new total"):
        sojourn.resume(run.path, **{unit: size})


@pytest.mark.parametrize(
    ("problem", "agent", "steps"),
    [
        ("actor-example", "actor", 1001),
        ("four-rooms", "oc-sqo", 30_000),
        ("four-rooms", sojourn.OptionCritic.as_published(), 60_000),
        ("CartPole-v1", sojourn.DQN(gradient_steps=1), 400),
        ("CartPole-v1", sojourn.PPO(epochs=1), 400),
        ("service-rate", sojourn.ActorCritic(epochs=1), 400),
    ],
    ids=["actor", "race", "sweep", "dqn", "ppo", "actor-critic"],
)
def test_every_agent_takes_the_further_steps(problem, agent, steps):
    run = train(problem, agent, steps=steps)
    before = run.metrics
    longer = sojourn.resume(run.path, steps=3 * steps)
    assert longer.result["steps"] == longer.manifest.steps == 3 * steps
    pd.testing.assert_frame_equal(
        longer.metrics.head(len(before)),
        before,
        check_dtype=False,
        check_column_type=False,
        check_index_type=False,
    )


@pytest.mark.parametrize(
    ("problem", "agent", "steps"),
    [
        ("four-rooms", "option-critic", 20_000),
        ("CartPole-v1", "ppo", 1024),
        ("four-rooms", "oc-sqo", 40_000),
        ("four-rooms", RACE, 40_000),
    ],
)
def test_evaluation_changes_nothing_that_is_learnt(problem, agent, steps):
    plain, watched = (train(problem, agent, steps=steps, eval_every=n) for n in (None, steps // 4))
    assert plain.metrics.equals(watched.metrics) and plain.score == watched.score
    assert watched.evaluations["step"].iloc[-1] == watched.result["steps"]


def test_even_if_every_copy_is_one_environment():
    env = gym.make("FrozenLake-v1")
    plain, watched = (train(lambda: env, "sarsa", steps=1000, eval_every=n) for n in (None, 300))
    assert plain.metrics.equals(watched.metrics)
    assert watched.evaluations["step"].tolist() == [300, 600, 900, 1000]


def test_each_evaluation_is_a_shorter_runs_score_and_the_best_is_kept(command):
    run = train(MAINTENANCE, "q-learning", steps=400, eval_every=100, seed=3)
    scores = [train(MAINTENANCE, "q-learning", steps=n, seed=3).score for n in (100, 200, 300, 400)]
    assert run.evaluations["score"].tolist() == pytest.approx(scores) and np.ptp(scores) > 0
    assert run.result["best"]["score"] == pytest.approx(min(scores))
    assert sojourn.evaluate(MAINTENANCE, run.best_policy).gain == pytest.approx(min(scores))
    priced = command.json("evaluate", MAINTENANCE, "--policy", run.path / "best.safetensors")
    assert priced["gain"] == pytest.approx(min(scores))


@pytest.mark.parametrize("after", [2, 5, 8])
def test_evaluations_survive_a_full_disk(full_disk, after):
    asked = {"steps": 20_000, "eval_every": 1500}
    whole = train("four-rooms", "q-learning", **asked)
    with full_disk(after), pytest.raises(sojourn.TrainingError):
        train("four-rooms", "q-learning", **asked, out="stopped")
    resumed = sojourn.resume("stopped")
    assert resumed.evaluations.equals(whole.evaluations) and untimed(resumed) == untimed(whole)


def test_a_callback_sees_every_row_and_can_stop_the_run():
    rows, policies = [], []

    def watch(progress):
        rows.append(progress.metrics)
        if progress.evaluation and progress.steps == 6000:
            policies.append(progress.policy)
            progress.stop()

    run = train("four-rooms", "q-learning", steps=9000, eval_every=2000, callback=watch)
    assert (run.result["steps"], run.result["stopped_early"]) == (6000, True)
    assert pd.concat(rows)["step"].tolist() == run.metrics["step"].tolist()
    assert dict(policies[0]) == dict(run.policy)
    whole = train("four-rooms", "q-learning", steps=9000, eval_every=2000)
    assert untimed(sojourn.resume(run, steps=9000)) == untimed(whole)


def test_a_search_can_be_stopped_before_it_has_a_winner():
    run = train("four-rooms", RACE, steps=50_000, callback=lambda progress: progress.stop())
    assert "stopped before" in run.result["verdict"] and run.report().exists()
    with pytest.raises(sojourn.InputError, match="at least that"):
        sojourn.resume(run, steps=30_000)
    whole = train("four-rooms", RACE, steps=50_000)
    assert untimed(sojourn.resume(run, steps=50_000)) == untimed(whole)


def test_a_traces_chances_predict_its_switches():
    run = train("four-rooms", sojourn.OptionCritic(options=3), episodes=60)
    traces = [run.trace(seed=seed) for seed in range(30)]
    chance = np.concatenate([each["ending_chance"][:-1] for each in traces])
    ended = np.concatenate([each["started"][1:] for each in traces])
    assert abs((ended - chance).sum()) < 4 * np.sqrt((chance * (1 - chance)).sum())
    assert ended[chance > chance.mean()].mean() > ended[chance < chance.mean()].mean()
    for each in traces:
        assert not (each["option"].diff().fillna(0) != 0)[~each["started"]].any()
    assert traces[0]["state"][0] == (1, 1) and set(traces[0]["action"]) <= {
        "up",
        "down",
        "left",
        "right",
    }


def test_a_trace_of_a_model_is_in_its_own_terms(command):
    run = train(MAINTENANCE, "q-learning", steps=20_000)
    steps = run.trace(steps=5000)
    assert all(
        run.policy[state] == action for state, action in steps[["state", "action"]].to_numpy()
    )
    assert steps["cost"].sum() / steps["duration"].sum() == pytest.approx(run.score, rel=0.1)
    saved = pd.read_csv(command.json("report", run.path, "--trace")["trace"])
    assert saved["action"].equals(run.trace()["action"]) and "option" not in saved


def test_arguments_reach_the_environment_and_are_used_again(command):
    asked = "--argument", "is_slippery=False", "--argument", 'desc=["SFG"]', "--steps", 500
    command("train", "FrozenLake-v1", "--agent", "sarsa", *asked, "--out", "lake")
    result = command.json("resume", "lake", "--steps", 1000)
    assert (result["score"], result["episode_length"]) == (1, 2)
    assert "arguments" in command.refusal(
        "train", "FrozenLake-v1", "--agent", "sarsa", "--argument", "x=1"
    )
    assert "no arguments" in command.refusal(
        "solve", CASES / "published" / "howard_foreman.csv", "--argument", "x=1"
    )
    assert len(command.json("solve", "tandem", "--argument", "places=2")["values"]) == 9


def test_export_from_the_command_line(command):
    run = train("CartPole-v1", "ppo", steps=256, eval_every=256)
    assert Path(command.json("export", run.path, "--best")["onnx"]).stat().st_size
    assert "policy.csv" in command.refusal("export", train("four-rooms", "sarsa", steps=9).path)


def test_evaluation_leaves_the_shared_generators_where_they_were():
    class Seeding(gym.Env):
        observation_space = action_space = gym.spaces.Discrete(1)

        def reset(self, *, seed=None, options=None):
            if seed is not None:
                random.seed(seed)
            return 0, {}

        def step(self, action):
            return 0, random.random(), True, False, {}

    plain, watched = (train(Seeding, "sarsa", steps=300, eval_every=n) for n in (None, 50))
    assert plain.metrics.equals(watched.metrics)
