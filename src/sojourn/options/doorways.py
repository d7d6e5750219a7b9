"""The bottlenecks of the graph of observed transitions, looked for again as exploration goes on.

An edge's weight is the chance of its transition under uniformly random actions, averaged over both
directions. The rounds grow by half, until two in a row give the same answer.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from sojourn.core.arrays import Bools, Ints
from sojourn.core.labels import natural_key
from sojourn.core.storage import Checkpoint
from sojourn.model.option import Option
from sojourn.options.reaching import reaching
from sojourn.options.regions import Bottleneck, bottlenecks, regions_of
from sojourn.policies.index import TableIndex
from sojourn.results.subgoals import Regions

_FIRST_STEPS = 1000
_TRIES = 15
"""The mean tries of each state-action pair before the graph is first analysed."""
_MOST_TRIES = 120
_LEAST_VISITS = 10


@dataclass
class Doorways:
    due: int = _FIRST_STEPS
    """The steps of exploration at which the next round ends."""
    known: int = 0
    analysed: bool = False
    stable: bool = False
    finished: bool = False
    seen: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """The states that the next two are about."""
    region: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    found: list[Bottleneck] = field(default_factory=list)

    def update(
        self,
        row_state: Ints,
        counts: sparse.csr_array,
        pairs: int,
        steps: int,
        *,
        last: bool = False,
    ) -> None:
        """`counts[row, state]` is how often that action led to that state, for `pairs` rows."""
        step_limit = max(_MOST_TRIES * pairs, 2 * _FIRST_STEPS)
        seen, graph = _graph(row_state, counts)
        last = last or steps >= step_limit
        grew, self.known = len(seen) > self.known, len(seen)
        self.due = min(int(1.5 * max(self.due, steps)), step_limit)
        if not (last or steps >= _TRIES * pairs):
            return
        region = regions_of(graph)
        found = bottlenecks(graph, region)
        self.stable = not grew and self.analysed and _same_bottlenecks(graph, found, self.found)
        self.seen, self.region, self.found, self.analysed = seen, region, found, True
        visits = np.bincount(row_state, counts.sum(axis=1))
        # A state that was barely visited may be the edge of much that is unexplored.
        self.finished = bool(last or (self.stable and visits[visits > 0].min() >= _LEAST_VISITS))

    def settle(self, row_state: Ints, counts: sparse.csr_array) -> None:
        """From another run's counts, if those are enough."""
        pairs, steps = int(np.count_nonzero(np.diff(counts.indptr))), int(counts.sum())
        if pairs and steps >= _TRIES * pairs:
            self.update(row_state, counts, pairs, steps, last=True)

    def regions(self, names: list[str]) -> Regions:
        subgoals = sorted({names[self.seen[each.state]] for each in self.found}, key=natural_key)
        numbers = zip(self.seen.tolist(), self.region.tolist(), strict=True)
        return Regions(subgoals, {names[state]: number for state, number in numbers})

    def options(self, index: TableIndex, counts: sparse.csr_array) -> list[Option]:
        names, seen = index.state_labels(), self.seen
        areas = _initiation_sets(self.found, self.region).items()
        return [reaching(index, counts, names, seen[k], seen[area]) for k, area in areas]

    def export(self) -> Checkpoint:
        return vars(self) | {"found": [[each.state, *each.regions] for each in self.found]}

    @staticmethod
    def restore(saved: Checkpoint) -> "Doorways":
        found = [Bottleneck(state, (one, other)) for state, one, other in saved["found"]]
        return replace(Doorways(**saved), found=found)


def _initiation_sets(found: list[Bottleneck], region: Ints) -> dict[int, Bools]:
    """Where each subgoal's option may start: the regions beside it, and their other subgoals."""
    areas = {each.state: np.zeros(len(region), bool) for each in found}
    for each in found:
        areas[each.state] |= np.isin(region, each.regions)
        neighbours = [other.state for other in found if set(other.regions) & set(each.regions)]
        areas[each.state][neighbours] = True
    return areas


def _graph(row_state: Ints, counts: sparse.csr_array) -> tuple[Ints, sparse.csr_array]:
    moves, tries = counts.tocoo(), counts.sum(axis=1)
    source = row_state[moves.row]
    actions = np.bincount(row_state, tries > 0)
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
