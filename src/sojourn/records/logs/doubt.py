"""What one decision for each action is worth, with a given policy after it, and how sure that is.

The worth of a stay is its TD target: its cost, less the gain over its time, plus the value of where it
led. With chances p, a pool's mean target has the error √Σ p² (target - mean)², and more if a shorter
or longer tail would be worse. R is the largest surprise anywhere in the log, so R / (n + 1) is what one
more stay as bad as that would do: an action seen a few times may not have shown its worst.
"""

from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.exact.solution import Solution
from sojourn.records.logs.estimate import Estimate
from sojourn.records.logs.log import FEWEST_STAYS, sums
from sojourn.records.logs.outcomes import Examples
from sojourn.records.logs.tails import RANKS

_ONE_DEVIATION = round(0.16 * RANKS), round(0.84 * RANKS)


class Doubt(NamedTuple):
    """By row."""

    mean: Floats
    """Infinite for an action that risks a worse gain for good."""
    error: Floats
    unseen: Floats
    """R / (n + 1)."""


def doubt_under(estimate: Estimate, solution: Solution) -> Doubt:
    outcomes, examples, sign = estimate.outcomes, estimate.examples, solution.model.sign
    values = sign * solution.values.to_numpy()
    gains = 0 * values if solution.gains is None else sign * solution.gains.to_numpy()

    def targets(examples: Examples) -> Floats:
        later = (1 - outcomes.rate * examples.time) * values[outcomes.target]
        return examples.cost - gains[outcomes.state] * examples.time + later

    def by_pool(amounts: Floats) -> Floats:
        return sums(outcomes.pool, amounts)

    mean = by_pool(examples.chance * targets(examples))
    surprise = targets(examples) - mean[outcomes.pool]
    count = np.bincount(estimate.log.pool)
    variance = by_pool((examples.chance * surprise) ** 2) * count / np.maximum(count - 1, 1)
    other_tails = (
        estimate.examples_under(np.ones(len(estimate.log)), rank) for rank in _ONE_DEVIATION
    )
    worse = np.max([by_pool(each.chance * targets(each)) for each in other_tails], axis=0) - mean
    # With very few stays there may have been no surprise yet, and then a cost's own size is the guide.
    worst = np.maximum(
        np.abs(surprise[: len(outcomes.seen)]).max(initial=0),
        (count < FEWEST_STAYS) * np.abs(by_pool(examples.chance * examples.cost)),
    )
    rise = by_pool(examples.chance * (gains[outcomes.target] - gains[outcomes.state]))
    mean[rise > 1e-9 * np.abs(gains).max()] = np.inf
    pool = estimate.row_pool
    return Doubt(mean[pool], np.sqrt(variance + worse**2)[pool], (worst / (count + 1))[pool])
