"""The one routine that draws an outcome, for compiled loops and for Python."""

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.jit import inline, kernel


def draw_outcome(weights: Floats | list[float], first: int, last: int, chance: float) -> int:
    """The index from `first` to `last` on whose weight `chance` falls. `last` takes what is left over."""
    outcome = first
    while outcome < last and chance >= weights[outcome]:
        chance -= weights[outcome]
        outcome += 1
    return outcome


draw_outcome_inline = inline(draw_outcome)


@kernel
def draw_outcomes(probability: Floats, first: Ints, rows: Ints, chances: Floats) -> Ints:
    """One outcome of each of these rows, given a uniform random number for each."""
    outcomes = np.empty(len(rows), np.int64)
    for k, row in enumerate(rows):
        outcomes[k] = draw_outcome_inline(probability, first[row], first[row + 1] - 1, chances[k])
    return outcomes
