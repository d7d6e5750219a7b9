"""An environment that was taken to run for ever, and then ends; and scores that are not steady."""

from pathlib import Path

import pytest

import sojourn

SCRIPT = """
import gymnasium as gym
from gymnasium.utils import EzPickle


class Lock(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(17), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action):
        right = action == self.place % 2
        self.place = self.place + 1 if right else 0
        opened = self.place == 16
        return self.place, 40.0 * opened - (not right), opened, False, {"duration": 2.0}


class Late(Lock):
    taken = 0

    def step(self, action):
        self.taken += 1
        return 0, 1.0, self.taken > 6000, False, {"duration": 1.0}


class Wearing(Lock):
    def step(self, action):
        self.place += 1
        return 0, -float(self.place), False, False, {"duration": 1.0}


class Priced(Lock, EzPickle):
    def __init__(self):
        EzPickle.__init__(self)
        self.price = 1.0

    def step(self, action):
        return 0, self.price, True, False, {}


edited = Priced()
edited.price = 7.0
"""


@pytest.fixture(autouse=True)
def _script(_own_folder_and_one_thread):
    Path("mine.py").write_text(SCRIPT)


def compared(problem, agents='"q-learning"', steps=100):
    text = f'problems = ["mine.py:{problem}"]\nagents = [{agents}]\nseeds = 1\nsteps = {steps}'
    Path("trial.toml").write_text(text)
    return sojourn.compare("trial.toml", jobs=1).result["problems"][0]


@pytest.mark.parametrize("factor", [None, 0.99])
def test_training_starts_again_by_episodes(factor):
    run = sojourn.train("mine.py:Lock", "q-learning", steps=2000, discount_factor=factor)
    assert run.manifest.episodic and run.score == 40
    assert run.metrics["step"].is_monotonic_increasing and list(Path("runs").iterdir()) == [
        run.path
    ]


def test_a_resumed_run_stops_at_the_first_end(full_disk):
    with full_disk(after=1), pytest.raises(sojourn.TrainingError):
        sojourn.train("mine.py:Late", "q-learning", steps=7000, out="stopped")
    with pytest.raises(sojourn.InputError, match="An episode has ended"):
        sojourn.resume("stopped")


def test_trials_that_did_and_did_not_end_are_not_compared():
    at_random = '{ agent = "q-learning", settings = { epsilon = 1.0 } }'
    careful = '{ agent = "q-learning", settings = { epsilon = 0.0 } }'
    with pytest.raises(sojourn.InputError, match="cannot be compared"):
        compared("Lock", f"{at_random}, {careful}", steps=300)


def test_an_instance_keeps_its_edits_on_the_way_to_a_trial():
    assert compared("edited")["entries"][0]["scores"] == [7]


def test_a_score_that_is_not_steady_is_called_so(command):
    said = command(
        "train", "mine.py:Wearing", "--agent", "q-learning", "--steps", 100, "--out", "run"
    )
    assert "not steady" in said.out and "95%" not in said.out
    assert "not steady" in sojourn.Run.open("run").report().read_text()
    assert "not steady" in compared("Wearing")["verdict"]


def test_starting_again_keeps_what_the_user_has_put_in_the_folder():
    class Noted(type(sojourn.load("mine.py:Late")())):
        def step(self, action):
            if self.taken == 6000:
                Path("out/notes.txt").write_text("mine")
            return super().step(action)

    run = sojourn.train(Noted, "q-learning", steps=7000, out="out", figures=False)
    assert run.manifest.episodic and Path("out/notes.txt").read_text() == "mine"
