"""The policy that a log supports, and how sure its worth is.

Each action is charged for the doubt in its mean TD target, and the charged model is solved:

    surcharge = s/(2√n) + R/(5 (n + 1))

s is the spread of its n targets. R is the largest surprise anywhere in the log, so the second term is
what one more stay, as bad as that, would do: an action seen a few times may not have shown its worst.
Heavier charges cling to a usual action even where the logged mix, with its lapses, does better.

The interval repeats the whole choice on Bayesian bootstrap copies of the log (Rubin, 1981). Each copy's
choice is valued in the copy and in the log. The difference has the error's spread, and its mean is the
optimism that comes from choosing and judging on the same data. In valuing a copy, each action is also
shifted at random by about half of R/(n + 1), for the outcomes that the log lacks.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from sojourn.arrays import Bools, Floats, Ints
from sojourn.criterion import Criterion
from sojourn.errors import SojournError
from sojourn.exact.api import solve_posed
from sojourn.exact.solution import Solution
from sojourn.model.smdp import SMDP
from sojourn.records.logs.empirical import Empirical
from sojourn.records.logs.support import FEWEST_STAYS

COPIES = 100
_LOOSE = 1e-6


class Doubt(NamedTuple):
    """By row."""

    mean: Floats
    error: Floats
    unseen: Floats


def doubt_under(data: Empirical, solution: Solution) -> Doubt:
    sign, gains = solution.model.sign, solution.gains
    gain = 0.0 if gains is None else sign * gains.iloc[data.start]
    targets = data.outcomes(sign * solution.values.to_numpy(), gain)
    mean = data.means(targets)
    surprise = targets - mean[data.row]
    error = np.sqrt(data.means(surprise**2) / np.maximum(data.count - 1, 1))
    # With very few stays there may have been no surprise yet, and then a cost's own size is the guide.
    worst = np.maximum(
        np.abs(surprise).max(), (data.count < FEWEST_STAYS) * np.abs(data.means(data.cost))
    )
    return Doubt(mean, error, worst / (data.count + 1))


def recommend(data: Empirical, criterion: Criterion, logged: Solution) -> tuple[Ints, Floats]:
    """The chosen rows, and the surcharges under which they are best."""
    doubt = doubt_under(data, logged)
    surcharge = doubt.error / 2 + doubt.unseen / 5
    return solve_posed(data.model(surcharge=surcharge), criterion).chosen_rows, surcharge


def intervals(
    data: Empirical,
    mixed: Empirical,
    kept: Bools,
    surcharge: Floats,
    chosen: Solution,
    logged: Solution,
    rng: np.random.Generator,
) -> list[list[float]]:
    """95%: for the chosen policy's true score, and for how much better that is than the logged mix's.

    `kept` marks the stays of `mixed` that `data` has.
    """
    criterion, model, unseen = chosen.criterion, data.model(), doubt_under(data, chosen).unseen
    in_the_log: dict[bytes, float] = {}
    errors = []

    def solved(model: SMDP) -> Solution:
        return solve_posed(model, criterion, _LOOSE)

    for _ in range(COPIES):
        weight, shock = (
            rng.exponential(size=len(kept)),
            unseen / 2 * rng.standard_normal(len(unseen)),
        )
        with suppress(SojournError):  # new weights can give a loop an endless total
            rows = solved(data.model(weight[kept], surcharge)).chosen_rows
            if (key := rows.tobytes()) not in in_the_log:
                in_the_log[key] = solved(model.taking(rows)).score
            error = solved(data.model(weight[kept], shock).taking(rows)).score - in_the_log[key]
            errors.append(
                (error, model.sign * (solved(mixed.model(weight)).score - logged.score - error))
            )
    estimates = np.array([chosen.score, model.sign * (logged.score - chosen.score)])
    bias, reach = np.mean(errors, axis=0), 2.1 * np.std(errors, axis=0, ddof=1)
    return np.transpose(
        [estimates - np.maximum(bias, 0) - reach, estimates - np.minimum(bias, 0) + reach]
    ).tolist()
