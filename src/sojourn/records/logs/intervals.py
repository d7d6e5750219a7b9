"""Confidence intervals for a policy's cost, and for its saving against the logged practice.

Both are computed in Bayesian bootstrap replicates of the log (Rubin, 1981), each with its own draw of the
tails. Each action's cost is also shifted at random by about half of R / (n + 1) (see `action_values`), for
the outcomes that the log lacks. The intervals are quantiles over the replicates.

A policy that was chosen on the log looks better there than it is. So the choice is repeated in some
replicates, and the optimism is how much further a replicate's choice leads the advice in that replicate
than in the log. Where actions are in truth equal, that finds little more than half of the bias, which
matters once it outgrows the noise. The worse end therefore moves by twice the optimism, less half a
standard deviation.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.errors import SojournError
from sojourn.model.rows import Rows
from sojourn.records.logs.action_values import action_values_under
from sojourn.records.logs.choice import Chooser
from sojourn.records.logs.estimate import Estimate, surcharged
from sojourn.records.logs.log import numbered
from sojourn.records.logs.tails import RANKS

_REPLICATES_THAT_CHOOSE = 50
_TAIL_CORRELATION = 0.6
"""The correlation between the tails of one state's actions, whose laws tend to bend alike."""
_QUANTILES = 0.02, 0.98
"""A little wider than 95%, since few replicates and the bootstrap itself both understate the ends."""


class Intervals(NamedTuple):
    cost: Floats
    saving: Floats
    """Against the logged practice."""
    likely_saving: float
    """The saving in the fitted model, less its optimism."""
    replicate_policies: list[Floats]
    """The policies that were chosen in bootstrap replicates."""


def intervals(
    estimate: Estimate, policy: Floats, practice: Bools, chooser: Chooser | None, seed: int
) -> Intervals:
    """`practice` marks the rows of the logged mix. Without a `chooser`, the policy is such a mix too."""
    rng, outcomes = np.random.default_rng(seed), estimate.outcomes
    unseen = np.zeros(outcomes.pools)
    unseen[estimate.row_pool] = action_values_under(estimate, estimate.solution(policy)).unseen
    cost, logged = estimate.cost_of(policy), estimate.cost_of(estimate.logged_mix(practice))
    costs, savings, optimisms, choices = [], [], [], []
    for replicate, ranks in enumerate(_ranks(estimate, rng)):
        weight = rng.standard_exponential(len(estimate.log))
        rows = outcomes.rows(estimate.scenarios_under(weight, ranks))
        shocked = surcharged(rows, unseen / 2 * rng.standard_normal(outcomes.pools))
        advice = policy if chooser else estimate.logged_mix(policy > 0, weight)
        mix = estimate.logged_mix(practice, weight)
        with suppress(SojournError):  # new weights can give a loop an endless total
            own = estimate.cost_of(advice, shocked)
            savings.append(0 if (advice == mix).all() else estimate.cost_of(mix, shocked) - own)
            costs.append(own)
            if chooser and replicate < _REPLICATES_THAT_CHOOSE:
                choices.append(chooser.policy(rows))
                optimisms.append(_optimism(estimate, choices[-1], policy, cost, rows))
    optimism = max(float(np.mean(optimisms or [0])), 0)
    rounding = 1e-9 * abs(cost)
    return Intervals(
        _interval(cost, costs)
        + np.array([-rounding, _optimism_allowance(optimism, costs) + rounding]),
        _interval(logged - cost, savings) - [_optimism_allowance(optimism, savings), 0],
        logged - cost - _optimism_allowance(optimism, savings) / 2,
        choices,
    )


def _ranks(estimate: Estimate, rng: np.random.Generator) -> Iterator[Ints]:
    """For each replicate, the rank of each pool's tail draw.

    Each rank comes once, so that an interval hardly moves with the seed.
    """
    log, survival, end = estimate.log, estimate.survival, estimate.worn_end
    drawn = np.array([*survival.tails, *([log.pool[end.failing[0]]] if end else [])], int)
    state = numbered(log.state[survival.first[drawn]])
    shared, own = rng.standard_normal((2, len(drawn), RANKS))
    scores = _TAIL_CORRELATION**0.5 * shared[state] + (1 - _TAIL_CORRELATION) ** 0.5 * own
    for drawn_ranks in scores.argsort().argsort().T:
        ranks = np.full(estimate.outcomes.pools, RANKS)
        ranks[drawn] = drawn_ranks
        yield ranks


def _optimism_allowance(optimism: float, replicates: list[float]) -> float:
    return max(2 * optimism - float(np.std(replicates or [0])) / 2, 0)


def _optimism(
    estimate: Estimate, choice: Floats, advice: Floats, cost: float, replicate: Rows
) -> float:
    if (choice == advice).all():
        return 0.0
    lead_in_copy = estimate.cost_of(advice, replicate) - estimate.cost_of(choice, replicate)
    return lead_in_copy - (cost - estimate.cost_of(choice))


def _interval(point: float, replicates: list[float]) -> Floats:
    low, high = np.quantile(replicates or [point], _QUANTILES)
    return np.array([min(low, point), max(high, point)])
