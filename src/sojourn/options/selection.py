"""OC-SQO's choice of the number of options (Liu, Zhu and Liu, 2021).

Explore, train Option-Critic with each count that the estimate allows, and keep the count with the
best discounted return. The paper trains each count once; here it may have several seeds, and is
judged on the last fifth of its training episodes. Every step is charged to the budget.
"""

from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np

from sojourn.agents.option_critic import OptionCritic
from sojourn.envs.problem import Problem
from sojourn.envs.walks import random_walk
from sojourn.envs.world import close, world_of
from sojourn.errors import InputError
from sojourn.learning import UNLIMITED, Budget, Learner, Metrics, State
from sojourn.options.clustering import clustered_walk
from sojourn.options.entrants import Entrant, Field
from sojourn.options.estimate import counts_to_sweep, most_visited

_MOST_EXPLORATION = 5_000_000
_MOST_CLUSTERED = 100_000

Build = Callable[[int, int, Budget], Learner]
"""From a number of options, a seed and a budget to an Option-Critic learner."""


class OptionSearch:
    def __init__(
        self,
        problem: Problem,
        agent: OptionCritic,
        build: Build,
        seed: int,
        budget: Budget,
        jobs: int | None,
    ) -> None:
        assert agent.max_options and agent.candidate_seeds
        self.problem, self.agent, self.build, self.seed, self.budget = (
            problem,
            agent,
            build,
            seed,
            budget,
        )
        self.cap, self.seeds = agent.max_options, agent.candidate_seeds
        if budget.steps < (least := 10 * self.cap * self.seeds):
            raise InputError(f"oc-sqo needs at least {least} steps, to share among its candidates.")
        build(self.cap, seed, budget).close()  # refuses now what would fail in a worker
        self.field = Field(
            build, problem, jobs, compiled=agent.form == "tabular" and problem.model is not None
        )
        self.survey: State = {}

    @property
    def steps(self) -> int:
        return self.survey.get("steps", 0) + self.field.steps

    @property
    def progress(self) -> float:
        return self.field.progress if self.survey else 0.0

    def advance(self, steps: int) -> Metrics:
        if not self.survey:
            self._explore()
            return {}
        rows = self.field.advance()
        return rows | {"step": rows["step"] + self.survey["steps"]} if rows else {}

    def _explore(self) -> None:
        assert self.agent.exploration_episodes
        deep, rng = self.agent.form == "deep", np.random.default_rng([self.seed, 2])
        most = min(self.budget.steps // 10, _MOST_CLUSTERED if deep else _MOST_EXPLORATION)
        allowance = Budget(most, self.agent.exploration_episodes)
        if deep:
            walk = clustered_walk(self.problem, allowance, rng)
        else:
            world = world_of(self.problem, self.agent.name)
            walk = random_walk(world, allowance, rng)
            close(world)
        self.survey = {"steps": len(walk.state), "estimate": most_visited(walk)}
        counts = counts_to_sweep(self.survey["estimate"], self.cap)
        seeds = np.random.default_rng([self.seed, 3]).integers(2**31, size=self.seeds).tolist()
        entrants = [Entrant(count, seed) for count in counts for seed in seeds]
        steps = self.budget.steps
        if steps != UNLIMITED:
            steps = (steps - self.survey["steps"]) // len(entrants)
        self.field.enter(entrants, Budget(steps, self.budget.episodes))

    def _scores(self) -> dict[int, float]:
        entrants = self.field.entrants
        counts = sorted({entrant.count for entrant in entrants})
        return {n: float(np.mean([e.score for e in entrants if e.count == n])) for n in counts}

    def _winner(self) -> Learner:
        scores = self._scores()
        count = max(scores, key=scores.__getitem__)
        best = max((e for e in self.field.entrants if e.count == count), key=lambda e: e.score)
        learner = self.build(best.count, best.seed, self.field.budget)
        learner.restore(best.state)
        return learner

    def policy(self) -> State:
        with closing(self._winner()) as winner:
            return winner.policy()

    def summary(self) -> dict[str, Any]:
        sign = self.problem.model.sign * -1 if self.problem.model else 1
        candidates = [
            {
                "options": count,
                "score": sign * score,
                "steps": sum(e.steps for e in self.field.entrants if e.count == count),
            }
            for count, score in self._scores().items()
        ]
        with closing(self._winner()) as winner:
            return winner.summary() | {
                "estimate": self.survey["estimate"],
                "exploration_steps": self.survey["steps"],
                "candidates": candidates,
            }

    def export(self) -> State:
        return {"survey": self.survey, "field": self.field.export()}

    def restore(self, state: State) -> None:
        self.survey = state["survey"]
        self.field.restore(state["field"])

    def close(self) -> None:
        self.field.close()
