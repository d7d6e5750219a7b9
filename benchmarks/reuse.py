"""Options on new goals, beside flat Q-learning with and without backward replay.

Every learner gets the same search for its quickest settings, on one set of goals. The replaying one is
also tuned for its final policy. All are then judged on fresh sets, each with its own exploration.
"""

from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

import sojourn
from rounds import span
from sojourn.agents.tabular.intra_option import IntraOptionLearner, reuse_defaults
from sojourn.agents.tabular.q_learning import FlatLearner
from sojourn.core.budget import UNLIMITED, Budget
from sojourn.problems.kinds import as_problem

ROOMS = "four-rooms", "nine-rooms", "sixteen-rooms"
GOALS, EPISODES, SETS = 30, 200, 5


class Setting(NamedTuple):
    learning_rate: float
    half_life: float
    epsilon: float
    first_value: float = 0.0
    """Above 0, it draws the learner to the actions that it has not tried."""


SEARCH = [
    Setting(*each) for each in product((1.0, 0.6, 0.3), (10, 3, 100), (0.1, 0.03), (0.0, 0.1))
]


class Goals:
    """A set of goals on one map, and the options found before any of them was known."""

    def __init__(self, grid, marks, seed):
        cells, rng = grid.cells(marks), np.random.default_rng(seed)
        self.found = sojourn.subgoals(grid, seed=seed)
        self.problems = {
            GOALS * seed + k: as_problem(grid, goal=cells[rng.integers(len(cells))])
            for k in range(GOALS)
        }
        self.learners = {
            "options": partial(IntraOptionLearner, options=self.found.options),
            "replay": partial(FlatLearner, replay=True),
            "plain": FlatLearner,
        }

    def trained(self, kind, setting, most_steps=UNLIMITED // 2):
        """A learner for each goal, unless their steps reach `most_steps` first."""
        settings = setting._asdict()
        first_value = settings.pop("first_value")
        for seed, problem in self.problems.items():
            agent, budget = sojourn.QLearning(**settings), Budget(episodes=EPISODES)
            learner = self.learners[kind](problem, agent, seed, budget)
            learner.tables.q[:] = first_value
            if kind == "options":
                learner.tables.q_option[:] = first_value
            learner.advance(most_steps)
            yield learner
            most_steps -= learner.steps
            if most_steps <= 0:
                return

    def quick_settings(self, kind, slack=1.0):
        """Those that take at most `slack` times the fewest steps, quickest first."""
        steps, allowed = {}, UNLIMITED // 2
        for setting in SEARCH:
            steps[setting] = sum(learner.steps for learner in self.trained(kind, setting, allowed))
            allowed = min(allowed, int(slack * steps[setting]) + 1)
        return sorted((each for each in SEARCH if steps[each] < allowed), key=steps.get)

    def means(self, kind, setting):
        """Of the steps in training, and of the trained policy's episode length."""
        learners = zip(self.problems.values(), self.trained(kind, setting), strict=True)
        results = [
            (learner.steps, problem.score(learner.policy(), 0).episode_length)
            for problem, learner in learners
        ]
        return np.mean(results, axis=0)

    def shortest(self):
        return np.mean([each.best_score().episode_length for each in self.problems.values()])


def compare(grid, marks):
    tuning, *sets = (Goals(grid, marks, seed) for seed in range(1 + SETS))
    exploration = np.array([goals.found.steps for goals in sets])
    shortest = np.mean([goals.shortest() for goals in sets])
    print(f"  exploration: {span(exploration, 0)} steps; optimal length {shortest:.1f}")
    replaying = tuning.quick_settings("replay", slack=1.5)
    entries = {
        ("options", "defaults"): Setting(**reuse_defaults(tuning.problems[0])),
        ("options", "quickest"): tuning.quick_settings("options")[0],
        ("replay", "quickest"): replaying[0],
        ("replay", "ending best"): min(replaying, key=lambda each: tuning.means("replay", each)[1]),
        ("plain", "quickest"): tuning.quick_settings("plain")[0],
    }
    steps = {}
    for (kind, aim), setting in entries.items():
        steps[kind, aim], lengths = np.transpose([goals.means(kind, setting) for goals in sets])
        print(
            f"  {kind}, {aim}: {steps[kind, aim].mean():,.0f} steps a goal, "
            f"final length {lengths.mean():.1f} ({span(lengths, 1)}), {setting}"
        )
    own = steps["options", "quickest"]
    for flat in ("replay", "plain"):
        shared, alone = (
            span(steps[flat, "quickest"] / (own + exploration / goals)) for goals in (GOALS, 1)
        )
        print(
            f"  {flat} takes {shared} times the options' steps for {GOALS} goals, {alone} for one",
            flush=True,
        )


def reuse():
    for name, (where, marks) in product(ROOMS, {"in the far room": "G", "anywhere": "G."}.items()):
        print(f"{name}, goals {where}")
        compare(sojourn.load(name), marks)
