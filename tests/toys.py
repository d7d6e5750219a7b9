"""Small environments whose right answers are known."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Endless(gym.Env):
    """Reward 1 for ever, cut off after five steps: at γ = 0.9 every value is 10."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, 1.0, False, self.steps == 5, {}


class Echo(gym.Env):
    """Pays for repeating the observation, in spaces that start at -1."""

    observation_space, action_space = spaces.Discrete(3, start=-1), spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = int(self.np_random.integers(-1, 2))
        return self.shown, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.shown, float(action == self.shown), True, False, {}


class GoesWrong(Echo):
    """Gives a NaN reward after a number of steps."""

    def __init__(self, after):
        self.left = after

    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.left -= 1
        return observation, reward if self.left > 0 else np.nan, *rest


class Counter(gym.Env):
    """Counts from 0 to 4 and pays the number that it leaves. Then it ends, or is cut off."""

    observation_space, action_space = spaces.Discrete(5), spaces.Discrete(2)

    def __init__(self, terminates=True):
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return 0, {}

    def step(self, action):
        self.count += 1
        over = self.count == 4
        return (
            self.count,
            self.count - 1.0,
            over and self.terminates,
            over and not self.terminates,
            {},
        )
