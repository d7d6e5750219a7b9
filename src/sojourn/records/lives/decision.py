"""Which age to advise: the best one, unless the records cannot show that it beats the logged practice."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.records.lives.costs import Costs
from sojourn.records.lives.lifetime import Lifetime
from sojourn.records.lives.model import AgeReplacement
from sojourn.records.lives.practice import Practice
from sojourn.records.lives.renewal import Renewals
from sojourn.records.lives.words import age_text

Verdict = Literal["replace", "run to failure", "keep the logged practice", "too few failures"]

FARTHEST = 2.0
"""No age is advised beyond this many times the oldest in the records, unless a law was named."""
_SURE_AGAINST_AN_AGE = 0.975
"""The share of draws in which a new age must beat the usual one.

An age that is already the best can seem too early or too late, so each error gets half of 5%.
"""
_SURE_AGAINST_FAILURE = 0.85
"""The share in which it must beat running to failure: lower, because wear-out has been shown first."""
_SURE_WITHOUT_WEAR = 0.6
_LEAST_SAVING = 1e-3
"""Below this share of the cost of running to failure, a best age is as good as none."""
_WORTH_A_CHANGE = 5e-3


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    age: float
    """Infinity for running to failure."""
    reason: str


@dataclass(frozen=True)
class Choice:
    """All that the decision rests on."""

    lifetime: Lifetime
    costs: Costs
    model: AgeReplacement
    renewals: Renewals
    practice: Practice
    oldest: float
    law_was_named: bool
    time_unit: str | None

    @property
    def latest_age(self) -> float:
        return self.oldest * (1000 if self.law_was_named else FARTHEST)

    @property
    def logged_gains(self) -> Floats:
        return self.renewals.gains_of(self.practice.ages, self.practice.shares)

    def decide(self) -> Decision:
        if self.costs.planned.mean >= self.costs.failure.mean:
            return _run_to_failure("A planned replacement costs no less than a failure.")
        if not self.lifetime.wears_out:
            return self._without_wear()
        best = self._best_age()
        if self.law_was_named or self._is_sure(best):
            return self._change_to(best, "")
        safe = self._best_sure_age()
        if safe is not None:
            return self._change_to(safe, " among the ages that the records can vouch for")
        usual = self.practice.usual_age
        if math.isfinite(usual):
            return self._keep(usual)
        return _run_to_failure(
            "Older units fail more often, but no age of replacement is shown to pay for itself."
        )

    def _without_wear(self) -> Decision:
        """Run to failure, unless early failures may hide wear that the planned replacements cut short."""
        usual = self.practice.usual_age
        if self.lifetime.misfit and not self.law_was_named and math.isfinite(usual):
            chance = np.mean(self.renewals.gains_at(math.inf) < self.logged_gains)
            if chance < _SURE_WITHOUT_WEAR:
                return self._keep(usual)
        return _run_to_failure("The records do not show that older units fail more often.")

    def _keep(self, usual: float) -> Decision:
        reason = f"Nothing is shown to cost less than replacing as usual, at {self._text(usual)}."
        return Decision("keep the logged practice", usual, reason)

    def _best_age(self) -> float:
        ages = self.renewals.ages[self.renewals.ages <= self.latest_age]
        gains = self.model.gains(ages)
        if gains.min() >= (1 - _LEAST_SAVING) * self.model.gain(math.inf):
            return math.inf
        # The solver scans evenly, so it is kept from the far ages, where the cost is flat.
        near = ages[gains.argmin()]
        return self.model.best_age(near / 100, min(3 * near, self.latest_age))

    def _confidence_needed(self) -> float:
        planned = math.isfinite(self.practice.usual_age)
        return _SURE_AGAINST_AN_AGE if planned else _SURE_AGAINST_FAILURE

    def _is_sure(self, age: float) -> bool:
        if math.isinf(age) and math.isinf(self.practice.usual_age):
            return True
        chance = np.mean(self.renewals.gains_at(age) < self.logged_gains)
        return bool(chance >= self._confidence_needed()) and self.model.gain(age) < self._to_beat()

    def _to_beat(self) -> float:
        return (1 - _WORTH_A_CHANGE) * self.logged_gain()

    def _best_sure_age(self) -> float | None:
        ages, logged = self.renewals.ages, self.logged_gains[:, None]
        chance = np.mean(self.renewals.gains < logged, axis=0)
        gains = self.model.gains(ages)
        worthwhile = gains < self._to_beat()
        sure = (chance >= self._confidence_needed()) & worthwhile & (ages <= self.latest_age)
        return float(ages[sure][gains[sure].argmin()]) if sure.any() else None

    def logged_gain(self) -> float:
        cost, time = self.model.cycle(self.practice.ages)
        return float((cost @ self.practice.shares) / (time @ self.practice.shares))

    def _change_to(self, age: float, qualification: str) -> Decision:
        if math.isinf(age):
            return _run_to_failure(
                "Older units fail more often, but not by enough to pay for replacing them early."
            )
        if age >= 0.999 * self.latest_age:
            qualification = " among the ages that the records can speak for"
        reason = (
            f"Older units fail more often, and replacing at {self._text(age)} "
            f"costs least{qualification}."
        )
        return Decision("replace", age, reason)

    def _text(self, age: float) -> str:
        return age_text(age, self.time_unit)


def _run_to_failure(reason: str) -> Decision:
    return Decision("run to failure", math.inf, reason)
