"""A guess that an environment is endless stays a guess in a resumed run."""

import gymnasium as gym
import pytest

import sojourn


class EndsLate(gym.Env):
    """Ends only after more steps than the probe takes."""

    observation_space = action_space = gym.spaces.Discrete(1)

    def __init__(self, life):
        self.life = life

    def reset(self, seed=None, options=None):
        self.age = 0
        return 0, {}

    def step(self, action):
        self.age += 1
        return 0, 1.0, self.age == self.life, False, {"duration": 1.0}


def test_resume_does_not_turn_a_guess_into_a_wish_for_the_average(full_disk):
    with full_disk(after=2), pytest.raises(sojourn.TrainingError):
        sojourn.train(EndsLate(6000), "sarsa", steps=7000, out="run")
    with pytest.raises(sojourn.InputError, match="has ended"):
        sojourn.resume("run", problem=EndsLate(6000))
