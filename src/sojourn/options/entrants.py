"""Candidates for the number of options, trained side by side.

Each trains in legs, and a leg is a pure function of the state that the last one left. Results are
taken in the order in which the legs were queued, so they do not depend on the workers.
"""

from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from sojourn.arrays import Floats
from sojourn.envs.problem import Problem
from sojourn.learning import Budget, Learner, State
from sojourn.parallel import abandon, local_pool

_JUDGED_SHARE = 0.2
_KEPT_EPISODES = 10_000

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Entrant:
    count: int
    seed: int
    steps: int = 0
    progress: float = 0.0
    state: State = field(default_factory=dict)
    recent: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    """For its latest episodes, the worth and what that is divided by: 1, or the time."""

    @property
    def score(self) -> float:
        worth, weight = self.recent[int(len(self.recent) * (1 - _JUDGED_SHARE)) :].sum(axis=0)
        return worth / weight if weight else -np.inf


def run_leg(
    build: Callable[[int, int, Budget], Learner],
    entrant: Entrant,
    budget: Budget,
    steps: int,
    episodic: bool,
) -> tuple[Entrant, Columns]:
    with closing(build(entrant.count, entrant.seed, budget)) as learner:
        if entrant.state:
            learner.restore(entrant.state)
        rows = {name: np.asarray(column) for name, column in learner.advance(steps).items()}
        if episodic:
            worth = rows.get("discounted_return", rows["return"])
            judged = np.stack([worth, np.ones(len(worth))], axis=1)
        else:
            judged = np.stack([rows["return"], rows["time"]], axis=1)
        recent = np.concatenate([entrant.recent, judged])[-_KEPT_EPISODES:]
        state = learner.export()
        return replace(
            entrant, steps=learner.steps, progress=learner.progress, state=state, recent=recent
        ), rows


class Field:
    def __init__(
        self,
        build: Callable[[int, int, Budget], Learner],
        problem: Problem,
        jobs: int | None,
        *,
        compiled: bool,
    ) -> None:
        self.build, self.episodic = build, problem.episodic
        self.pool, self.leg = (
            local_pool(jobs, compiled=compiled),
            5_000_000 if compiled else 100_000,
        )
        self.entrants: list[Entrant] = []
        self.budget = Budget()
        self.queue: list[int] = []
        self.running: dict[int, Future[tuple[Entrant, Columns]]] = {}

    def enter(self, entrants: list[Entrant], budget: Budget) -> None:
        self.entrants, self.budget, self.queue = entrants, budget, list(range(len(entrants)))

    @property
    def steps(self) -> int:
        return sum(entrant.steps for entrant in self.entrants)

    @property
    def progress(self) -> float:
        return float(np.mean([entrant.progress for entrant in self.entrants]))

    def advance(self) -> Columns:
        """The rows of the next leg, with `step` counted over the field; or none if it needs longer."""
        for k in self.queue:
            if k not in self.running:
                leg = self.build, self.entrants[k], self.budget, self.leg, self.episodic
                self.running[k] = self.pool.submit(run_leg, *leg)
        if not wait([self.running[self.queue[0]]], timeout=0.5).done:
            return {}
        k = self.queue[0]
        others = self.steps - self.entrants[k].steps
        entrant, rows = self.running.pop(k).result()
        self.entrants[k], self.queue = entrant, self.queue[1:] + [k] * (entrant.progress < 1)
        tags = {"options": entrant.count, "seed": entrant.seed}
        rows |= {name: np.full(len(rows["step"]), value) for name, value in tags.items()}
        return rows | {"step": rows["step"] + others}

    def export(self) -> State:
        entrants = {str(k): vars(entrant) for k, entrant in enumerate(self.entrants)}
        return {"entrants": entrants, "budget": asdict(self.budget), "queue": self.queue}

    def restore(self, state: State) -> None:
        self.entrants = [Entrant(**entrant) for entrant in state["entrants"].values()]
        self.budget, self.queue = Budget(**state["budget"]), state["queue"]

    def close(self) -> None:
        abandon(self.pool)
