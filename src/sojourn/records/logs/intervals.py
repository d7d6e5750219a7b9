"""How sure a policy's worth is, and its lead over the logged practice.

Both are valued in Bayesian bootstrap copies of the log (Rubin, 1981), each with its own draw of the
tails. Each action is also shifted at random by about half of R / (n + 1), for the outcomes that the
log lacks. The intervals are quantiles over the copies.

A policy that was chosen on the log looks better there than it is. So the choice is repeated in some of
the copies, and the optimism is by how much more a copy flatters its own choice than the advice. Where
actions are in truth equal, that finds little more than half of it, which matters once it outgrows the
noise. The worse end therefore moves by twice the optimism, less half a standard deviation.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.errors import SojournError
from sojourn.model.rows import Rows
from sojourn.records.logs.choice import Chooser
from sojourn.records.logs.doubt import doubt_under
from sojourn.records.logs.estimate import Estimate, surcharged
from sojourn.records.logs.log import numbered
from sojourn.records.logs.tails import RANKS

_CHOICES = 50
_SHARED = 0.6
"""The correlation between the tails of one state's actions, whose laws tend to bend alike."""
_ENDS = 0.02, 0.98
"""A little wider than 95%, since few copies and the bootstrap itself both understate the ends."""


class Intervals(NamedTuple):
    cost: Floats
    saving: Floats
    """Against the logged practice."""
    likely_saving: float
    """The one in the fitted model, less its optimism."""
    other_choices: list[Floats]
    """The policies that copies of the log chose."""


def intervals(
    estimate: Estimate, policy: Floats, practice: Bools, chooser: Chooser | None, seed: int
) -> Intervals:
    """`practice` marks the rows of the logged mix. Without a `chooser`, the policy is such a mix too."""
    rng, outcomes = np.random.default_rng(seed), estimate.outcomes
    unseen = np.zeros(outcomes.pools)
    unseen[estimate.row_pool] = doubt_under(estimate, estimate.solution(policy)).unseen
    cost, logged = estimate.cost_of(policy), estimate.cost_of(estimate.logged_mix(practice))
    costs, savings, flattery, choices = [], [], [], []
    for copy, ranks in enumerate(_ranks(estimate, rng)):
        weight = rng.standard_exponential(len(estimate.log))
        rows = outcomes.rows(estimate.examples_under(weight, ranks))
        shocked = surcharged(rows, unseen / 2 * rng.standard_normal(outcomes.pools))
        advice = policy if chooser else estimate.logged_mix(policy > 0, weight)
        mix = estimate.logged_mix(practice, weight)
        with suppress(SojournError):  # new weights can give a loop an endless total
            own = estimate.cost_of(advice, shocked)
            savings.append(0 if (advice == mix).all() else estimate.cost_of(mix, shocked) - own)
            costs.append(own)
            if chooser and copy < _CHOICES:
                choices.append(chooser.policy(rows))
                flattery.append(_flattery(estimate, choices[-1], policy, cost, rows))
    optimism = max(float(np.mean(flattery or [0])), 0)
    rounding = 1e-9 * abs(cost)
    return Intervals(
        _around(cost, costs) + np.array([-rounding, _allowance(optimism, costs) + rounding]),
        _around(logged - cost, savings) - [_allowance(optimism, savings), 0],
        logged - cost - _allowance(optimism, savings) / 2,
        choices,
    )


def _ranks(estimate: Estimate, rng: np.random.Generator) -> Iterator[Ints]:
    """By pool, for each copy. Each rank comes once, so that an interval hardly moves with the seed."""
    log, survival, end = estimate.log, estimate.survival, estimate.worn_end
    drawn = np.array([*survival.tails, *([log.pool[end.failing[0]]] if end else [])], int)
    state = numbered(log.state[survival.first[drawn]])
    shared, own = rng.standard_normal((2, len(drawn), RANKS))
    scores = _SHARED**0.5 * shared[state] + (1 - _SHARED) ** 0.5 * own
    for drawn_ranks in scores.argsort().argsort().T:
        ranks = np.full(estimate.outcomes.pools, RANKS)
        ranks[drawn] = drawn_ranks
        yield ranks


def _allowance(optimism: float, copies: list[float]) -> float:
    return max(2 * optimism - float(np.std(copies or [0])) / 2, 0)


def _flattery(estimate: Estimate, choice: Floats, advice: Floats, cost: float, copy: Rows) -> float:
    if (choice == advice).all():
        return 0.0
    lead_in_copy = estimate.cost_of(advice, copy) - estimate.cost_of(choice, copy)
    return lead_in_copy - (cost - estimate.cost_of(choice))


def _around(point: float, copies: list[float]) -> Floats:
    low, high = np.quantile(copies or [point], _ENDS)
    return np.array([min(low, point), max(high, point)])
