"""Q-learning (Watkins, 1989) and SARSA (Rummery and Niranjan, 1994), with durations:

    Q(s,a) += step (r - g h + φ Q(s',a') - Q(s,a))

a' is the best action for Q-learning, and the one taken next for SARSA. Q(s',·) is 0 at a true end,
but not at a time limit. Where the process never ends, SARSA's exploration fades over its budget,
since it would otherwise learn the best way to go on exploring.

`benchmarks/tune_tabular.py` chose the defaults for maps.
"""

from typing import NamedTuple, Self

import numpy as np

from sojourn.agents.learner import Learner
from sojourn.agents.tabular.agent import Tabular, value_defaults
from sojourn.agents.tabular.intra_option import IntraOptionLearner, reuse_defaults
from sojourn.agents.tabular.learner import CompiledLearner
from sojourn.agents.tabular.tally import (
    BETWEEN_EPISODES,
    close_episode,
    count_step,
    open_episode,
    track_gain,
)
from sojourn.core.arrays import Floats
from sojourn.core.budget import Budget
from sojourn.core.jit import lean_kernel
from sojourn.experience.rules import best_value, epsilon_greedy, step_size, td_error
from sojourn.experience.world import World, begin, move
from sojourn.options.inherited import Inherited
from sojourn.policies.table import TablePolicy
from sojourn.problems.problem import Problem


class QLearning(Tabular):
    """Tabular Q-learning."""

    def resolved(self, problem: Problem, budget: Budget) -> Self:
        if self.inherited:
            return self.with_defaults("with options from another run", reuse_defaults(problem))
        on_maps = {"learning_rate": 0.1, "half_life": 10.0, "epsilon": 0.1}
        return self.with_defaults("in its tabular form", value_defaults(problem, on_maps))

    def with_options(self, inherited: Inherited) -> Self:
        return self._inheriting(inherited)

    def learner(self, problem: Problem, seed: int, budget: Budget) -> Learner:
        if self.inherited:
            return IntraOptionLearner(problem, self, seed, budget, self.inherited.as_tables())
        return FlatLearner(problem, self, seed, budget)


class Sarsa(Tabular):
    """Tabular SARSA."""

    def resolved(self, problem: Problem, budget: Budget) -> Self:
        on_maps = {"learning_rate": 0.5, "half_life": 3.0, "epsilon": 0.1}
        return self.with_defaults("in its tabular form", value_defaults(problem, on_maps))

    def learner(self, problem: Problem, seed: int, budget: Budget) -> Learner:
        return FlatLearner(problem, self, seed, budget, on_policy=True)


class Tables(NamedTuple):
    q: Floats
    visits: Floats


class Settings(NamedTuple):
    learning_rate: float
    half_life: float
    epsilon: float
    fading: float
    on_policy: bool
    continuing: bool


@lean_kernel
def learn(
    world: World,
    tables: Tables,
    settings: Settings,
    tally: np.ndarray,
    log: Floats,
    last_step: int,
    last_episode: int,
    rng: np.random.Generator,
) -> None:
    (q, visits), allowed, first_row, now = tables, world.allowed, world.first_row, tally[0]
    while now["steps"] < last_step and now["episodes"] < last_episode:
        epsilon = settings.epsilon * max(1 - settings.fading * now["steps"], 0.05)
        if now["state"] == BETWEEN_EPISODES:
            state = begin(world, rng.random())
            open_episode(tally, state)
            first, last, explore = first_row[state], first_row[state + 1], rng.random() < epsilon
            now["held"] = epsilon_greedy(q, allowed, first, last, explore, rng.random())
        row = now["held"]
        state, reward, discount, time, plain, duration, ended, cut = move(world, row, rng.random())

        first, last, explore = first_row[state], first_row[state + 1], rng.random() < epsilon
        chance, ahead = rng.random(), 0.0
        if not ended and settings.on_policy:
            now["held"] = epsilon_greedy(q, allowed, first, last, explore, chance)
            ahead = q[now["held"]]
        elif not ended:
            ahead = best_value(q, allowed, first, last)
        error = td_error(reward, now["gain"], time, discount, ahead, q[row])
        change = step_size(settings.learning_rate, settings.half_life, visits[row]) * error
        q[row] += change
        visits[row] += 1
        if settings.continuing:
            track_gain(tally, change, time)

        length = count_step(tally, state, reward, discount, plain, duration)
        if ended or cut or length >= world.limit:
            close_episode(tally, log)
        elif not settings.on_policy:
            now["held"] = epsilon_greedy(q, allowed, first, last, explore, chance)


class FlatLearner(CompiledLearner):
    loop = learn

    def __init__(
        self,
        problem: Problem,
        agent: Tabular,
        seed: int,
        budget: Budget,
        *,
        on_policy: bool = False,
    ) -> None:
        super().__init__(problem, seed, budget)
        self.tables = Tables(*np.zeros((2, len(self.world.allowed))))
        continuing = not problem.episodic
        fading = 1 / budget.steps if on_policy and continuing else 0.0
        self.settings = agent.fill(
            Settings, fading=fading, on_policy=on_policy, continuing=continuing
        )

    def policy(self) -> TablePolicy:
        return TablePolicy.taking(self.index, self.best_rows(*self.tables))
