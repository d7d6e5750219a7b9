"""The value of taking each action once and then following a given policy, with its standard error.

A stay's value is its TD target: its cost, less the gain over its time, plus the value of where it led.
With probabilities p, a pool's mean target has the standard error √Σ p² (target - mean)², and more if a
shorter or longer tail would be worse. R is the largest residual anywhere in the log, so R / (n + 1) is how
far one more stay as bad as that would move the mean: an action seen a few times may not have shown its worst.
"""

from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.exact.solution import Solution
from sojourn.records.logs.estimate import Estimate
from sojourn.records.logs.log import FEWEST_STAYS, sums
from sojourn.records.logs.outcomes import Scenarios
from sojourn.records.logs.tails import RANKS

_ONE_DEVIATION = round(0.16 * RANKS), round(0.84 * RANKS)


class ActionValues(NamedTuple):
    """Each array has an entry for each row, as a cost."""

    mean: Floats
    """Infinite for an action that can lead to states with a worse long-run gain."""
    error: Floats
    unseen: Floats
    """R / (n + 1), the allowance for a bad outcome that the log has not shown yet."""


def action_values_under(estimate: Estimate, solution: Solution) -> ActionValues:
    outcomes, scenarios, sign = estimate.outcomes, estimate.scenarios, solution.model.sign
    values = sign * solution.values.to_numpy()
    gains = 0 * values if solution.gains is None else sign * solution.gains.to_numpy()

    def targets(scenarios: Scenarios) -> Floats:
        later = (1 - outcomes.rate * scenarios.time) * values[outcomes.target]
        return scenarios.cost - gains[outcomes.state] * scenarios.time + later

    def by_pool(amounts: Floats) -> Floats:
        return sums(outcomes.pool, amounts)

    mean = by_pool(scenarios.chance * targets(scenarios))
    residual = targets(scenarios) - mean[outcomes.pool]
    count = np.bincount(estimate.log.pool)
    variance = by_pool((scenarios.chance * residual) ** 2) * count / np.maximum(count - 1, 1)
    other_tails = (
        estimate.scenarios_under(np.ones(len(estimate.log)), rank) for rank in _ONE_DEVIATION
    )
    worse = np.max([by_pool(each.chance * targets(each)) for each in other_tails], axis=0) - mean
    # With very few stays every residual may be small, so R is at least the mean cost.
    worst = np.maximum(
        np.abs(residual[: len(outcomes.seen)]).max(initial=0),
        (count < FEWEST_STAYS) * np.abs(by_pool(scenarios.chance * scenarios.cost)),
    )
    rise = by_pool(scenarios.chance * (gains[outcomes.target] - gains[outcomes.state]))
    mean[rise > 1e-9 * np.abs(gains).max()] = np.inf
    pool = estimate.row_pool
    return ActionValues(mean[pool], np.sqrt(variance + worse**2)[pool], (worst / (count + 1))[pool])
