"""The tables on the page of `replacement`."""

import math
from collections.abc import Mapping

from sojourn.records.lives.result import Advice, Due, Replacement
from sojourn.report.records.phrases import (
    Period,
    in_unit,
    interval_of,
    money,
    ranged,
    rounded,
    whole_age,
)
from sojourn.results.summary import Table

DUE, GROUPS = "due.csv", "groups.csv"
_NAMED_AFTER_PEOPLE = ("weibull", "gompertz")


def law(name: str, parameters: Mapping[str, float]) -> str:
    """A law's name, with its parameters unless they are too many to mean anything to a reader."""
    title = name.title() if name in _NAMED_AFTER_PEOPLE else name
    values = ", ".join(f"{key} {rounded(value)}" for key, value in parameters.items())
    return f"{title} ({values})" if 0 < len(parameters) <= 3 else title


def costs(result: Replacement) -> str:
    planned, failure = (
        money(c, result.currency) for c in (result.planned_cost, result.failure_cost)
    )
    return f"{planned} for a planned replacement, {failure} for a failure"


def by_group(result: Replacement, most_rows: int) -> Table:
    period = Period.of(result.time_unit)

    def row(name: str, advice: Advice) -> list[str]:
        age = saving = ""
        if advice.age is not None:
            age = f"{whole_age(advice.age)} ({ranged(interval_of(advice.age_interval))})"
        if advice.saving:
            bounds = ranged(interval_of(advice.saving_interval), period.scale)
            saving = f"{rounded(advice.saving * period.scale)} ({bounds})"
        cost = "" if advice.gain is None else rounded(advice.gain * period.scale)
        return [
            name,
            advice.verdict,
            age,
            f"{advice.units or 0:,}" * bool(advice.units),
            cost,
            saving,
        ]

    rows = [row(*each) for each in list(result.groups.items())[:most_rows]]
    headings = [
        result.by or "group",
        "advice",
        in_unit("age", result.time_unit),
        "units",
        f"cost {period.words}",
        f"saving {period.words}",
    ]
    caption = "For one unit of each group, with 95% intervals"
    rows.append(row("all, under one rule", result))
    return Table(caption, headings, rows, 2, len(result.groups) + 1 - len(rows), GROUPS).filled()


def evidence(result: Replacement, most_rows: int) -> list[Table]:
    return [
        _evidence_by_group(result, most_rows) if result.groups else _laws(result),
        _due(result, most_rows),
    ]


def due_units(result: Replacement) -> list[tuple[str, Due]]:
    """The units past their own group's age, each with that group's name. The most overdue come first."""
    groups = result.groups or {"": result}
    due = [(name, each) for name, advice in groups.items() for each in advice.due]
    return sorted(due, key=lambda pair: -pair[1].overdue_by)


def _due(result: Replacement, most_rows: int) -> Table:
    overdue = due_units(result)
    rows = [
        [due.unit]
        + [group] * bool(result.groups)
        + ["at least " * due.at_least + _time(time, due.age) for time in (due.age, due.overdue_by)]
        for group, due in overdue[:most_rows]
    ]
    times = [in_unit(name, result.time_unit) for name in ("age", "overdue by")]
    headings = ["unit", *[result.by or "group"] * bool(result.groups), *times]
    hidden = len(overdue) - len(rows)
    return Table("The units due now", headings, rows, len(headings) - 2, hidden, DUE)


def _time(time: float, age: float) -> str:
    """Beside an age of 405 days, tenths of a day are noise."""
    return f"{time:,.{max(2 - math.floor(math.log10(age)), 0)}f}"


def _laws(result: Replacement) -> Table:
    best = min((fit.aic for fit in result.laws), default=0.0)
    rows = [
        [
            law(fit.law, fit.parameters) + ", used" * (fit.law == result.law),
            f"{fit.aic - best:,.1f}",
        ]
        for fit in result.laws
    ]
    caption = "How well each law of life fits (lower is better; a gap under 2 means little)"
    return Table(caption, ["law", "AIC above the best"], rows if len(rows) > 1 else [], 1)


def _evidence_by_group(result: Replacement, most_rows: int) -> Table:
    rows = [
        [
            name,
            advice.reason,
            advice.logged_practice,
            law(advice.law, advice.parameters) if advice.law else "",
            f"{advice.failures:,} of {advice.failures + advice.censored:,}",
            f"{rounded(advice.planned_cost)} / {rounded(advice.failure_cost)}",
        ]
        for name, advice in list(result.groups.items())[:most_rows]
    ]
    headings = [
        result.by or "group",
        "why",
        "logged practice",
        "law of life",
        "lives that failed",
        "cost, planned / failure",
    ]
    hidden = len(result.groups) - len(rows)
    return Table("The evidence for each group", headings, rows, 4, hidden, GROUPS).filled()
