"""The advice for all the units or for one group, with its costs and the units now due."""

from dataclasses import replace

import numpy as np

from sojourn.core.errors import InputError
from sojourn.records.lives.advice import Question, advise
from sojourn.records.lives.costs import Cost, Costs
from sojourn.records.lives.lives import Bills, Ending, InService, Lives, Records
from sojourn.records.lives.practice import fixed_age_range
from sojourn.records.lives.result import Advice, Due
from sojourn.records.lives.words import age_text

MAX_DUE = 10_000


def advise_fleet(
    records: Records,
    group: int | None,
    planned_cost: Cost | None,
    failure_cost: Cost | None,
    question: Question,
) -> Advice:
    """`group` is None for all the units. A cost that is not stated comes from the bills."""
    lives, in_service = records.lives, records.in_service
    if group is not None:
        lives, in_service = lives[records.group == group], in_service[in_service.group == group]
    notes: list[str] = []
    costs = Costs(
        planned_cost or _mean_cost(records.planned_bills, group, "planned", records.source, notes),
        failure_cost or _mean_cost(records.failure_bills, group, "failure", records.source, notes),
    )
    known = not in_service.unstated.any() and len(in_service.age) > 0
    if in_service.unstated.any():
        lives, in_service, note = _with_unstated_settled(lives, in_service, question.time_unit)
        notes.append(note)
    advice = advise(lives, costs, question)
    due, due_count = _due(in_service, advice.age, records.unit_names)
    if due_count > len(due):
        notes.append(
            f"Of the {due_count:,} units that are due, the oldest {len(due):,} are listed."
        )
    return replace(
        advice,
        units=len(in_service.age) if known else None,
        due=due,
        due_count=due_count,
        notes=advice.notes + notes,
    )


def _mean_cost(bills: Bills, group: int | None, kind: str, source: str, notes: list[str]) -> Cost:
    if group is not None and (own := Cost.of_bills(bills.amount[bills.group == group])):
        return own
    if not (overall := Cost.of_bills(bills.amount)):
        job = "a planned replacement" if kind == "planned" else "a replacement after a failure"
        raise InputError(
            f"{source} does not say what {job} costs. Give --{kind}-cost, or with work orders name "
            f"the column of costs with --column cost=HEADING and the types with --{kind} TYPE."
        )
    if group is not None:
        notes.append(f"This group has no {kind} cost of its own, so the mean of all was used.")
    return overall


def _with_unstated_settled(
    lives: Lives, in_service: InService, time_unit: str | None
) -> tuple[Lives, InService, str]:
    remedy = "To say which is which, write planned or running in the failed column."
    if not (pile := fixed_age_range(lives)):
        note = "The unfailed lives were taken to be still running, also in the list of units due."
        return lives, in_service, f"{note} {remedy}"
    low, high = pile
    piled = (lives.ending == Ending.UNSTATED) & (low <= lives.age) & (lives.age <= high)
    gone = in_service.unstated & (low <= in_service.age) & (in_service.age <= high)
    note = (
        f"Many unfailed lives stop at {age_text(float(np.median(lives.age[piled])), time_unit)}. They "
        "were taken to be planned replacements, and any others to be still running."
    )
    planned = replace(lives, ending=np.where(piled, Ending.PLANNED, lives.ending))
    return planned, in_service[~gone], f"{note} {remedy}"


def _due(
    in_service: InService, age: float | None, names: list[str] | None
) -> tuple[list[Due], int]:
    if age is None:
        return [], 0
    late = in_service[in_service.age >= age]
    due = [
        Due(
            names[late.name[k]] if names else f"row {late.name[k]}",
            float(late.age[k]),
            float(late.age[k] - age),
            bool(late.at_least[k]),
        )
        for k in np.lexsort((late.name, -late.age))[:MAX_DUE]
    ]
    return due, len(late.age)
