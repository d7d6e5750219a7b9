"""Q-learning (Watkins, 1989) and SARSA (Rummery and Niranjan, 1994), with durations:

    Q(s,a) += step (r - g h + φ Q(s',a') - Q(s,a))

a' is the best action for Q-learning, and the one taken next for SARSA. Q(s',·) is 0 at a true end,
but not at a time limit. Where the process never ends, SARSA's exploration fades over its budget,
since it would otherwise learn the best way to go on exploring.

With `replay`, Q-learning goes through each episode again, backwards, so that a reward reaches its start at
once (Lin, 1992).

`benchmarks/tune_tabular.py` chose the defaults for maps.
"""

from typing import NamedTuple, Self

import numpy as np

from sojourn.agents.learner import Learner
from sojourn.agents.tabular.agent import Tabular, value_defaults
from sojourn.agents.tabular.learner import CompiledLearner
from sojourn.agents.tabular.tally import (
    BETWEEN_EPISODES,
    close_episode,
    count_step,
    open_episode,
    track_gain,
)
from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.budget import Budget
from sojourn.core.jit import lean_kernel
from sojourn.experience.rules import best_value, epsilon_greedy, step_size, td_error
from sojourn.experience.world import World, begin, move
from sojourn.policies.table import TablePolicy
from sojourn.problems.problem import Problem

_LONGEST_REPLAY = 50_000


def q_defaults(problem: Problem) -> dict[str, float]:
    return value_defaults(problem, {"learning_rate": 0.1, "half_life": 10.0, "epsilon": 0.1})


class QLearning(Tabular):
    """Tabular Q-learning."""

    replay: bool | None = None
    """Whether each episode is learnt from again when it ends, from its last step to its first."""

    def resolved(self, problem: Problem, budget: Budget) -> Self:
        return self.with_defaults("in its tabular form", {**q_defaults(problem), "replay": False})

    def learner(self, problem: Problem, seed: int, budget: Budget) -> Learner:
        return FlatLearner(problem, self, seed, budget, replay=bool(self.replay))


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
    trail: Floats  # for replay, the episode's steps: row, next state, reward, φ and h


class Settings(NamedTuple):
    learning_rate: float
    half_life: float
    epsilon: float
    fading: float
    on_policy: bool
    continuing: bool


@lean_kernel
def _replay(
    tables: Tables, settings: Settings, allowed: Bools, first_row: Ints, steps: int, gain: float
) -> None:
    q, visits, trail = tables
    for place in range(steps - 1, -1, -1):
        row, state = int(trail[place, 0]), int(trail[place, 1])
        ahead = best_value(q, allowed, first_row[state], first_row[state + 1])
        error = td_error(trail[place, 2], gain, trail[place, 4], trail[place, 3], ahead, q[row])
        q[row] += step_size(settings.learning_rate, settings.half_life, visits[row]) * error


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
    (q, visits, trail), allowed, first_row, now = tables, world.allowed, world.first_row, tally[0]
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
        over = ended or cut or length >= world.limit
        if len(trail):
            if over or now["trail"] == len(trail):
                _replay(tables, settings, allowed, first_row, now["trail"], now["gain"])
                now["trail"] = 0
            if not over:
                step = trail[now["trail"]]
                step[0], step[1], step[2], step[3], step[4] = row, state, reward, discount, time
                now["trail"] += 1
        if over:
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
        replay: bool = False,
    ) -> None:
        super().__init__(problem, seed, budget)
        q, visits = np.zeros((2, len(self.world.allowed)))
        self.tables = Tables(q, visits, np.zeros((_LONGEST_REPLAY * replay, 5)))
        continuing = not problem.episodic
        fading = 1 / budget.steps if on_policy and continuing else 0.0
        self.settings = agent.fill(
            Settings, fading=fading, on_policy=on_policy, continuing=continuing
        )

    def policy(self) -> TablePolicy:
        return TablePolicy.taking(self.index, self.best_rows(self.tables.q, self.tables.visits))
