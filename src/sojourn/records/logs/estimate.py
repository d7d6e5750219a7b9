"""The SMDP estimated from a log, and the cost of any policy in it."""

from dataclasses import replace

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints, offsets
from sojourn.core.criterion import Criterion
from sojourn.exact.solution import Solution
from sojourn.exact.solver import TOLERANCE, solve_posed
from sojourn.model.actions import Mixture
from sojourn.model.rows import Rows
from sojourn.model.smdp import SMDP
from sojourn.records.logs.bands import Bands
from sojourn.records.logs.censoring import late_starts, with_first_jobs_priced
from sojourn.records.logs.log import Log, numbered, sums
from sojourn.records.logs.outcomes import Outcomes, Scenarios
from sojourn.records.logs.reachability import PrunedLog
from sojourn.records.logs.survival import Survival
from sojourn.records.logs.tails import RANKS
from sojourn.records.logs.wear import WornEnd

LOOSE = 1e-6
"""The solver's tolerance for all but the final answer."""


def surcharged(rows: Rows, surcharge: Floats) -> Rows:
    """The rows, each with its `surcharge` added to its cost."""
    cost = rows.stays.cost + np.repeat(surcharge, np.diff(rows.first))
    return replace(rows, stays=replace(rows.stays, cost=cost))


class Estimate:
    """A row for each state and action that was seen, and for each that a band borrows.

    A policy is an array with the share of its state's decisions that each row takes.
    """

    def __init__(
        self, pruned: PrunedLog, terminal: Bools, criterion: Criterion, bands: Bands | None
    ) -> None:
        log, borrowed = pruned.log, bands.borrowed if bands else np.zeros((3, 0), int)
        self.bands = bands
        self.terminal, self.start, self.criterion = terminal, pruned.start, criterion
        pools = np.unique(log.pool)
        log = replace(log, pool=numbered(log.pool))
        log = log.taking(np.lexsort((~log.finished, log.duration, log.pool)))
        self.log = with_first_jobs_priced(log)
        self.survival = Survival(self.log, ~late_starts(log), criterion.rate)
        self.outcomes = Outcomes(self.survival, criterion.rate)

        state, action, pool = borrowed[:, np.isin(borrowed[2], pools)]
        keys = (
            np.r_[log.state, state].astype(np.int64) * len(log.actions) + np.r_[log.action, action]
        )
        pairs, first, row = np.unique(keys, return_index=True, return_inverse=True)
        self.row_state, self.row_action = np.divmod(pairs, len(log.actions))
        self.row_pool = np.r_[log.pool, pools.searchsorted(pool)][first]
        self.stay_row = row[: len(log)]
        self.count = np.bincount(self.stay_row, minlength=len(pairs))
        self.pool_count = np.bincount(log.pool)[self.row_pool]

        self.unobserved_share = self._unobserved_share()
        self.worn_end = WornEnd.of(self.log, bands, self.unobserved_share) if bands else None
        self.scenarios = self.scenarios_under(np.ones(len(log)))
        self.pool_rows = self.outcomes.rows(self.scenarios)

    def scenarios_under(self, weight: Floats, ranks: Ints | int = RANKS) -> Scenarios:
        """The scenarios, given a weight for each stay and, for each pool, the rank of its tail's draw."""
        if end := self.worn_end:
            rank = np.broadcast_to(ranks, self.outcomes.pools)[self.log.pool[end.failing[0]]]
            weight = end.reweighted(weight, self.log.duration, int(rank))
        return self.outcomes.scenarios(weight, ranks)

    def rows_of(self, log: Log, stays: Bools) -> Bools:
        """Marks the rows that have the state and action of any of these stays."""
        actions = len(log.actions)
        pairs = log.state[stays].astype(np.int64) * actions + log.action[stays]
        return np.isin(self.row_state * actions + self.row_action, pairs)

    def _unobserved_share(self) -> float:
        """The share of the logged practice's long-run time in the most worn band that the log lacks.

        It is near 1 in a young fleet, whose log does not show what becomes of worn units.
        """
        if not self.bands or self.criterion.name == "total":
            return 0.0
        log, last = self.log, self.bands.most_worn
        as_seen = self.outcomes.rows(self.outcomes.scenarios(np.ones(len(log))))
        model = self.following(as_seen, self.logged_mix(self.count > 0))
        logged = solve_posed(model, self.criterion, LOOSE)
        so_far = log.duration[log.state == last].sum() / log.duration.sum()
        return 1 - so_far / max(logged.time_shares.iloc[last], so_far) if so_far else 0.0

    def logged_mix(self, among: Bools, weight: Floats | None = None) -> Floats:
        """The policy that takes these rows as often as the log does."""
        taken = np.bincount(self.stay_row, weight, len(among)) * among
        return taken / sums(self.row_state, taken)[self.row_state]

    def best_rows(self, merit: Floats) -> Ints:
        """The row of most merit, for each state that has rows."""
        order = np.lexsort((-merit, self.row_state))
        return order[np.diff(self.row_state[order], prepend=-1) > 0]

    def always(self, rows: Ints) -> Floats:
        """The policy that takes these rows."""
        return np.bincount(rows, minlength=len(self.count)).astype(float)

    def choosing(self, pool_rows: Rows, among: Ints, surcharge: Floats) -> SMDP:
        """The model with a choice among these rows, and a further cost for each."""
        rows = surcharged(pool_rows.take(self.row_pool[among]), surcharge[among])
        return self._model(rows, self.row_state[among], self.row_action[among])

    def following(self, pool_rows: Rows, policy: Floats) -> SMDP:
        """The model with one action in each state: the policy's mix of actions there."""
        taken = np.flatnonzero(policy)
        rows = pool_rows.take(self.row_pool[taken])
        states, first = np.unique(self.row_state[taken], return_index=True)
        chance = rows.probability * np.repeat(policy[taken], np.diff(rows.first))
        mixed = Rows(rows.first[np.append(first, len(taken))], rows.target, chance, rows.stays)
        return self._model(mixed, states, self.row_action[taken[first]])

    def cost_of(self, policy: Floats, pool_rows: Rows | None = None) -> float:
        """The policy's score, as a cost."""
        model = self.following(pool_rows or self.pool_rows, policy)
        return model.sign * solve_posed(model, self.criterion, LOOSE).score

    def solution(self, policy: Floats, notes: tuple[str, ...] = ()) -> Solution:
        model = self.following(self.pool_rows, policy)
        actions = self.actions_of(policy)
        model = replace(model, actions=actions, row_action=np.arange(len(actions)), notes=notes)
        return solve_posed(model, self.criterion, TOLERANCE)

    def actions_of(self, policy: Floats) -> list[str | Mixture]:
        """The policy's action or mix of actions, for each state that has rows."""
        draws: dict[int, Mixture] = {}
        for row in np.flatnonzero(policy).tolist():
            action = self.log.actions[self.row_action[row]]
            draws.setdefault(self.row_state[row], Mixture())[action] = float(policy[row])
        return [draw if len(draw) > 1 else str(*draw) for draw in draws.values()]

    def _model(self, rows: Rows, row_state: Ints, row_action: Ints) -> SMDP:
        log = self.log
        return SMDP(
            log.states,
            offsets(np.bincount(row_state, minlength=len(log.states))),
            log.actions,
            row_action,
            rows,
            log.objective,
            self.terminal,
            (self.start,),
            log.source,
            time_unit=log.time_unit,
        )
