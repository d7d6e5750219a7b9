"""What a fitted log says: the rule, what it saves, and the evidence for it."""

import math
from collections.abc import Iterator
from pathlib import PurePath

from sojourn.core.labels import counted
from sojourn.core.units import per
from sojourn.report.records.phrases import (
    Period,
    Saving,
    discounting,
    listed,
    on_years,
    rounded,
    row_facts,
    sentence,
    titled,
    with_interval,
)
from sojourn.report.records.saved_fit import Action, Evidence, Range, SavedFit
from sojourn.results.summary import Fact, Summary, Table

_MOST_NAMED = 6
_NO_CHOICE = "only action tried"


def fit_summary(fit: SavedFit, most_rows: int) -> Summary:
    return Summary(
        titled("What to do", fit.problem),
        sentence(_decision(fit)),
        list(_facts(fit)),
        [_evidence(fit, most_rows)],
        stakes=list(_stakes(fit)),
    )


def period_of(fit: SavedFit) -> Period:
    if fit.criterion == "average":
        return Period.of(fit.time_unit, fit.currency)
    return Period(1, "", fit.currency)


def action_words(action: Action) -> str:
    if isinstance(action, str):
        return action
    return ", ".join(f"{name} {rounded(100 * share, 2)}%" for name, share in action.items())


def _decision(fit: SavedFit) -> str:
    if fit.verdict == "keep":
        return "keep to the logged practice: the records show no fixed rule to be as good"
    named = [row for row in fit.evidence if not row.is_band]
    changes = [row for row in named if row.is_change]
    if fit.ranges:
        rule = listed([*_rule_for_readings(fit, fit.ranges), *_choices(changes)])
        return f"choose {rule}" + ", as is usual now" * (fit.verdict == "usual")
    if changes:
        others = ", and elsewhere the usual action" * (len(changes) < len(named))
        return f"choose {listed(_choices(changes))}{others}"
    open_to_choice = [row for row in named if row.evidence != _NO_CHOICE]
    if not open_to_choice:
        return "carry on as now: the records show only one action in each state"
    if len(open_to_choice) > 3:
        return "always take the usual action in each state"
    return f"always choose {listed(_choices(open_to_choice))}, as is usual now"


def _rule_for_readings(fit: SavedFit, ranges: list[Range]) -> list[str]:
    first, *others = ranges
    if not others:
        return [f"'{action_words(first.action)}' at every reading"]
    return [
        f"'{action_words(first.action)}' below a reading of {fit.reading(others[0].low)}",
        *(f"'{action_words(each.action)}' from {fit.reading(each.low)} up" for each in others),
    ]


def _choices(rows: list[Evidence]) -> list[str]:
    states: dict[str, list[str]] = {}
    for row in rows:
        states.setdefault(action_words(row.action), []).append(f"'{row.state}'")
    if len(rows) > _MOST_NAMED:
        choice = f"'{next(iter(states))}'" if len(states) == 1 else "a different action"
        return [f"{choice} in the {len(rows):,} states marked below"]
    return [
        f"'{action}' in the state{'s' * (len(names) > 1)} {listed(names)}"
        for action, names in states.items()
    ]


def _stakes(fit: SavedFit) -> Iterator[str]:
    period = period_of(fit)
    differs = fit.verdict != "keep" and any(fit.improvement_interval)
    if differs and fit.improvement is not None and fit.logged_score is not None:
        saving = Saving(fit.improvement, fit.improvement_interval, fit.logged_score, period)
        verb = "saves" if fit.objective == "cost" else "gains"
        yield from saving.in_words(verb, "the logged practice", fit.units)
    yield _score_sentence(fit, period)
    if fit.threshold_interval and None not in fit.threshold_interval:
        ends = [fit.reading(end) for end in fit.threshold_interval if end is not None]
        if ends[0] != ends[1]:
            yield f"The best threshold probably lies between {ends[0]} and {ends[1]}."
    if guesses := [row for row in fit.rows if row.evidence == "none"]:
        kind = "band" if all(row.is_band for row in guesses) else "state"
        where = f"{counted(len(guesses), kind)}, whose evidence below is 'none'"
        yield f"In {where}, the advice is a guess: it was seldom or never tried there."
    yield from on_years(fit.time_unit) if fit.criterion == "average" else []


def _score_sentence(fit: SavedFit, period: Period) -> str:
    if fit.score is None:
        return f"Its {fit.objective} has no finite total."
    kind = fit.objective if fit.criterion == "average" else f"{fit.criterion} {fit.objective}"
    amount = period.amount(fit.score)
    amount += " for each unit" * (fit.criterion == "average" and (fit.units or 1) > 1)
    amount += f" from the state '{fit.start}'" * (fit.gain is None)
    said = f"The advice has a {kind} of {with_interval(amount, fit.interval, period.scale)}"
    if fit.verdict == "keep" or fit.logged_score is None or not any(fit.improvement_interval):
        return f"{said}."
    logged = rounded(fit.logged_score * period.scale)
    return f"{said}, against {logged} for the logged practice."


def _facts(fit: SavedFit) -> Iterator[Fact]:
    units = f", {counted(fit.units, 'unit')}" if fit.units else ""
    until = f", up to {fit.as_of}" if fit.as_of else ""
    yield "Records", PurePath(fit.problem).name + units + until
    each = per(fit.time_unit) if fit.time_unit else Period.of(None).words
    if fit.criterion != "average":
        yield (
            "Criterion",
            discounting(fit.discount_rate, fit.time_unit)
            if fit.discount_rate
            else "total until the end",
        )
    elif fit.score is not None and period_of(fit).scale != 1:
        yield (
            "With this advice",
            f"a {fit.objective} of {rounded(fit.score)} {each} in the long run",
        )
    if fit.observed_rate is not None:
        rate = f"{rounded(fit.observed_rate)} {each}"
        yield "In the log itself", f"{rate}, as total {fit.objective} over total time"
    if fit.unfinished:
        yield (
            "Unfinished",
            f"{counted(fit.unfinished, 'stay')}, counted as lasting at least that long",
        )
    yield from row_facts(fit.rows_used, fit.rows_unused, fit.notes)
    if any(row.evidence in ("clear", "weak") for row in fit.evidence):
        yield (
            "Clear or weak",
            "clear where 95% of resampled copies of the log give the same advice"
            + ", which for a threshold also rests on the bands around" * bool(fit.ranges),
        )


def _evidence(fit: SavedFit, most_rows: int) -> Table:
    rows, banded = fit.rows, any(row.is_band for row in fit.evidence)
    if len(rows) > most_rows:
        rows = sorted(rows, key=lambda row: not row.is_change)[:most_rows]
    columns = {
        "reading" if banded else "state": list(map(fit.name_of, rows)),
        "advice": [action_words(row.action) for row in rows],
        "in place of": [row.usual or "" if row.is_change else "" for row in rows],
        "evidence": [row.evidence for row in rows],
        "times taken": list(map(_times_taken, rows)),
        f"{'saving' if fit.objective == 'cost' else 'gain'} each time": list(map(_saving, rows)),
    }
    errors = " (± one standard error)" * any("±" in _saving(row) for row in rows)
    return Table(
        f"The advice for each {'band of readings' if banded else 'state'}{errors}",
        list(columns),
        list(zip(*columns.values(), strict=True)),
        4,
        len(fit.rows) - len(rows),
    ).filled()


def _times_taken(row: Evidence) -> str:
    if row.stays is None:
        return ""
    return f"{row.stays:,} against {row.usual_stays or 0:,}" if row.is_change else f"{row.stays:,}"


def _saving(row: Evidence) -> str:
    if not row.is_change or row.evidence == "none":
        return ""
    if row.saving is None:
        return "avoids a dead end"
    if not row.saving_error:
        return rounded(row.saving)
    places = 1 - math.floor(math.log10(row.saving_error))  # digits finer than its error are noise
    return f"{rounded(round(row.saving, places))} ± {rounded(row.saving_error, 2)}"
