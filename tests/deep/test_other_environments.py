"""A network's policy, scored where it was not trained."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import sojourn
from sojourn.core import activity


class Blank(gym.Env):
    def __init__(self, shape=(6, 9, 2), actions=3, dtype=np.float32):
        self.observation_space = spaces.Box(0, 1, shape, dtype)
        self.action_space = spaces.Discrete(actions)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.low, {}

    def step(self, action):
        return self.observation_space.low, 1.0, True, False, {}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("blank") / "run"
    return sojourn.train(Blank, sojourn.PPO(envs=2, hidden=8), steps=16, out=out, figures=False)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"shape": (9, 6, 2)}, r"other observations: .*\(6, 9, 2\), .*\(9, 6, 2\)"),
        ({"shape": (6, 8, 2)}, "other observations"),
        ({"actions": 2}, "other actions: 3 values, .* 2 values"),
        ({"actions": 4}, "other actions"),
    ],
)
def test_other_shapes_and_other_actions_are_refused(run, change, words):
    with pytest.raises(sojourn.InputError, match=words):
        sojourn.evaluate(Blank(**change), run, steps=10)


def test_another_type_is_taken_and_a_long_score_shows_its_progress(run, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setattr(activity, "_QUIET_SECONDS", 0)
    monkeypatch.setattr("sojourn.simulation.episodes.STEPS", 0)
    assert sojourn.evaluate(Blank(dtype=np.float64), run, steps=600).score == 1
    assert "Scoring the policy: 500 steps" in capsys.readouterr().err


@pytest.mark.parametrize("action", [-1, 6])
def test_an_action_that_a_game_lacks_is_refused(action):
    with sojourn.pose("ALE/Qbert-v5").make_env() as game:
        game.reset(seed=0)
        with pytest.raises(sojourn.InputError, match="actions are 0 to 5"):
            game.step(action)
