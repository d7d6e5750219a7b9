"""States from which a log shows no way on: either truly absorbing, or just where the records stop.

Taken as it stands, either kind would be a place to rest at no cost. A set of states that the log never
leaves is a ruin, and is kept as absorbing, if it is well observed and costs more than the rest. Any other
is dropped: a stay that led there pays what the log shows it to have cost, and leads back to the start.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.criterion import Criterion
from sojourn.core.errors import InputError
from sojourn.records.logs.log import UNFINISHED, Log, listed, sums

_LASTING_STAYS, _LASTING_SHARE = 30, 0.02
_RUINOUS_ENTRIES, _RUINOUS_RATIO = 3, 3.0
_RUINOUS_SHARE = 0.1
"""A share of the time for which a unit is observed. A shorter stay may be a repair still under way."""
_EDGE_ENTRIES = 5
"""A state that this many stays entered and none left is a dead end, not just where the records stop."""


class PrunedLog(NamedTuple):
    """A log in which every state is terminal or has a way on."""

    log: Log
    states: Ints
    """Each remaining state's index before pruning."""
    anchors: Bools
    """The states whose future is known: terminal ones, and the busiest of each recurrent class."""
    start: int
    lost: Bools
    """The stays that led to a state that was dropped."""
    to_dead_end: Bools
    """The `lost` stays that led to a dead end."""


def prune(log: Log, terminal: Bools, criterion: Criterion) -> PrunedLog:
    if not log.finished.any():
        raise InputError(
            f"{log.source}: no stay ends, since each unit has one row. If a row is a part's whole "
            "life, use sojourn replacement."
        )
    anchors, rate = terminal.copy(), 0.0
    if criterion.name != "total":
        log, recurrent, rate = _recurrent(log, criterion)
        anchors |= recurrent
    known = reaching(log, log.finished, anchors)
    if not known[log.state].any():
        left_out = (
            f" Left out: {count:,}, each {why}." for why, count in log.unused.most_common(1)
        )
        raise InputError(
            f"{log.source} never returns to a state, and reaches no terminal one. If the process ends, "
            f"name its last states with --terminal.{''.join(left_out)}"
        )
    entries = np.bincount(log.target[log.finished], minlength=len(known))
    moves_on = sums(log.state, log.finished & (log.target != log.state), len(known)) > 0
    dead_end = ~known & ~moves_on & (entries - _self_transitions(log) >= _EDGE_ENTRIES)
    visited = (entries > 0) | (np.bincount(log.state, minlength=len(known)) > 0)

    log = _charged_on_entry(log, ~known, _excess_cost(log, rate))
    log = log.without(~known[log.state], "in a state from which the log shows no way on")
    if names := [repr(log.states[i]) for i in np.flatnonzero(visited & ~known)]:
        log = log.noting(
            f"The log shows no way on from {listed(names)}, so nothing is recommended there, and the "
            "figures hold only if that is no worse than starting again from the busiest state. If the "
            "process ends there, say so with --terminal."
        )
    start, lost = _start(log), log.finished & ~known[log.target]
    to_dead_end = lost & dead_end[log.target]
    kept = np.flatnonzero(known & visited)
    number = np.full(len(known) + 1, UNFINISHED, np.int32)
    number[kept] = np.arange(len(kept))
    log = replace(
        log,
        states=[log.states[i] for i in kept],
        state=number[log.state],
        target=number[np.where(lost, start, log.target)],
    )
    return PrunedLog(log, kept, anchors[kept], int(number[start]), lost, to_dead_end)


def reaching(log: Log, among: Bools, goals: Bools) -> Bools:
    """The states from which these stays can lead to a goal."""
    if not goals.any():
        return goals
    steps = csgraph.dijkstra(_graph(log, among).T, indices=np.flatnonzero(goals), min_only=True)
    return np.isfinite(steps)


def _recurrent(log: Log, criterion: Criterion) -> tuple[Log, Bools, float]:
    """The log with its ruins made absorbing, the recurrent classes' anchors, and the largest's cost rate."""
    size = len(log.states)
    group = csgraph.connected_components(_graph(log, log.finished), connection="strong")[1]
    source = group[log.state]
    leaving = log.finished & (source != group[log.target])

    def total(amounts: Floats | Bools) -> Floats:
        return sums(source, amounts * ~leaving, size)

    ends, stays, time = total(log.finished), total(~leaving), total(log.duration)
    # The job that began a stay without end is paid once, and is no part of what it costs to stay.
    running = np.where(ends[source] > 0, log.paid, log.stays.cost_rate * log.duration)
    rates, main = total(running) / np.where(time > 0, time, np.inf), int(ends.argmax())
    closed = sums(source, leaving, size) == 0
    entries = np.bincount(group[log.target[leaving]], minlength=size)
    well_seen = (stays >= _LASTING_STAYS) & (time >= _LASTING_SHARE * log.duration.sum())
    watch = log.duration.sum() / log.units if log.units else np.inf
    stuck = (
        (entries >= _RUINOUS_ENTRIES) | (stays >= _LASTING_STAYS) | (time >= _RUINOUS_SHARE * watch)
    )
    # A reward is a negative cost, and to lose most of it is a ruin too.
    ruinous = stuck & (rates > max(_RUINOUS_RATIO * rates[main], rates[main] / _RUINOUS_RATIO))
    ruin = closed & (entries > 0) & (rates > rates[main]) & (well_seen | ruinous)
    # Under the average criterion, any other class would act as a terminal state.
    lasting = ruin | ((ends >= _LASTING_STAYS) & (criterion.name != "average"))
    lasting[main] = ends[main] > 0

    visits = np.bincount(log.state[~leaving], minlength=size)
    busiest_first = np.lexsort((-visits, group))
    busiest = busiest_first[np.diff(group[busiest_first], prepend=-1) > 0]
    anchors = np.isin(np.arange(size), busiest[lasting[: len(busiest)]])
    if names := [repr(log.states[i]) for i in np.flatnonzero(ruin[group])]:
        log = log.noting(
            f"No unit was seen to come back from {listed(names)}, so that counts as for ever."
        )
    return _made_absorbing(log, (ruin & (ends == 0))[group]), anchors, float(rates[main])


def _made_absorbing(log: Log, stuck: Bools) -> Log:
    """Turn the stays in the `stuck` states, where none ends, into self-transitions at their cost rate."""
    inside = stuck[log.state]
    log = _charged_on_entry(log, stuck, log.stays.cost)
    stays = replace(log.stays, cost=log.stays.cost * ~inside, end_cost=log.stays.end_cost * ~inside)
    return replace(log, target=np.where(inside, log.state, log.target), stays=stays)


def _excess_cost(log: Log, rate: float) -> Floats:
    """What each stay cost above the usual rate. An unfinished one may end at any time."""
    running = np.maximum((log.stays.cost_rate - rate) * log.duration, 0)
    return np.where(log.finished, log.paid - rate * log.duration, log.stays.cost + running)


def _charged_on_entry(log: Log, region: Bools, amounts: Floats) -> Log:
    """Share the `amounts` of the stays in a region among the stays that entered that part of it."""
    inside = region[log.state]
    if not inside.any():
        return log
    part = csgraph.connected_components(_graph(log, inside & region[log.target]), directed=False)[1]
    entering = ~inside & log.finished & region[log.target]
    owed = np.maximum(sums(part[log.state], amounts * inside, len(part)), 0)
    entries = np.maximum(sums(part[log.target], entering, len(part)), 1)
    end_cost = log.stays.end_cost + entering * (owed / entries)[part[log.target]]
    return replace(log, stays=replace(log.stays, end_cost=end_cost))


def _start(log: Log) -> int:
    """The busiest state from which a choice lies ahead, if there is any."""
    one_of_each_pair = np.unique(log.pairs(), return_index=True)[1]
    has_choice = np.bincount(log.state[one_of_each_pair], minlength=len(log.states)) > 1
    visits = np.bincount(log.state, minlength=len(log.states))
    if has_choice.any():
        visits *= reaching(log, log.finished, has_choice)
    return int(visits.argmax())


def _self_transitions(log: Log) -> Floats:
    return sums(log.state, log.target == log.state, len(log.states))


def _graph(log: Log, among: Bools) -> sparse.csr_array:
    among = among & log.finished
    edges = log.state[among], log.target[among]
    return sparse.csr_array((np.ones(among.sum()), edges), (len(log.states),) * 2)
