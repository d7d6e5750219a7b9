"""Options that are written as functions of the observation."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import sojourn
from sojourn import Option

PUMP = """
import sojourn
options = [
    sojourn.Option("brake", lambda seen: [-1 if seen[1] >= 0 else 1], lambda seen: 0.02),
    sojourn.Option("pump", lambda seen: [1 if seen[1] >= 0 else -1], lambda seen: 0.02),
]
"""


def chain(length=5):
    """Each step on costs 1, each wait 3, and the last state leads back to the first."""
    moves = np.eye(length)
    return sojourn.SMDP.from_arrays(
        np.vstack([np.roll(moves, 1, axis=1), moves]),
        state_index=[*range(length)] * 2,
        actions=["on"] * length + ["wait"] * length,
        cost=[1] * length + [3] * length,
    )


def test_an_option_goes_on_outside_its_initiation_set_but_cannot_start_there():
    option = Option("run", lambda _: "on", lambda state: state == 3, lambda state: state == 0)
    compiled = sojourn.option_model(chain(), [option], discount_factor=0.5)
    assert [state for state in compiled.states if "run" in compiled.to_env().choices(state)] == [0]
    # Three steps of cost 1 lead from 0 to 3, and all else is as in the plain model.
    assert sojourn.solve(compiled).values[0] == pytest.approx(2)
    assert sojourn.solve(compiled).policy[0] == "run"


def test_on_a_map_functions_become_tables_that_the_run_keeps():
    east = Option("east", lambda cell: "right", termination=lambda cell: cell[1] % 3 == 0)
    run = sojourn.train("four-rooms", "oc-sqo", options_from=[east], steps=500, out="run")
    assert run.result["agent"] == run.manifest.agent == "intra-option"
    assert run.options[0].policy["2,2"] == "right" and run.options[0].termination["2,3"] == 1
    assert sojourn.resume("run", steps=1000).result["steps"] == 1000


def test_a_function_gets_the_observation_as_the_environment_gives_it():
    class Keyed(gym.ObservationWrapper):
        observation_space = gym.spaces.Dict(at=gym.spaces.MultiDiscrete([4, 4]))

        def observation(self, number):
            return {"at": np.array(divmod(number, 4))}

    down = Option("down", lambda seen: 1 if seen["at"][0] < 3 else None)
    run = sojourn.train(
        lambda: Keyed(gym.make("FrozenLake-v1")), "q-learning", options_from=down, steps=50
    )
    assert len(run.options[0].policy) == 12


def test_a_network_learns_which_to_use(command):
    Path("mine.py").write_text(PUMP)
    car, arguments = (
        "MountainCarContinuous-v0",
        ("--options-from", "mine.py:options", "--out", "run"),
    )
    result = command.json("train", car, *arguments, "--steps", 8000)
    assert result["agent"] == "intra-option" and result["score"] > 70
    assert "your own functions" in command.refusal("evaluate", car, "--policy", "run")
    assert command.json("resume", "run", "--steps", 8200)["steps"] == 8200
    trace = sojourn.Run.open("run", agent="intra-option").trace()
    pumped = trace[trace["option"] == 2]
    assert len(pumped) > len(trace) / 2
    assert all(np.vstack(pumped["action"])[:, 0] * np.vstack(pumped["state"])[:, 1] >= 0)


@pytest.mark.parametrize(
    ("problem", "option", "words"),
    [
        ("four-rooms", Option("o", lambda _: "rigth"), "Did you mean 'right'"),
        ("four-rooms", Option("o", lambda _: "up", lambda _: 2), "must be from 0 to 1"),
        ("CartPole-v1", Option("o", {1: 0}), "tables of states"),
        ("CartPole-v1", Option("o", lambda _: 7), "not one of the environment"),
    ],
)
def test_mistakes_are_named(problem, option, words):
    with pytest.raises(sojourn.SojournError, match=words):
        sojourn.train(problem, "option-critic", options_from=option, steps=200)


def test_an_option_takes_no_forbidden_action():
    class Alternating(gym.Wrapper):
        def reset(self, **keywords):
            self.turn = 0
            return self.env.reset(**keywords)[0], {"action_mask": np.int8([1, 0])}

        def step(self, action):
            assert action == self.turn
            self.turn = 1 - action
            return *self.env.step(action)[:4], {"action_mask": np.eye(2, dtype=np.int8)[self.turn]}

    left = Option("left", lambda _: 0)
    run = sojourn.train(
        lambda: Alternating(gym.make("CartPole-v1")), "dqn", options_from=left, steps=300
    )
    assert 0 < run.result["option_usage"][0] < 0.55


@pytest.mark.parametrize("seed", range(3))
def test_an_option_that_leads_away_from_the_goal_does_little_harm(seed):
    east = Option("east", lambda _: "right", termination=lambda cell: cell[1] in (5, 11))
    keywords = {"arguments": {"goal": (11, 1)}, "steps": 15_000, "seed": seed, "figures": False}
    result = sojourn.train("four-rooms", "q-learning", options_from=east, **keywords).result
    assert result["episode_length"] < 1.5 * result["optimal_episode_length"]
