"""What a policy comes to besides its cost: each measure, and the cost of each action."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.core.criterion import Criterion
from sojourn.core.errors import InputError
from sojourn.exact.decisions import Decisions, EndlessGain
from sojourn.exact.optimise import optimise
from sojourn.exact.soundness import well_posed
from sojourn.model.smdp import SMDP

_TOLERANCE = 1e-9


def measured(chain: SMDP, criterion: Criterion, name: str) -> float:
    """A measure from the start states, where each state has one action. NaN if it has no total."""
    if name not in chain.measures:  # no outcome of these actions names it
        return 0.0
    model = replace(chain, rows=chain.rows.counting(name))
    try:
        with np.errstate(all="ignore"):
            d, infinite = Decisions.of_model(model, criterion), np.zeros(len(model.states), bool)
            if d.total:
                d, infinite = well_posed(model, d, may_be_infinite=True)
            answer = optimise(d, _TOLERANCE).iterate.answer(d)
    except (InputError, EndlessGain):
        return np.nan
    mean = np.where(infinite, np.inf, answer)[list(model.start)].mean()
    # Rounding can put an answer of nearly 0 below it.
    return float(max(mean, 0) if d.cost.min() >= 0 else mean) + 0.0


def costs_by_action(chain: SMDP, criterion: Criterion, visits: Floats) -> dict[Hashable, float]:
    """`visits` has the decisions in each state: per unit time, discounted, or in all."""
    draws = chain.draws
    if draws is None:
        actions, codes, rows, taken = (
            chain.actions,
            chain.row_action,
            chain.rows,
            visits[chain.row_state],
        )
    else:
        actions, codes, rows = draws.actions, draws.codes, draws.rows
        taken = visits[draws.states] * draws.shares
    costs = np.bincount(codes, taken * rows.embedded(criterion.rate).cost, len(actions))
    used = np.flatnonzero(np.bincount(codes, taken, len(actions)))
    split: dict[Hashable, float] = defaultdict(float)
    for code in used.tolist():  # a continuous action is listed once for each state
        split[actions[code]] += chain.sign * float(costs[code])
    return dict(split)
