"""The numbers of a model: a sparse row of outcomes for each state and action.

At the discount rate α, with φ and h from `durations`, a row comes down to

    Q(j) = Σ p φ over the outcomes that lead to j
    h    = Σ p h(outcome)
    c    = Σ p (cost + cost_rate h(outcome) + end_cost φ)

and the values of a policy solve V = c + Q V. Rewards are stored as negative costs.

Where amounts of both signs meet in c, its rounding error is relative to their sizes and not to c.
Each row therefore records how much cancelled in it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from sojourn.core.activity import pause
from sojourn.core.arrays import Floats, Ints, group_sums, members, owners
from sojourn.core.errors import InputError
from sojourn.model.durations import Durations
from sojourn.model.measures import Measure, Measures
from sojourn.model.sampling import draw_outcome

ROUNDING = 1e-6
"""How far a row's probabilities may miss 1, unless their source knows how they were rounded."""
_STAYS_AT_A_TIME = 2_000_000


class Embedded(NamedTuple):
    """Q, c and h of rows at one discount rate. Use α h for 1 - Σ Q: it is exact where the sum rounds."""

    first: Ints
    target: Ints
    weight: Floats
    cost: Floats
    time: Floats
    cancelled: Floats = np.zeros(0)
    """Σ |amount| - |Σ amount| over the amounts in each cost. Empty if none can cancel."""


@dataclass(frozen=True)
class Stays:
    """How long each stay lasts and what it costs."""

    durations: Durations
    cost: Floats
    cost_rate: Floats
    end_cost: Floats
    measures: Measures = field(default_factory=dict, kw_only=True)

    def amount(self, phi: Floats | float, time: Floats | float) -> Floats:
        """The expected discounted cost of each stay, given its φ and h."""
        amount = self.cost
        for part, weight in ((self.cost_rate, time), (self.end_cost, phi)):
            if part.any():
                amount = amount + part * weight
        return amount

    @property
    def of_both_signs(self) -> bool:
        parts = self.cost, self.cost_rate, self.end_cost
        least, most = min(p.min(initial=0) for p in parts), max(p.max(initial=0) for p in parts)
        return bool(least < 0 < most)

    def net_and_gross(self, phi: Floats, time: Floats, rate: float) -> tuple[Floats, Floats]:
        """`amount`, computed with care for cancellation, and the sum of its terms' absolute values."""
        # A deposit that comes back soon loses only its interest: φ = 1 - αh keeps those digits.
        soon = phi > 0.5
        terms = (
            np.where(soon, self.cost + self.end_cost, self.cost),
            self.cost_rate * time,
            self.end_cost * np.where(soon, -rate * time, phi),
        )
        return np.sum(terms, axis=0), np.abs(terms).sum(axis=0)

    def __getitem__(self, index: Ints | slice) -> "Stays":
        costs = self.cost[index], self.cost_rate[index], self.end_cost[index]
        measures = {
            name: Measure(*(part[index] for part in parts)) for name, parts in self.measures.items()
        }
        return Stays(self.durations[index], *costs, measures=measures)


@dataclass(frozen=True)
class Rows:
    """Row r owns the outcomes `first[r]:first[r + 1]`. Several may share a target."""

    first: Ints
    target: Ints
    probability: Floats
    stays: Stays
    """One for each outcome, or one for each row where its outcomes are alike."""

    def __len__(self) -> int:
        return len(self.first) - 1

    @property
    def stay_per_row(self) -> bool:
        return len(self.stays.cost) == len(self)

    def take(self, rows: Ints) -> "Rows":
        first, outcomes = members(self.first, rows)
        stays = self.stays[rows if self.stay_per_row else outcomes]
        return Rows(first, self.target[outcomes], self.probability[outcomes], stays)

    def counting(self, measure: str) -> "Rows":
        """These rows with a measure in place of their cost."""
        return replace(self, stays=Stays(self.stays.durations, *self.stays.measures[measure]))

    def draw(self, row: int, rng: np.random.Generator) -> int:
        """One of a row's outcomes, at random."""
        first, last = int(self.first[row]), int(self.first[row + 1]) - 1
        return draw_outcome(self.probability, first, last, rng.random())

    def outcome_stays(self) -> Stays:
        return self.stays[owners(self.first)] if self.stay_per_row else self.stays

    @property
    def may_cancel(self) -> bool:
        stays = self.stays
        one_amount_each = self.stay_per_row and not (stays.cost_rate.any() or stays.end_cost.any())
        return not one_amount_each and stays.of_both_signs

    def embedded(self, rate: float) -> Embedded:
        """A large model goes by slices, since the steps need several arrays as long as its outcomes."""
        cancels, count = self.may_cancel, 1 + len(self.stays.cost) // _STAYS_AT_A_TIME
        if count == 1 or count > len(self):
            return self._embedded(rate, cancels)
        weight = np.empty(len(self.target)) if rate else self.probability
        cost, time, cancelled = (
            np.empty(len(self)),
            np.empty(len(self)),
            np.empty(len(self) * cancels),
        )
        for low, high in pairwise(np.linspace(0, len(self), count + 1, dtype=int).tolist()):
            own = slice(self.first[low], self.first[high])
            stays = self.stays[slice(low, high) if self.stay_per_row else own]
            first = self.first[low : high + 1] - own.start
            part = Rows(first, self.target[own], self.probability[own], stays)._embedded(
                rate, cancels
            )
            cost[low:high], time[low:high], cancelled[low:high] = (
                part.cost,
                part.time,
                part.cancelled,
            )
            if rate:
                weight[own] = part.weight
            pause()
        return Embedded(self.first, self.target, weight, cost, time, cancelled)

    def _embedded(self, rate: float, cancels: bool) -> Embedded:
        stays, p = self.stays, self.probability
        phi, time = stays.durations.discount(rate)

        def mean(by_stay: Floats) -> Floats:
            return by_stay if self.stay_per_row else group_sums(p * by_stay, self.first)

        if cancels:
            cost, gross = map(mean, stays.net_and_gross(phi, time, rate))
            # A sum such as 0.1 + 0.2 - 0.3 is 0, and a loop with that cost is free.
            cost = np.where(np.abs(cost) < 2 * np.finfo(float).eps * gross, 0.0, cost)
            cancelled = np.maximum(gross - np.abs(cost), 0)
        else:
            cost, cancelled = mean(stays.amount(phi, time)), np.zeros(0)
        weight = p
        if rate:
            weight = np.repeat(phi, np.diff(self.first)) if self.stay_per_row else phi
            weight *= p
        times = np.ascontiguousarray(mean(time))
        return Embedded(self.first, self.target, weight, cost, times, cancelled)

    def checked(self, where: Callable[[int], str], rounding: float | Floats = ROUNDING) -> Self:
        """Refuse invalid rows, naming them by `where`, and drop outcomes of probability 0.

        Probabilities that miss 1 by no more than `rounding` are rescaled, in place.
        """
        least = self.probability.min(initial=1)
        self._check_entries(where, least)
        counts = np.diff(self.first)
        if not counts.all():
            raise InputError(f"{where(int(counts.argmin()))} has no outcome. Give it at least one.")
        total = group_sums(self.probability, self.first)
        miss = np.abs(total - 1)
        if (bad := miss > rounding).any():
            row = int(bad.argmax())
            raise InputError(
                f"{where(row)}: the probabilities sum to {total[row]:.10g}, not 1. "
                "Add the missing outcome or correct a probability."
            )
        if miss.max(initial=0) > 2e-15:
            np.divide(self.probability, np.repeat(total, counts), out=self.probability)
        if least > 0:
            return self
        kept = np.flatnonzero(self.probability)
        stays = self.stays if self.stay_per_row else self.stays[kept]
        first = np.searchsorted(kept, self.first)
        return type(self)(first, self.target[kept], self.probability[kept], stays)

    def _check_entries(self, where: Callable[[int], str], least: float) -> None:
        def row_of(outcome: int) -> int:
            return int(np.searchsorted(self.first, outcome, "right")) - 1

        if not least >= 0:
            outcome = int((self.probability >= 0).argmin())
            raise InputError(
                f"{where(row_of(outcome))}: a probability is {self.probability[outcome]}; "
                "it must lie between 0 and 1."
            )
        for amounts in (self.stays.cost, self.stays.cost_rate, self.stays.end_cost):
            if not (finite := np.isfinite(amounts)).all():
                stay = int(finite.argmin())
                raise InputError(
                    f"{where(stay if self.stay_per_row else row_of(stay))}: a cost or reward is "
                    "not a finite number. To forbid an action, leave it out."
                )
        for name, parts in self.stays.measures.items():
            if len(wrong := np.nonzero(~np.isfinite(parts))[1]):
                stay = int(wrong.min())
                raise InputError(
                    f"{where(stay if self.stay_per_row else row_of(stay))}: the measure {name!r} is "
                    "not a finite number."
                )
