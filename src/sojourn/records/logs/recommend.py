"""The least cautious policy that the log shows to be as good as its own practice.

These are tried in order:

1. The best policy once each action pays s / 2 + R / (5 (n + 1)), where s is the standard error of its
   value, and R and n are as in `action_values`. Heavier surcharges would keep a usual action even where
   the logged mix, with its other actions, does better.
2. The usual actions, except for changes that each lead by two standard errors.
3. The logged mix itself.

A policy must lead the logged practice throughout its 95% interval. A practice that seldom departs from
the usual actions can hardly be told from them, so there it is enough that they lead in the fitted model.
"""

from typing import Literal, NamedTuple

import numpy as np

from sojourn.core.arrays import Bools, Floats
from sojourn.records.logs.action_values import action_values_under
from sojourn.records.logs.choice import Chooser
from sojourn.records.logs.estimate import Estimate
from sojourn.records.logs.intervals import Intervals, intervals
from sojourn.records.logs.log import sums
from sojourn.records.logs.support import without_unobserved_wear

Verdict = Literal["change", "usual", "keep"]
_SELDOM = 0.1


class Advice(NamedTuple):
    verdict: Verdict
    policy: Floats
    intervals: Intervals
    promising: tuple[Floats, Intervals] | None = None
    """The least cautious policy and its intervals, if it was not shown to be as good as the practice."""

    @property
    def replicate_policies(self) -> list[Floats]:
        """The least cautious policy in each of some bootstrap replicates."""
        return (self.promising[1] if self.promising else self.intervals).replicate_policies


def recommend(estimate: Estimate, allowed: Bools, practice: Bools, seed: int) -> Advice:
    """`allowed` marks the rows that may be recommended, and `practice` those of the logged mix."""
    logged = estimate.solution(estimate.logged_mix(practice))
    values = action_values_under(estimate, logged)
    usual_rows = estimate.best_rows(np.where(allowed, estimate.count, -1))
    usual = estimate.always(usual_rows)
    usual_error = sums(estimate.row_state, usual * values.error)[estimate.row_state]
    with_a_choice = np.bincount(estimate.row_state)[estimate.row_state] > 1
    unusual_share = estimate.count @ (1 - usual) / max(int(estimate.count @ with_a_choice), 1)
    surcharges = (
        values.error / 2 + values.unseen / 5,
        (1 - usual) * (2 * np.hypot(values.error, usual_error) + values.unseen),
    )
    choosable = without_unobserved_wear(estimate, allowed)
    tried: list[tuple[Floats, Intervals]] = []
    for surcharge in surcharges:
        chooser = Chooser(estimate, choosable, surcharge, values.error)
        policy = chooser.policy(estimate.pool_rows)
        if tried and (policy == tried[0][0]).all():
            break
        found = intervals(estimate, policy, practice, chooser, seed)
        is_usual, lead = (policy == usual).all(), found.saving[0]
        if is_usual and unusual_share <= _SELDOM:
            lead = logged.model.sign * logged.score - estimate.cost_of(policy)
        if lead >= -1e-9 * abs(logged.score):
            return Advice("usual" if is_usual else "change", policy, found, *tried[:1])
        tried.append((policy, found))
    policy = estimate.logged_mix(allowed)
    verdict: Verdict = "usual" if (policy == usual).all() else "keep"
    return Advice(verdict, policy, intervals(estimate, policy, practice, None, seed), tried[0])
