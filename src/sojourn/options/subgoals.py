"""Subgoals from exploration alone. `doorways` has the rule."""

from contextlib import closing
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np

from sojourn.core.storage import Checkpoint
from sojourn.model.option import Option
from sojourn.options.clustering import MOST_CLUSTERED, ClusteredExplorer
from sojourn.options.doorways import Doorways
from sojourn.options.exploration import Explorer
from sojourn.options.moves import export_moves
from sojourn.policies.library import Library
from sojourn.problems.problem import Problem
from sojourn.results.subgoals import SubgoalsRecord

MOST_STEPS = 50_000_000


@dataclass(frozen=True, repr=False, kw_only=True)
class Subgoals(SubgoalsRecord):
    """The bottlenecks that exploration found.

    Attributes:
        subgoals: State labels. For vectors and images, the names of clusters.
        count: How many there are.
        regions: The region of each state that was seen.
        steps: How long exploration took.
        stable: False if the steps ran out before two rounds agreed.
        options: One that leads to each subgoal from the regions beside it.
        library: In their place for vectors and images, a network with an option to each landmark.
        moves: On finitely many states, the counts that the options were learnt from.
    """

    options: list[Option] = field(default_factory=list)
    library: Library | None = None
    moves: Checkpoint | None = None

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write what `--out` does, into a new folder."""
        from sojourn.report.subgoals_folder import save_subgoals

        return save_subgoals(self, self.options, self.library, self.moves, folder)

    def report(self, path: str | PathLike[str] | None = None) -> Path:
        """Write the HTML page, by default as report.html, and return its path."""
        from sojourn.report.subgoals_folder import report_subgoals

        return report_subgoals(self, self.library, path)

    def __repr__(self) -> str:
        return f"<Subgoals: {self.subgoals or 'none'}, after {self.steps:,} steps>"


def discover(
    problem: Problem, rng: np.random.Generator, most_steps: int, *, clustered: bool
) -> Subgoals:
    most_steps = min(most_steps, MOST_CLUSTERED if clustered else MOST_STEPS)
    explorer = ClusteredExplorer(problem, rng) if clustered else Explorer(problem, rng)
    doorways = Doorways()
    with closing(explorer):
        while not doorways.finished:
            explorer.explore(min(doorways.due, most_steps) - explorer.steps)
            steps = explorer.steps
            doorways.update(
                explorer.row_state, explorer.counts, explorer.pairs, steps, last=steps >= most_steps
            )
    points, options, moves = None, [], None
    if isinstance(explorer, ClusteredExplorer):
        names = [f"cluster {state}" for state in range(explorer.counts.shape[1])]
        points = {names[i]: explorer.coordinates[i].tolist() for i in doorways.seen}
    else:
        names = explorer.index.state_labels()
        options = doorways.options(explorer.index, explorer.counts)
        moves = export_moves(explorer.index, explorer.counts)
    found = doorways.regions(names)
    return Subgoals(
        found.subgoals,
        found.regions,
        points,
        steps=steps,
        stable=doorways.stable,
        options=options,
        moves=moves,
    )
