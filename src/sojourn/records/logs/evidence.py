"""What stands behind the advice in each state."""

import numpy as np
import pandas as pd

from sojourn.core.arrays import Bools, Floats
from sojourn.exact.solution import Solution
from sojourn.records.logs.doubt import doubt_under
from sojourn.records.logs.estimate import Estimate
from sojourn.records.logs.log import FEWEST_STAYS, sums
from sojourn.records.logs.recommend import Advice

_CLEAR = 0.95
"""The share of the log's copies that must choose the same action."""


def evidence_for(estimate: Estimate, advice: Advice, solution: Solution) -> pd.DataFrame:
    """The saving is that of one decision, against the usual action, with the advice after it."""
    policy, count = advice.policy, estimate.count
    advised, usual = estimate.best_rows(policy), estimate.best_rows(count + policy / 2)
    states, doubt = estimate.row_state[advised], doubt_under(estimate, solution)
    with np.errstate(invalid="ignore"):  # both may risk the same ruin
        saving = np.nan_to_num(
            doubt.mean[usual] - doubt.mean[advised], posinf=np.inf, neginf=-np.inf
        )
    error = np.hypot(doubt.error[usual], doubt.error[advised]) * (usual != advised)

    def by_state(by_row: Floats | Bools) -> Floats:
        return sums(estimate.row_state, by_row)[states]

    thin = estimate.pool_count < FEWEST_STAYS
    agreement = np.mean(advice.other_choices or [0 * policy], axis=0)
    evidence = np.select(
        [
            (count[advised] == 0) | thin[advised],
            by_state(np.ones(len(count))) == 1,
            (agreement[advised] >= _CLEAR) & (policy[advised] == 1) & (by_state(~thin) > 1),
        ],
        ["none", "only action tried", "clear"],
        "weak",
    )
    columns = {
        "action": estimate.actions_of(policy),
        "stays": by_state(np.where(policy > 0, count, 0.0)).astype(int),
        "usual": np.array(estimate.log.actions, object)[estimate.row_action[usual]],
        "usual_stays": count[usual],
        "saving": saving,
        "saving_error": np.where(np.isfinite(saving), error, np.nan),
        "evidence": evidence,
    }
    names = [estimate.log.states[i] for i in states]
    return pd.DataFrame(columns, pd.Index(names, name="state"))
