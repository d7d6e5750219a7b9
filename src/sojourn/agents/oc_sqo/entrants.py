"""Candidates for the number of options, trained side by side.

Each trains in segments, and a segment is a pure function of the checkpoint that the last one left.
Results are taken in the order in which the segments were queued, so they do not depend on the workers.
"""

from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from threading import Event

import numpy as np

from sojourn.agents.learner import Learner, Metrics
from sojourn.core.arrays import Floats
from sojourn.core.budget import Budget
from sojourn.core.parallel import Pool, Workers, cores
from sojourn.core.storage import Checkpoint
from sojourn.problems.problem import Problem

_JUDGED_SHARE = 0.2
_KEPT_EPISODES = 10_000
_SLICES = 100

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Entrant:
    """One candidate: a `count` of options and a seed. `state` is its learner's last checkpoint."""

    count: int
    seed: int
    steps: int = 0
    progress: float = 0.0
    state: Checkpoint = field(default_factory=dict)
    recent: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    """A row for each recent episode: its return, and its weight, which is 1 or else its duration."""

    @property
    def score(self) -> float:
        returns, weight = self.recent[int(len(self.recent) * (1 - _JUDGED_SHARE)) :].sum(axis=0)
        return returns / weight if weight else -np.inf


def train_segment(
    build: Callable[[int, int, Budget], Learner],
    entrant: Entrant,
    budget: Budget,
    steps: int,
    episodic: bool,
    abandoned: Event | None,
) -> tuple[Entrant, Columns]:
    with closing(build(entrant.count, entrant.seed, budget)) as learner:
        if entrant.state:
            learner.restore(entrant.state)
        last, parts = learner.steps + steps, [learner.advance(0)]
        while (
            learner.steps < last and learner.progress < 1 and not (abandoned and abandoned.is_set())
        ):
            parts.append(learner.advance(min(steps // _SLICES, last - learner.steps)))
        rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        if episodic:
            returns = rows.get("discounted_return", rows["return"])
            judged = np.stack([returns, np.ones(len(returns))], axis=1)
        else:
            judged = np.stack([rows["return"], rows["time"]], axis=1)
        recent = np.concatenate([entrant.recent, judged])[-_KEPT_EPISODES:]
        state = learner.export()
        trained = replace(
            entrant, steps=learner.steps, progress=learner.progress, state=state, recent=recent
        )
        return trained, rows


def tagged(rows: Metrics, entrant: Entrant, other_steps: int) -> Metrics:
    """An entrant's metrics, tagged with its count and seed, and with `step` counted over the whole search."""
    tags = {"options": entrant.count, "seed": entrant.seed}
    step = np.asarray(rows["step"]) + other_steps
    return {**rows, "step": step} | {name: np.full(len(step), tag) for name, tag in tags.items()}


class Field:
    """All the entrants, and the queue of those that have training left in this round."""

    build: Callable[[int, int, Budget], Learner]

    def __init__(self, problem: Problem, *, compiled: bool) -> None:
        self.episodic = problem.episodic
        self.segment_steps = 5_000_000 if compiled else 100_000
        self.compiled = compiled
        self.workers: Workers = None
        self._pool: Pool | None = None
        self.entrants: list[Entrant] = []
        self.budget = Budget()
        self.queue: list[int] = []
        self.running: dict[int, Future[tuple[Entrant, Columns]]] = {}

    @property
    def pool(self) -> Pool:
        if self._pool is None:
            threads = self.compiled or (self.workers or cores()) == 1
            self._pool = Pool(self.workers, threads=threads)
        return self._pool

    def run_round(self, counts: list[int], budget: Budget) -> None:
        """Queue these counts' entrants to train as far as `budget`, and drop the others."""
        self.entrants = [
            replace(e, progress=0.0) if e.count in counts else replace(e, state={})
            for e in self.entrants
        ]
        self.budget = budget
        self.queue = [k for k, e in enumerate(self.entrants) if e.count in counts]

    @property
    def steps(self) -> int:
        return sum(entrant.steps for entrant in self.entrants)

    @property
    def progress(self) -> float:
        return float(np.mean([entrant.progress for entrant in self.entrants]))

    def advance(self, earlier_steps: int) -> Metrics:
        """The metrics of the next segment in the queue, or none if it is still running."""
        for k in self.queue:
            if k not in self.running:
                work = self.build, self.entrants[k], self.budget, self.segment_steps, self.episodic
                self.running[k] = self.pool.submit(train_segment, *work, self.pool.abandoned)
        if not wait([self.running[self.queue[0]]], timeout=0.5).done:
            return {}
        k = self.queue[0]
        others = earlier_steps + self.steps - self.entrants[k].steps
        entrant, rows = self.running.pop(k).result()
        self.entrants[k] = entrant
        self.queue = [*self.queue[1:], k] if entrant.progress < 1 else self.queue[1:]
        return tagged(rows, entrant, others)

    def export(self) -> Checkpoint:
        entrants = {str(k): vars(entrant) for k, entrant in enumerate(self.entrants)}
        return {"entrants": entrants, "budget": asdict(self.budget), "queue": self.queue}

    def restore(self, saved: Checkpoint) -> None:
        self.entrants = [Entrant(**entrant) for entrant in saved["entrants"].values()]
        self.budget, self.queue = Budget(**saved["budget"]), saved["queue"]

    def close(self) -> None:
        if self._pool:
            self._pool.close()
