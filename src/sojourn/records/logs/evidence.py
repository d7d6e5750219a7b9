"""What stands behind the advice in each state."""

import numpy as np
import pandas as pd

from sojourn.core.arrays import Bools, Floats
from sojourn.exact.solution import Solution
from sojourn.records.logs.action_values import action_values_under
from sojourn.records.logs.estimate import Estimate
from sojourn.records.logs.log import FEWEST_STAYS, sums
from sojourn.records.logs.recommend import Advice

_CLEAR = 0.95
"""The share of bootstrap replicates that must choose the same action."""


def evidence_for(estimate: Estimate, advice: Advice, solution: Solution) -> pd.DataFrame:
    """A row for each state. Its saving is for one advised action in place of the usual, then the advice."""
    policy, count = advice.policy, estimate.count
    advised, usual = estimate.best_rows(policy), estimate.best_rows(count + policy / 2)
    states, values = estimate.row_state[advised], action_values_under(estimate, solution)
    with np.errstate(invalid="ignore"):  # both values may be infinite
        saving = np.nan_to_num(
            values.mean[usual] - values.mean[advised], posinf=np.inf, neginf=-np.inf
        )
    error = np.hypot(values.error[usual], values.error[advised]) * (usual != advised)

    def by_state(by_row: Floats | Bools) -> Floats:
        return sums(estimate.row_state, by_row)[states]

    thin = estimate.pool_count < FEWEST_STAYS
    agreement = np.mean(advice.replicate_policies or [0 * policy], axis=0)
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
