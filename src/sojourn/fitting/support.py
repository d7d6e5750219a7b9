"""Which of a log's stays can support a recommendation."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from sojourn.arrays import Bools, Ints
from sojourn.criterion import Criterion
from sojourn.model.log import Log

FEWEST_STAYS = 5
_LASTING_STAYS = 30


def anchors_of(log: Log, terminal: Bools, criterion: Criterion) -> Bools:
    """The states whose future the log shows: ends, and the busiest state of a class that recurs.

    The average looks at the largest class alone, since in the long run any other is an end in disguise.
    """
    anchors = terminal.copy()
    if criterion.name == "total":
        return anchors
    component = csgraph.connected_components(_graph(log, log.state >= 0), connection="strong")[1]
    inside = log.state[component[log.state] == component[log.target]]
    stays, visits = (
        np.bincount(component[inside], minlength=len(component)),
        np.bincount(inside, minlength=len(component)),
    )
    least = stays.max() if criterion.name == "average" else min(stays.max(), _LASTING_STAYS)
    for group in np.flatnonzero(stays >= max(least, 1)):
        anchors[np.where(component == group, visits, 0).argmax()] = True
    return anchors


def charted(log: Log, anchors: Bools) -> tuple[Log, Bools]:
    """Without the stays that lead to where the log goes no further; and those left whose action had one.

    Such a state has an unknown cost, and would otherwise be a free resting place.
    """
    lost, pair = ~_reaching(log, log.state >= 0, anchors)[log.target], _pairs(log)
    risky = np.isin(pair, pair[lost])
    return log.without(lost, "on the way to a state from which the log shows no way on"), risky[
        ~lost
    ]


def supported(log: Log, anchors: Bools, risky: Bools) -> Bools:
    """The stays of the actions that may be recommended.

    Those are a state's usual action and any taken often enough, unless it was seen to lead out of the
    log. A state that has no way back by these is given more, those with most stays first.
    """
    pair = _pairs(log)
    count = np.bincount(pair)[pair]
    most = np.zeros(len(anchors), np.int64)
    np.maximum.at(most, log.state, count)
    usual = count == most[log.state]
    # One stay in hundreds that ends at the edge of the log says nothing against the usual action.
    kept = ((count >= FEWEST_STAYS) & ~risky) | (usual & (~risky | (count >= _LASTING_STAYS)))
    for more in (usual, ~risky, True):
        has_rows = np.bincount(log.state[kept], minlength=len(anchors)) > 0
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
