"""Notes and warnings about where the advice assumes more than the records show."""

import math

import numpy as np

from sojourn.core.labels import counted
from sojourn.records.lives.curves import first_age_watched
from sojourn.records.lives.decision import FARTHEST, Choice
from sojourn.records.lives.lives import Lives
from sojourn.records.lives.words import age_text, number_text
from sojourn.records.resolution import coarse_step

_FEW_FAILURES = 20
_MUCH_UNSEEN = 0.1


def warnings(
    choice: Choice, lives: Lives, age: float, least_saving: float, rate: float
) -> list[str]:
    """What could reverse the advice."""
    found, planned, failure = [], choice.costs.planned, choice.costs.failure
    if planned.mean >= failure.mean and failure.bills:
        found.append(
            "The bills for failures are no higher than those for planned work. If a failure costs more "
            "than its work order, give --failure-cost. Check also which types are named as which."
        )
    if (left := math.exp(-rate * lives.typical_failure_age)) < 0.01:
        found.append(
            f"The discount leaves only {left:.2g} of a cost one typical life away. A bare rate is per "
            "unit of time; write a yearly one as 8%/year."
        )
    if math.isinf(age) and math.isfinite(choice.practice.usual_age) and least_saving < 0:
        found.append(
            "Planned replacements seem to hide what would happen at later ages. If so, do not end them "
            "at once: lengthen their age in steps, and run this again at each."
        )
    return found


def cautions(choice: Choice, lives: Lives, age: float) -> list[str]:
    notes = [
        *_on_the_law(choice),
        *_on_old_ages(choice, lives, age),
        *_on_young_ages(choice, lives),
    ]
    if (
        math.isfinite(age)
        and (step := coarse_step(lives.age[lives.failed])) > 0.05 * lives.typical_failure_age
    ):
        notes.append(
            f"The ages are in steps of {number_text(step)}, so the advised age may be out by half a "
            "step, which the intervals do not include."
        )
    if lives.failures < _FEW_FAILURES:
        notes.append(f"This rests on only {lives.failures} failures. Run it again as more come in.")
    return notes


def _on_the_law(choice: Choice) -> list[str]:
    if not choice.lifetime.misfit:
        return []
    if choice.law_was_named:
        return [
            f"The {choice.lifetime.law.name} law does not fit these records, so its age may be far "
            "from the best. Leave out --law to follow the records."
        ]
    return [
        "None of the five laws fits these records, so a smooth curve through them (a spline) was "
        "used. Early failures or a mix of different units can cause that."
    ]


def _on_old_ages(choice: Choice, lives: Lives, age: float) -> list[str]:
    notes, oldest = [], age_text(lives.oldest, choice.time_unit)
    if math.isfinite(age) and age > lives.oldest:
        notes.append(
            f"The advised age is beyond the data, which reach {oldest}: it extrapolates the fitted "
            "law. Lengthen the age in steps, and run this again as older units are seen."
        )
        if not choice.law_was_named and age >= 0.999 * choice.latest_age:
            notes.append(
                f"The best age may be later still. None is advised past {FARTHEST:g} times the oldest."
            )
    elif math.isfinite(age) and (reached := int(np.sum(lives.age >= age))) < 10:
        notes.append(
            f"The advised age is at the edge of the data: only {counted(reached, 'unit')} reached it."
        )
    unseen = math.exp(-float(choice.lifetime.law.cumulative_hazard(np.array(lives.oldest))))
    if unseen > _MUCH_UNSEEN:
        notes.append(
            f"The records reach {oldest}, which {unseen:.0%} of units would outlast, so the cost of "
            "running to failure extrapolates beyond the data. Wear-out that starts later would not show."
        )
    return notes


def _on_young_ages(choice: Choice, lives: Lives) -> list[str]:
    first = first_age_watched(lives)
    if first < 0.1 * lives.typical_failure_age:
        return []
    return [
        f"Hardly any unit was watched before {age_text(first, choice.time_unit)}, so failures at "
        "younger ages are extrapolated from the fitted law, and Kaplan-Meier starts from its value."
    ]
