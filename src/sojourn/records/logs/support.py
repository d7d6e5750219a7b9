"""Which of a log's stays can support a recommendation."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from sojourn.arrays import Bools, Ints
from sojourn.criterion import Criterion
from sojourn.records.logs.log import Log

FEWEST_STAYS = 5
_LASTING_STAYS = 30
_RARE = 0.02
_LONGEST_DESCENT = 100


def anchors_of(log: Log, terminal: Bools, criterion: Criterion) -> Bools:
    """The states whose future the log shows: ends, and the busiest state of a class that recurs.

    The average looks at the largest class alone, since in the long run any other is an end in disguise.
    """
    anchors = terminal.copy()
    if criterion.name == "total":
        return anchors
    component = csgraph.connected_components(_graph(log, log.state >= 0), connection="strong")[1]
    inside = log.state[component[log.state] == component[log.target]]
    stays = np.bincount(component[inside], minlength=len(component))
    visits = np.bincount(inside, minlength=len(component))
    least = stays.max() if criterion.name == "average" else min(stays.max(), _LASTING_STAYS)
    for group in np.flatnonzero(stays >= max(least, 1)):
        anchors[np.where(component == group, visits, 0).argmax()] = True
    return anchors


def charted(log: Log, anchors: Bools) -> tuple[Log, Bools]:
    """The log without the states from which it shows no way on; and the stays that led to one.

    Such a state has an unknown cost, and would otherwise be a free resting place. A stay that led there
    keeps its own cost and time, and counts as leading back to the busiest state.
    """
    known = _reaching(log, log.state >= 0, anchors)
    log = log.without(~known[log.state], "in a state from which the log shows no way on")
    lost = ~known[log.target]
    return replace(log, target=np.where(lost, np.bincount(log.state).argmax(), log.target)), lost


def supported(log: Log, anchors: Bools, lost: Bools) -> Bools:
    """The stays of the actions that may be recommended.

    Those are a state's usual action and any taken often enough, unless it leads out of the log, or
    back to its own state in no time. A state that has no way back by these is given more.
    """
    pair, n = _pairs(log), len(anchors)
    moving = np.bincount(pair, (log.stays.durations.a > 0) | (log.state != log.target))[pair] > 0
    count, most = np.bincount(pair)[pair] * moving, np.zeros(n, np.int64)
    np.maximum.at(most, log.state, count)
    usual = count == most[log.state]
    # A stay or two at the edge of the log say nothing against the usual action.
    allowance = usual * np.clip(_RARE * count, count > 1, None)
    for _ in range(_LONGEST_DESCENT):
        risky = np.bincount(pair, lost)[pair] > allowance
        doomed = (np.bincount(log.state, ~risky, n) == 0) & (most > 0)
        if not (doomed[log.target] & ~lost).any():
            break
        lost = lost | doomed[log.target]
    kept = ((count >= FEWEST_STAYS) | usual) & ~risky
    for more in (usual, ~risky & moving, moving):
        has_rows = np.bincount(log.state[kept], minlength=n) > 0
        kept |= ~(_reaching(log, kept, anchors) & has_rows)[log.state] & more
    return kept


def _pairs(log: Log) -> Ints:
    return np.unique(
        log.state.astype(np.int64) * len(log.actions) + log.action, return_inverse=True
    )[1]


def _graph(log: Log, among: Bools) -> sparse.csr_array:
    edges = log.state[among], log.target[among]
    return sparse.csr_array((np.ones(among.sum()), edges), (len(log.states),) * 2)


def _reaching(log: Log, among: Bools, anchors: Bools) -> Bools:
    if not anchors.any():
        return anchors
    return np.isfinite(
        csgraph.dijkstra(_graph(log, among).T, indices=np.flatnonzero(anchors), min_only=True)
    )
