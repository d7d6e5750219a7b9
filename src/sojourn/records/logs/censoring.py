"""Stays that a log shows only in part: those that began before it, and those of units that left early.

A first stay that was already under way is only the rest of a stay, which is shorter where parts wear
out. The log-rank test (Mantel, 1966) tells whether a pool's first stays differ from its later ones.
"""

from dataclasses import replace

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.model.durations import Durations
from sojourn.records.logs.log import Log, groups_of, numbered, sums

_ENOUGH_TO_JUDGE = 10
_SIGNIFICANT, _SIGNIFICANT_IF_UNPAID, _SUGGESTIVE = 3.0, 2.3, 1.0
"""Thresholds for the log-rank statistic, in standard errors."""


def without_departed(log: Log) -> Log:
    """Drop the last row of each unit that has had no record for far longer than any such stay has taken."""
    departed = np.zeros(len(log), bool)
    duration, finished = log.duration, log.finished
    if finished.all() or finished.sum() < _ENOUGH_TO_JUDGE:
        return log
    on_schedule = _is_regular(duration[finished])
    longest_of_all = duration[finished].max()
    ever_ends = sums(log.action, finished)[log.action] > 0
    for stays in _pools_with(log, ~finished):
        ended, going = duration[stays[finished[stays]]], stays[~finished[stays]]
        if len(ended) >= _ENOUGH_TO_JUDGE:
            median, high = np.quantile(ended, [0.5, 0.9])
            overdue = going[duration[going] * median > ended.max() * max(1.5 * median, high)]
            # Many overdue stays beside irregular ones are units that last, not units that left.
            departed[overdue] = _is_regular(ended) or 4 * len(overdue) <= len(ended)
        elif on_schedule:
            departed[going] = ever_ends[going] & (duration[going] > 1.5 * longest_of_all)
    return log.without(
        departed, "the last row of a unit that seems to have left, since its next is long overdue"
    )


def with_due_stays_shortened(log: Log) -> Log:
    """Shorten by a hair each stay that is censored just as its next scheduled record is due.

    Kaplan-Meier would otherwise count it as having outlasted the schedule.
    """
    duration, finished = log.duration.copy(), log.finished
    for stays in _pools_with(log, ~finished):
        ended, going = duration[stays[finished[stays]]], stays[~finished[stays]]
        if len(ended) and _is_regular(ended):
            duration[going[duration[going] == ended.max()]] *= 1 - 1e-12
    return replace(log, stays=replace(log.stays, durations=Durations.fixed(duration)))


def _is_regular(durations: Floats) -> bool:
    low, high = np.quantile(durations, [0.1, 0.9])
    return bool(0 < high <= 1.15 * low)


def with_first_jobs_priced(log: Log) -> Log:
    """Give first stays the mean cost, where every later stay began with a cost and no first one did.

    The job that began them predates the records.
    """
    pool, cost = numbered(log.pool), log.stays.cost
    later = sums(pool, ~log.first)
    unpriced = (later > 0) & (sums(pool, log.first == (cost != 0)) == 0)
    usual = sums(pool, cost) / np.maximum(later, 1)
    cost = np.where(log.first & unpriced[pool], usual[pool], cost)
    return replace(log, stays=replace(log.stays, cost=cost))


def late_starts(log: Log) -> Bools:
    """The first stays that seem to have begun before the records did.

    Weak evidence is enough where the later stays can do without them, or once the fleet is shown to have
    been running already. Elsewhere a false alarm would do more harm than a small difference.
    """
    late, suggestive, running_already = np.zeros(len(log), bool), np.zeros(len(log), bool), False
    duration, finished = log.duration, log.finished
    for stays in _pools_with(log, log.first):
        first, ended = log.first[stays], finished[stays]
        if first.all() or not ended.any():
            continue
        difference = abs(_log_rank(duration[stays], ended, first))
        unpaid = ((log.stays.cost[stays] == 0) == first).all()
        shown = difference > (_SIGNIFICANT_IF_UNPAID if unpaid else _SIGNIFICANT)
        if _is_regular(duration[stays[ended]]):  # then it is no sign of the fleet's age
            late[stays[first]] = suggestive[stays[first]] = shown
            continue
        dispensable = (ended & ~first).sum() >= max((ended & first).sum(), _ENOUGH_TO_JUDGE)
        suggestive[stays[first]] = difference > _SUGGESTIVE
        late[stays[first]] = shown or (dispensable and difference > _SUGGESTIVE)
        running_already |= shown
    return suggestive if running_already else late


def _pools_with(log: Log, marked: Bools) -> list[Ints]:
    """The stays of each pool that has a marked one."""
    stays = np.flatnonzero(np.isin(log.pool, log.pool[marked]))
    return [stays[group] for group in groups_of(log.pool[stays])]


def _log_rank(duration: Floats, finished: Bools, first: Bools) -> float:
    """The log-rank statistic: in standard errors, how many more of the first stays ended than expected."""
    _, moment = np.unique(duration, return_inverse=True)
    at_risk = np.bincount(moment)[::-1].cumsum()[::-1]
    share = sums(moment, first)[::-1].cumsum()[::-1] / at_risk
    ends = sums(moment, finished)
    variance = (ends * share * (1 - share) * (at_risk - ends) / np.maximum(at_risk - 1, 1)).sum()
    excess = (finished & first).sum() - (ends * share).sum()
    return float(excess / np.sqrt(variance)) if variance else 0.0
