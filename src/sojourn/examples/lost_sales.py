"""How much to order when orders take time and unmet demand is lost (Zipkin, 2008): `Outcome`s on arrays.

A state is the stock in hand and then the orders on their way, the next to arrive first. In each period
an order is placed, and a Poisson demand is met from stock. Each unit left over costs 1, and each one lost
costs the penalty. The measure `lost` counts those.
"""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from sojourn.core.arrays import Bools, Ints
from sojourn.core.errors import InputError
from sojourn.model.choices import Choices
from sojourn.model.dynamics import Dynamics
from sojourn.model.outcome import Outcome

_NEGLIGIBLE = 1e-9


def lost_sales(lead_time: int = 4, penalty: float = 4.0, mean_demand: float = 5.0) -> Dynamics:
    if not (lead_time in range(1, 1001) and penalty > 0 and 0 < mean_demand <= 1000):
        raise InputError("lost-sales needs a whole lead_time of 1 or more, and amounts above 0.")
    demands = np.arange(int(stats.poisson.isf(_NEGLIGIBLE, mean_demand)) + 1)
    chances = stats.poisson.pmf(demands, mean_demand)
    # The best policy never holds and awaits more than this (Morton, 1969).
    most = int(stats.poisson.ppf(penalty / (penalty + 1), (lead_time + 1) * mean_demand))

    def allowed(states: Ints) -> list[Bools]:
        return [np.arange(most + 1) <= most - states.sum(axis=1, keepdims=True)]

    def outcomes(states: Ints, orders: Ints) -> Iterator[Outcome]:
        stock, later = states[:, 0], np.hstack([states[:, 1:], orders])
        for demand, chance in zip(demands, chances / chances.sum(), strict=True):
            left, lost = np.maximum(stock - demand, 0), np.maximum(demand - stock, 0)
            after = later.copy()
            after[:, 0] += left
            yield Outcome(after, chance, cost=left + penalty * lost, measures={"lost": lost})

    choices = Choices([most + 1], allowed=allowed)
    return Dynamics(outcomes, actions=choices, start=[(0,) * lead_time], vectorized=True)
