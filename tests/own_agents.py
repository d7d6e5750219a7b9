"""Agents as a user would write them. The guide's is taken from the guide itself."""

import re
from pathlib import Path

import numpy as np

import sojourn

GUIDE = (Path(__file__).parents[1] / "docs" / "agents.md").read_text("utf-8")
DOUBLE_Q = re.search(r"```python\n(# double_q.py\n.*?)```", GUIDE, re.DOTALL)[1]


def double_q(source=DOUBLE_Q):
    Path("double_q.py").write_text(source)
    return "double_q.py:DoubleQ"


class Greedy(sojourn.Policy):
    deterministic = True

    def __init__(self, weights):
        self.weights = weights.copy()

    def act(self, observation, info=None):
        allowed = (info or {}).get("action_mask", True)
        return int(np.where(allowed, self.weights @ observation, -np.inf).argmax())

    def export(self):
        return {"weights": self.weights}


class LinearQ(sojourn.Agent):
    rate: float = 0.01

    def learner(self, problem, seed, budget):
        return LinearLearner(self.rate, problem, seed, budget)

    def restore_policy(self, saved):
        return Greedy(saved["weights"])


class LinearLearner(sojourn.StepLearner):
    def __init__(self, rate, problem, seed, budget):
        super().__init__(problem, seed, budget)
        observations, actions = problem.spaces
        self.rate, self.weights = rate, np.zeros((actions.n, *observations.shape))

    def choose(self, observation, info):
        allowed = info.get("action_mask", np.ones(len(self.weights)))
        return int(self.rng.choice(np.flatnonzero(allowed)))

    def learn(self, step):
        values, ahead = self.weights @ step.observation, self.weights @ step.next_observation
        best = ahead[Greedy(self.weights).act(step.next_observation, step.info)]
        error = step.reward + step.discount * best - values[step.action]
        self.weights[step.action] += self.rate * error * step.observation

    def policy(self):
        return Greedy(self.weights)

    def export(self):
        return super().export() | {"weights": self.weights}

    def restore(self, saved):
        super().restore(saved)
        self.weights = saved["weights"]


class FixedChance(sojourn.OptionCritic):
    chance: float = 0.1

    def termination_chance(self, learnt, values):
        return self.chance
