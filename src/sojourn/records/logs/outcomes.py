"""Where each pool's stays lead, how long they last and what they cost.

An outcome's discount is the mean of exp(-αT) over its stays, not that of their mean time, and it is
held as the fixed time with the same discount. Costs and times are means, so a gain is a ratio of sums.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sojourn.core.arrays import Floats, Ints, offsets
from sojourn.model.durations import Durations
from sojourn.model.rows import Rows, Stays
from sojourn.records.logs.accrual import Accrual
from sojourn.records.logs.log import Log, sums
from sojourn.records.logs.survival import Survival
from sojourn.records.logs.tails import RANKS


class Scenarios(NamedTuple):
    """The ways that a stay can go: each finished stay, and then the stand-ins for the tails."""

    chance: Floats
    time: Floats
    """The discounted duration."""
    cost: Floats


class Outcomes:
    def __init__(self, survival: Survival, rate: float) -> None:
        log, self.survival, self.rate = survival.log, survival, rate
        self.seen = np.flatnonzero(log.finished & survival.whole & ~survival.in_tail)
        self._seen_time = log.stays.durations[self.seen].discount(rate)[1]
        self._seen_cost = log.stays[self.seen].amount(1 - rate * self._seen_time, self._seen_time)
        tails = survival.tails.items()
        causes = [survival.first[pool] + cause for pool, tail in tails for cause in tail.causes]
        self._stand_ins = np.concatenate([self.seen[:0], *causes])
        self._cause = np.repeat(np.arange(len(causes)), np.array(list(map(len, causes)), int))
        self._cause_pool = log.pool[[cause[0] for cause in causes]]
        by_tail = [tail.ranked for tail in survival.tails.values()]
        self._ranked = np.concatenate([np.zeros((RANKS + 1, 2, 0)), *by_tail], axis=2)
        self._tail_stays = np.flatnonzero(survival.in_tail)

        stay = np.r_[self.seen, self._stand_ins]
        self.pool, self.state = log.pool[stay], log.state[stay]
        self._accrual = Accrual(log, self._stand_ins, self._cause)
        self.target = np.where(log.finished[stay], log.target[stay], _likely_targets(log)[stay])
        keys = self.pool.astype(np.int64) * len(log.states) + self.target
        cells, self._cell = np.unique(keys, return_inverse=True)
        self._cell_pool, self._cell_target = np.divmod(cells, len(log.states))

    @property
    def pools(self) -> int:
        return len(self.survival.first) - 1

    def scenarios(self, weight: Floats, ranks: Ints | int = RANKS) -> Scenarios:
        """The scenarios, given a weight for each stay and, for each pool, the rank of its tail's draw."""
        log = self.survival.log
        chance = self.survival.chances(weight)
        in_tail = sums(log.pool[self._tail_stays], chance[self._tail_stays], self.pools)
        rank = np.broadcast_to(ranks, self.pools)[self._cause_pool]
        cause_chance, cause_time = self._ranked[rank, :, np.arange(len(rank))].T
        share = weight[self._stand_ins] / sums(self._cause, weight[self._stand_ins])[self._cause]
        beyond = share * (in_tail[self._cause_pool] * cause_chance)[self._cause]
        time = cause_time[self._cause]
        cost = self._accrual.cost(time, weight, self.rate)
        return Scenarios(
            np.r_[chance[self.seen], beyond],
            np.r_[self._seen_time, time],
            np.r_[self._seen_cost, cost],
        )

    def rows(self, scenarios: Scenarios) -> Rows:
        """A row for each pool."""
        chance = sums(self._cell, scenarios.chance)
        cost = sums(self._cell, scenarios.chance * scenarios.cost) / chance
        time = sums(self._cell, scenarios.chance * scenarios.time) / chance
        if self.rate:
            time = -np.log1p(-np.minimum(self.rate * time, 1 - 1e-16)) / self.rate
        chance /= sums(self._cell_pool, chance)[self._cell_pool]
        stays = Stays(Durations.fixed(time), cost, 0 * cost, 0 * cost)
        first = offsets(np.bincount(self._cell_pool))
        return Rows(first, self._cell_target.astype(np.int32), chance, stays)

    def table(self, chance: Floats) -> pd.DataFrame:
        """A row for each pool, target and distinct duration. A tail has one duration for each step."""
        seen, own, lent = len(self.seen), self.survival.log.stays[self.seen], self._accrual.stays
        frame = pd.DataFrame(
            {
                "pool": self.pool,
                "target": self.target,
                "probability": chance,
                "cost": chance * np.r_[own.cost, lent.cost],
                "cost_rate": chance * np.r_[own.cost_rate, lent.cost_rate],
                "end_cost": chance * np.r_[own.end_cost, lent.end_cost],
            }
        )
        parts = [frame[:seen].assign(duration=own.durations.a, stays=1)]
        weighted = ["probability", "cost", "cost_rate", "end_cost"]
        if tails := self.survival.tails.values():
            steps = pd.concat(
                pd.DataFrame({"cause": cause, "duration": times, "share": chances / chances.sum()})
                for cause, (times, chances) in enumerate(
                    (tail.times, chances) for tail in tails for chances in tail.chances
                )
            )
            ends = frame[seen:].assign(cause=self._cause).groupby(["cause", "pool", "target"]).sum()
            ends = ends.reset_index().merge(steps[steps["share"] > 1e-12])
            ends[weighted] = ends[weighted].mul(ends["share"], axis=0)
            parts.append(ends.drop(columns=["cause", "share"]).assign(stays=0))
        table = pd.concat(parts).groupby(["pool", "target", "duration"]).sum().reset_index()
        table[weighted[1:]] = table[weighted[1:]].div(table["probability"], axis=0)
        return table


def _likely_targets(log: Log) -> Ints:
    """A target for stays whose pool has none finished: the commonest after that action, or else state."""
    if log.finished.all():
        return log.target
    likely = np.zeros(len(log), int)
    for key in (log.state, log.action):
        ends = pd.DataFrame({"key": key[log.finished], "target": log.target[log.finished]})
        commonest = ends.value_counts().reset_index().drop_duplicates("key").set_index("key")
        own = commonest["target"].reindex(key, fill_value=-1).to_numpy()
        likely = np.where(own >= 0, own, likely)
    return likely
