"""Subgoals from exploration alone: the bottlenecks of the graph of observed transitions.

An edge's weight is the chance of its transition under uniformly random actions, averaged over both
directions. Exploration goes on, in rounds that grow by half, until two in a row give the same answer.
"""

from contextlib import closing
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np
from scipy import sparse

from sojourn.core.arrays import Bools, Ints
from sojourn.core.labels import natural_key
from sojourn.model.option import Option
from sojourn.options.clustering import MOST_CLUSTERED, ClusteredExplorer
from sojourn.options.exploration import Explorer
from sojourn.options.reaching import reaching
from sojourn.options.regions import Bottleneck, bottlenecks, regions_of
from sojourn.problems.problem import Problem
from sojourn.results.subgoals import SubgoalsRecord

MOST_STEPS = 50_000_000
_FIRST_STEPS = 1000
_TRIES = 15
"""The mean tries of each state-action pair before the graph is first analysed."""
_MOST_TRIES = 120
_LEAST_VISITS = 10


AnyExplorer = Explorer | ClusteredExplorer


@dataclass(frozen=True, repr=False, kw_only=True)
class Subgoals(SubgoalsRecord):
    """The bottlenecks that exploration found.

    Attributes:
        subgoals: State labels. For vectors and images, the names of clusters.
        count: How many there are.
        regions: The region of each state that was seen.
        steps: How long exploration took.
        stable: False if the steps ran out before two rounds agreed.
        options: One that leads to each subgoal from the regions beside it. There are none for clusters.
    """

    options: list[Option] = field(default_factory=list)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write what `--out` does, into a new folder."""
        from sojourn.report.subgoals_folder import save_subgoals

        return save_subgoals(self, self.options, folder)

    def report(self, path: str | PathLike[str] | None = None) -> Path:
        """Write the HTML page, by default as report.html, and return its path."""
        from sojourn.report.subgoals_folder import report_subgoals

        return report_subgoals(self, path)

    def __repr__(self) -> str:
        return f"<Subgoals: {self.subgoals or 'none'}, after {self.steps:,} steps>"


def discover(
    problem: Problem, rng: np.random.Generator, most_steps: int, *, clustered: bool
) -> Subgoals:
    most_steps = min(most_steps, MOST_CLUSTERED if clustered else MOST_STEPS)
    explorer = ClusteredExplorer(problem, rng) if clustered else Explorer(problem, rng)
    with closing(explorer):
        seen, region, found, stable = _until_stable(explorer, most_steps)
    points, options = None, []
    if isinstance(explorer, ClusteredExplorer):
        names = [f"cluster {state}" for state in range(explorer.counts.shape[1])]
        points = {names[i]: explorer.coordinates[i].tolist() for i in seen}
    else:
        names = explorer.index.state_labels()
        areas = _initiation_sets(found, region).items()
        options = [reaching(explorer, names, seen[k], seen[area]) for k, area in areas]
    subgoals = sorted({names[seen[each.state]] for each in found}, key=natural_key)
    regions = {names[state]: int(number) for state, number in zip(seen, region, strict=True)}
    return Subgoals(subgoals, regions, points, steps=explorer.steps, stable=stable, options=options)


def _initiation_sets(found: list[Bottleneck], region: Ints) -> dict[int, Bools]:
    """Where each subgoal's option may start: the regions beside it, and their other subgoals."""
    areas = {each.state: np.zeros(len(region), bool) for each in found}
    for each in found:
        areas[each.state] |= np.isin(region, each.regions)
        neighbours = [other.state for other in found if set(other.regions) & set(each.regions)]
        areas[each.state][neighbours] = True
    return areas


def _until_stable(
    explorer: AnyExplorer, most_steps: int
) -> tuple[Ints, Ints, list[Bottleneck], bool]:
    """The states seen, their regions, the bottlenecks among them, and whether those settled."""
    before: list[Bottleneck] | None = None
    known, target_steps = 0, _FIRST_STEPS
    while True:
        explorer.explore(min(target_steps, most_steps) - explorer.steps)
        pairs = explorer.pairs
        step_limit = max(_MOST_TRIES * pairs, 2 * _FIRST_STEPS)
        seen, graph = _graph(explorer)
        last = explorer.steps >= min(most_steps, step_limit)
        grew, known = len(seen) > known, len(seen)
        if last or explorer.steps >= _TRIES * pairs:
            region = regions_of(graph)
            found = bottlenecks(graph, region)
            stable = not grew and before is not None and _same_bottlenecks(graph, found, before)
            visits = np.bincount(explorer.row_state, explorer.counts.sum(axis=1))
            # A state that was barely visited may be the edge of much that is unexplored.
            if (stable and visits[visits > 0].min() >= _LEAST_VISITS) or last:
                return seen, region, found, stable
            before = found
        target_steps = min(int(1.5 * target_steps), step_limit)


def _graph(explorer: AnyExplorer) -> tuple[Ints, sparse.csr_array]:
    moves, tries = explorer.counts.tocoo(), explorer.counts.sum(axis=1)
    source = explorer.row_state[moves.row]
    actions = np.bincount(explorer.row_state, tries > 0)
    seen, (a, b) = np.unique(np.stack([source, moves.col]), return_inverse=True)
    weight = moves.data / tries[moves.row] / actions[source]
    graph = sparse.csr_array((weight[a != b] / 2, (a[a != b], b[a != b])), (len(seen),) * 2)
    return seen, graph + graph.T


def _same_bottlenecks(
    graph: sparse.csr_array, found: list[Bottleneck], before: list[Bottleneck]
) -> bool:
    """Whether there are as many bottlenecks as before, each on or beside an earlier one."""
    earlier = [each.state for each in before]
    near = {*earlier, *graph[earlier].indices.tolist()}
    return len(found) == len(before) and all(each.state in near for each in found)
