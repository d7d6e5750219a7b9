"""The one routine that draws an outcome, for compiled loops and for Python."""

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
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
def draw_branches(weights: Floats, chances: Floats) -> Ints:
    """For each column, a row in proportion to its weight, or -1 if they are all 0."""
    drawn = np.empty(len(chances), np.int64)
    for k, chance in enumerate(chances):
        own, last = weights[:, k], len(weights) - 1
        while last >= 0 and not own[last]:
            last -= 1
        drawn[k] = draw_outcome_inline(own, 0, last, chance * own.sum()) if last >= 0 else -1
    return drawn


@kernel
def draw_outcomes(probability: Floats, first: Ints, rows: Ints, chances: Floats) -> Ints:
    """One outcome of each of these rows, given a uniform random number for each."""
    outcomes = np.empty(len(rows), np.int64)
    for k, row in enumerate(rows):
        outcomes[k] = draw_outcome_inline(probability, first[row], first[row + 1] - 1, chances[k])
    return outcomes


@kernel
def draw_options(logits: Floats, masks: Bools, first: Ints, even: float, chances: Floats) -> Ints:
    """For each state and choice, an allowed option by its softmax, or with the chance `even` evenly."""
    drawn, weights = np.empty(chances.shape, np.int64), np.empty(first[-1])
    for state in range(len(chances)):
        for choice in range(len(first) - 1):
            low, last, top, count = first[choice], first[choice], -np.inf, 0
            for option in range(low, first[choice + 1]):
                if masks[state, option]:
                    last, top, count = option, max(top, logits[state, option]), count + 1
            total = 0.0
            for option in range(low, last + 1):
                weights[option] = np.exp(logits[state, option] - top) if masks[state, option] else 0
                total += weights[option]
            for option in range(low, last + 1):
                weights[option] *= (1 - even) / total
                weights[option] += masks[state, option] * even / count
            drawn[state, choice] = (
                draw_outcome_inline(weights, low, last, chances[state, choice]) - low
            )
    return drawn
