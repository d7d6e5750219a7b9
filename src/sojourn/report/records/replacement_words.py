"""What `replacement` found: when to replace, what that saves, and how sure it is."""

import math
from collections.abc import Callable, Iterator

from sojourn.core.labels import counted
from sojourn.records.lives.result import Advice, Replacement
from sojourn.report.records import replacement_tables as tables
from sojourn.report.records.phrases import (
    Period,
    Saving,
    at_age,
    discounting,
    interval_of,
    lasting,
    listed,
    on_years,
    rounded,
    row_facts,
    sentence,
    titled,
    whole_age,
    with_interval,
)
from sojourn.results.summary import Fact, Summary

_MOST_NAMED, _MOST_NOTES = 4, 12


def replacement_summary(result: Replacement, most_rows: int) -> Summary:
    stakes = _stakes_by_group(result) if result.groups else _stakes(result)
    return Summary(
        titled("When to replace", result.problem),
        sentence(_decision_by_group(result) if result.groups else _decision(result)),
        list(_facts(result)),
        [table for table in tables.evidence(result, most_rows) if table.rows],
        stakes=list(stakes),
        decisions=[tables.by_group(result, most_rows)] if result.groups else [],
        warnings=_remarks_by_group(result, lambda advice: advice.warnings)[:_MOST_NOTES],
    )


def _decision(result: Replacement) -> str:
    if result.verdict == "too few failures":
        return "there are too few failures in the records to say when to replace"
    if result.verdict == "keep the logged practice":
        return f"keep to the logged practice, which is to {result.logged_practice}"
    if result.age is None:
        return "run each unit until it fails, with no planned replacement"
    return f"replace each unit {at_age(result.age, result.time_unit)}, or when it fails if that is sooner"


def _decision_by_group(result: Replacement) -> str:
    def named(verdict: str) -> str:
        names = [name for name, advice in result.groups.items() if advice.verdict == verdict]
        if len(result.groups) > _MOST_NAMED:
            return counted(len(names), "group") * bool(names)
        return listed([f"'{name}'" for name in names])

    ages = {n: a.age for n, a in result.groups.items() if a.verdict == "replace" and a.age}
    planned = [f"'{name}' {at_age(age, result.time_unit)}" for name, age in ages.items()]
    if len(result.groups) > _MOST_NAMED and ages:
        least, most = whole_age(min(ages.values())), lasting(max(ages.values()), result.time_unit)
        own = f"their own ages, from {least} to {most}" if len(ages) > 1 else f"the age of {most}"
        planned = [f"the units of {named('replace')} at {own}"]
    clauses = [
        ("replace {}", listed(planned)),
        ("run {} to failure", named("run to failure")),
        ("keep to the logged practice for {}", named("keep the logged practice")),
        ("there are too few failures to advise on {}", named("too few failures")),
    ]
    said = "; ".join(clause.format(names) for clause, names in clauses if names)
    return f"by {result.by}: {said}"


def _stakes(result: Replacement) -> Iterator[str]:
    period, unit = Period.of(result.time_unit, result.currency), result.time_unit
    if result.saving and result.logged_gain:
        interval = interval_of(result.saving_interval)
        saving = Saving(result.saving, interval, result.logged_gain, period)
        yield from saving.in_words("saves", _baseline(result), result.units)
    if result.verdict != "replace":
        yield result.reason
    if result.gain is None:
        return
    cost = f"about {period.amount(result.gain)} for each unit"
    said = f"The advice costs {with_interval(cost, interval_of(result.interval), period.scale)}"
    if result.saving and result.logged_gain:
        said += f", against {rounded(result.logged_gain * period.scale)} as logged"
    yield f"{said}."
    yield from _discount_remark(result)
    low, high = result.age_interval
    if result.age is not None and low is not None:
        best = f"lies between {whole_age(low)} and {lasting(high, unit)}" if high else ""
        best = best or f"is {lasting(low, unit)} or more, and running to failure may be as good"
        yield f"With 95% confidence, the best age {best}."
    yield from _due_now(result.due_count)
    if result.age is not None and result.age > result.oldest:
        yield f"That age is an extrapolation: the records end {at_age(result.oldest, unit)}."
    yield from on_years(unit)


def _baseline(advice: Advice) -> str:
    failing = advice.logged_practice == "run to failure"
    return "running to failure" if failing else "the logged practice"


def _discount_remark(result: Replacement) -> list[str]:
    return ["Amounts are discounted, and spread evenly over time."] * bool(result.discount_rate)


def _due_now(count: int) -> list[str]:
    return [f"{counted(count, 'unit')} {'is' if count == 1 else 'are'} due now."] * bool(count)


def _stakes_by_group(result: Replacement) -> Iterator[str]:
    groups = result.groups.values()
    saved = [advice for advice in groups if advice.saving and advice.logged_gain]
    if not saved:
        yield "The records show no saving against the logged practice in any group."
    elif all(advice.units for advice in saved):
        units = sum(advice.units or 0 for advice in groups if advice.gain is not None)
        saving = _saving_of_fleet(result, units)
        yield from saving.in_words("saves", "the logged practice", units)
    else:
        shares = [100 * a.saving / a.logged_gain for a in saved if a.saving and a.logged_gain]
        span = " to ".join(dict.fromkeys(f"{rounded(end(shares), 2)}%" for end in (min, max)))
        yield f"That saves {span} against the logged practice, in {counted(len(saved), 'group')}."
    yield from _discount_remark(result)
    yield from _due_now(sum(advice.due_count for advice in groups))
    if beyond := [f"'{n}'" for n, a in result.groups.items() if a.age and a.age > a.oldest]:
        yield f"For {listed(beyond)} the age is beyond any in the records, and so an extrapolation."
    yield from on_years(result.time_unit)


def _saving_of_fleet(result: Replacement, units: int) -> Saving:
    """The saving for the average unit. Groups are fitted separately, so their errors add in squares."""
    size, baseline, below, above = 0.0, 0.0, 0.0, 0.0
    for advice in result.groups.values():
        if advice.saving is not None and advice.saving_interval and advice.logged_gain:
            share, (low, high) = (advice.units or 0) / units, advice.saving_interval
            size, baseline = size + share * advice.saving, baseline + share * advice.logged_gain
            below = math.hypot(below, share * (advice.saving - low))
            above = math.hypot(above, share * (high - advice.saving))
    return Saving(
        size, (size - below, size + above), baseline, Period.of(result.time_unit, result.currency)
    )


def _remarks_by_group(result: Replacement, remarks: Callable[[Advice], list[str]]) -> list[str]:
    """Each remark once: those on all the units, and then others with the groups that they concern."""
    whose: dict[str, list[str]] = {}
    for name, advice in result.groups.items():
        for remark in remarks(advice):
            if remark not in remarks(result):
                whose.setdefault(remark, []).append(name)
    named = {
        remark: listed(names) if len(names) <= _MOST_NAMED else counted(len(names), "group")
        for remark, names in whose.items()
    }
    return [*remarks(result), *(f"{names}: {remark}" for remark, names in named.items())]


def _facts(result: Replacement) -> Iterator[Fact]:
    unit, period = result.time_unit, Period.of(result.time_unit, result.currency)
    units = f", {counted(result.units, 'unit')} in service" if result.units else ""
    yield "Records", result.problem + units + (f", up to {result.as_of}" if result.as_of else "")
    lives = f"{result.failures:,} ended in failure and {result.censored:,} did not"
    yield (
        "Lives",
        f"{lives}; the oldest reached {'age ' * (not unit)}{lasting(result.oldest, unit)}",
    )
    if not result.groups:
        yield "Costs", tables.costs(result)
        yield "Logged practice", result.logged_practice
        if result.verdict == "replace":
            yield "Why", result.reason
        if result.law:
            yield "Law of life", tables.law(result.law, result.parameters)
        if result.run_to_failure_gain and result.age is not None:
            yield (
                "Running to failure",
                f"would cost {period.amount(result.run_to_failure_gain)} for each unit",
            )
    if result.discount_rate:
        yield "Criterion", discounting(result.discount_rate, unit)
    if result.value is not None and not result.groups:
        value = with_interval(rounded(result.value), interval_of(result.value_interval))
        yield "Present cost", f"{value}, for a new unit and all that follow it"
    notes = _remarks_by_group(result, lambda advice: advice.notes)
    yield from row_facts(result.rows_used, result.rows_unused, notes[:_MOST_NOTES])
    if len(notes) > _MOST_NOTES:
        yield "Note", f"--json has {counted(len(notes) - _MOST_NOTES, 'more note')}."
