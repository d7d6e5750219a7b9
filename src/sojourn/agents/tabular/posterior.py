"""A plan to explore by: the solution of a model drawn from those that the counts leave plausible.

This is posterior sampling (Strens, 2000), which needs no scale for the rewards. In a row of n tries,

    an outcome seen k times   has the weight Gamma(k), and the reward Normal(mean, variance / k)
    an outcome not yet seen   has the weight Gamma(optimism / n), and is worth `hope`

and the chances are the weights over their sum. A row that was never tried is worth `hope` too. With U
what a row would be worth if it could be repeated for ever, which bounds the values,

    hope = max U + (max U - mean U)

The view ahead grows as the root of the steps taken, so that hope draws the agent ever farther.
"""

import math
from typing import NamedTuple

import numpy as np

from sojourn.agents.tabular.counted_model import CountedModel, Equation
from sojourn.core.arrays import Floats

_SHORTEST_VIEW = 100
_VIEW_PER_ROOT_STEP = 3


class Plan(NamedTuple):
    q: Floats
    """For each row that has been tried."""
    deviation: Floats
    """Likewise, the standard deviation of one try's r + φ V(next state)."""
    hope: float
    fading: float
    """The further discount rate β."""


def draw_plan(
    model: CountedModel, optimism: float, guess: Floats, rng: np.random.Generator
) -> Plan:
    """`guess` is the last Q, by the world's rows."""
    view = max(_SHORTEST_VIEW, _VIEW_PER_ROOT_STEP * math.sqrt(model.tries.sum()))
    fading, hope = model.fading(view), _hope(model, view)
    equation = _draw_equation(model, fading, optimism, hope, rng)
    usable = model.allowed & model.fully_tried()[model.row_state]
    values, _ = model.solve(equation, model.target, usable, hope, guess)
    ahead = values[model.target]
    q = equation.reward + model.by_row(equation.weight * ahead)
    return Plan(q, _deviation(model, ahead, fading), hope, fading)


def _draw_equation(
    model: CountedModel, fading: float, optimism: float, hope: float, rng: np.random.Generator
) -> Equation:
    each = model.outcomes
    weight = rng.standard_gamma(each.seen)
    total = model.by_row(weight)
    rewards = rng.normal(each.reward, np.sqrt(each.reward_variance / each.seen))
    seen = model.equation(weight / total[model.outcome_row], rewards, fading)

    unseen = rng.standard_gamma(optimism / model.tries)
    luck = unseen / (unseen + total)
    return Equation(
        (1 - luck) * seen.reward + luck * hope,
        (1 - luck) * seen.leak + luck,
        (1 - luck[model.outcome_row]) * seen.weight,
    )


def _hope(model: CountedModel, view: float) -> float:
    mean = model.equation(model.chance, model.outcomes.reward, model.fading(view))
    usual_leak = max(model.criterion.rate * model.mean_time, 1 / view)
    for_ever = mean.reward / np.maximum(mean.leak, usual_leak)
    best = for_ever.max()
    margin = best - for_ever.mean()
    if margin <= 1e-6 * abs(best):  # all rows look alike, as before the first reward
        margin = abs(best) or 1.0
    return float(best + margin)


def _deviation(model: CountedModel, ahead: Floats, fading: float) -> Floats:
    each = model.outcomes
    worth = (each.reward + each.discount * ahead * ~each.ended) / (1 + fading * each.time)
    error = worth - model.by_row(model.chance * worth)[model.outcome_row]
    return np.sqrt(model.by_row(model.chance * (error**2 + each.reward_variance)))
