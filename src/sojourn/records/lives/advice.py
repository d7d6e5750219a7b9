"""From one set of lives and two costs to the advice."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sojourn.core.arrays import Floats
from sojourn.core.labels import counted
from sojourn.records.lives.cautions import cautions, warnings
from sojourn.records.lives.costs import Costs
from sojourn.records.lives.curves import cost_curve, survival_curve
from sojourn.records.lives.decision import Choice, Decision
from sojourn.records.lives.laws import Law
from sojourn.records.lives.lifetime import bounds, estimate_lifetime
from sojourn.records.lives.lives import Lives
from sojourn.records.lives.model import AgeReplacement
from sojourn.records.lives.practice import Practice
from sojourn.records.lives.renewal import Renewals
from sojourn.records.lives.result import Advice, LawFit
from sojourn.records.lives.ties import with_time_watched

FEWEST_FAILURES = 5
FEWEST_FOR_A_NAMED_LAW = 3


@dataclass(frozen=True)
class Question:
    """The settings that are the same for every group."""

    law: type[Law] | None
    discount_rate: float
    time_unit: str | None
    seed: int


def advise(lives: Lives, costs: Costs, question: Question) -> Advice:
    """The advice, without the fields about the units now in service."""
    practice, watched = Practice.of(lives), with_time_watched(lives)
    fewest = FEWEST_FOR_A_NAMED_LAW if question.law else FEWEST_FAILURES
    unanswered = Advice(
        verdict="too few failures",
        reason=f"The records have {counted(lives.failures, 'failure')} at a known age, and at least "
        f"{fewest} are needed to say when to replace.",
        logged_practice=practice.in_words(question.time_unit),
        planned_cost=costs.planned.mean,
        failure_cost=costs.failure.mean,
        failures=lives.failures,
        censored=len(lives) - lives.failures,
        units=None,
        oldest=lives.oldest,
        survival=survival_curve(watched, None),
    )
    if lives.failures < fewest:
        return unanswered
    if not (lives.age > lives.entry).any():
        return replace(unanswered, reason="No life was watched for any length of time.")

    rng, rate = np.random.default_rng(question.seed), question.discount_rate
    lifetime = estimate_lifetime(lives, question.law, rng)
    choice = Choice(
        lifetime,
        costs,
        AgeReplacement(lifetime.law, lifetime.ages, costs, rate),
        Renewals.of(lifetime, costs, rate, rng),
        practice,
        lives.oldest,
        question.law is not None,
        question.time_unit,
    )
    return _answered(unanswered, choice, watched, rate)


def _answered(facts: Advice, choice: Choice, lives: Lives, rate: float) -> Advice:
    decision, law = choice.decide(), choice.lifetime.law
    gain, gains = choice.model.gain(decision.age), choice.renewals.gains_at(decision.age)
    interval, logged_gain = _interval(gains, gain), choice.logged_gain()
    saving, savings = logged_gain - gain, choice.logged_gains - gains
    if decision.verdict == "keep the logged practice":
        # Where the logged ages vary, the interval holds for them and for the usual age alone.
        low, high = _interval(choice.logged_gains, logged_gain)
        gain, interval = logged_gain, [min(low, interval[0]), max(high, interval[1])]
        saving, savings = 0.0, 0 * savings
    saving_interval = _interval(savings, saving)
    fits = sorted(choice.lifetime.fits, key=lambda fit: fit.aic)
    return replace(
        facts,
        verdict=decision.verdict,
        reason=decision.reason,
        law=law.name,
        parameters=law.parameters(),
        age=_finite(decision.age),
        age_interval=_age_interval(choice, decision),
        gain=gain,
        interval=interval,
        value=gain / rate if rate else None,
        value_interval=[end / rate for end in interval] if rate else None,
        run_to_failure_gain=choice.model.gain(math.inf),
        logged_gain=logged_gain,
        saving=saving,
        saving_interval=saving_interval,
        laws=[LawFit(f.law.name, f.law.parameters(), f.log_likelihood, f.aic) for f in fits],
        survival=survival_curve(lives, law),
        cost_curve=cost_curve(choice, decision.age),
        notes=cautions(choice, lives, decision.age),
        warnings=warnings(choice, lives, decision.age, saving_interval[0], rate),
    )


def _interval(draws: Floats, estimate: float) -> list[float]:
    low, high = map(float, bounds(draws))
    return [min(low, estimate), max(high, estimate)]


def _age_interval(choice: Choice, decision: Decision) -> list[float | None]:
    grid, best = choice.renewals.ages, choice.renewals.best_ages(choice.latest_age)
    low, high = map(float, bounds(best))
    # A draw's best age is only known to lie between its neighbours on the grid.
    if math.isfinite(low):
        low = float(grid[max(int(grid.searchsorted(low)) - 1, 0)])
    if math.isfinite(high):
        high = float(grid[grid.searchsorted(high) + 1])
    return [_finite(min(low, decision.age)), _finite(max(high, decision.age))]


def _finite(age: float) -> float | None:
    return age if math.isfinite(age) else None
