"""What the tabular learners share: the world, the budget, the log and the stored state."""

from typing import Any

import numpy as np

from sojourn.agents.learner import Learner, Metrics
from sojourn.agents.tabular.tally import BETWEEN_EPISODES, COLUMNS, TALLY, WHOLE_COLUMNS
from sojourn.core.arrays import Bools, Floats, Ints, owners
from sojourn.core.budget import Budget
from sojourn.core.errors import TrainingError
from sojourn.core.storage import Checkpoint
from sojourn.experience.world import EnvWorld, World, run_in
from sojourn.policies.index import NO_ACTION
from sojourn.problems.problem import Problem

_LOG_LINES = 20_000


def best_rows(world: World, preference: Floats, tried: Bools) -> Ints:
    """Each state's allowed row of highest preference. Rows that were tried come before the others."""
    first_row = world.first_row
    keys = preference, tried, world.allowed, owners(first_row)
    return np.where(np.diff(first_row), np.lexsort(keys)[first_row[1:] - 1], NO_ACTION)


class CompiledLearner(Learner):
    loop: Any
    """A kernel of (world, tables, settings, tally, log, last step, last episode, rng)."""
    tables: Any
    settings: Any

    def __init__(self, problem: Problem, seed: int, budget: Budget) -> None:
        self.world, self.budget = problem.world(), budget
        self.index = problem.table_index()
        self.rng = np.random.default_rng([seed, 1])  # separate from the stream that draws the goal
        self.tally, self.log = np.zeros(1, TALLY), np.zeros((_LOG_LINES, len(COLUMNS)))
        self.tally["state"] = BETWEEN_EPISODES
        self.steps = 0

    @property
    def progress(self) -> float:
        return self.budget.share_used(self.steps, int(self.tally["episodes"][0]))

    def advance(self, steps: int) -> Metrics:
        last_step = min(self.steps + steps, self.budget.steps)
        last_episode = min(int(self.tally["episodes"][0]) + _LOG_LINES, self.budget.episodes)
        arguments = self.tables, self.settings, self.tally, self.log, last_step, last_episode
        try:
            self._run(*arguments, self.rng)
        finally:
            self.steps = int(self.tally["steps"][0])
        if not np.isfinite(self.tables.q.sum()):
            raise TrainingError(
                "The values overflowed. Lower the learning rate, or scale the rewards."
            )
        lines = self.log[: self.tally["logged"][0]].T
        self.tally["logged"] = 0
        return {
            name: column.astype(np.int64 if name in WHOLE_COLUMNS else float)
            for name, column in zip(COLUMNS, lines, strict=True)
        }

    def _run(self, *arguments: object) -> None:
        run_in(self.world, type(self).loop, *arguments)

    def best_rows(self, preference: Floats, visits: Floats) -> Ints:
        return best_rows(self.world, preference, visits > 0)

    def summary(self) -> dict[str, object]:
        return {"episodes": int(self.tally["episodes"][0])}

    def export(self) -> Checkpoint:
        return {
            "tables": self.tables._asdict(),
            "allowed": self.world.allowed,
            "tally": dict(zip(TALLY.names or (), self.tally[0].item(), strict=True)),
            "rng": self.rng.bit_generator.state,
        }

    def restore(self, saved: Checkpoint) -> None:
        for name, table in self.tables._asdict().items():
            table[...] = saved["tables"].get(name, table)  # an earlier release may not have had it
        self.world.allowed[...] = saved["allowed"]
        for name, value in saved["tally"].items():
            self.tally[name] = value
        self.steps = int(self.tally["steps"][0])
        self.rng.bit_generator.state = saved["rng"]
        if isinstance(self.world, EnvWorld):  # the environment's own state was not saved
            self.tally["state"] = BETWEEN_EPISODES

    def close(self) -> None:
        self.world.close()
