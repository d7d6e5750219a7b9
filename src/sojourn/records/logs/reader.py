"""Event logs, in either form, as the stays that they record."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.errors import InputError
from sojourn.core.reading import AS_IT_IS, Reading
from sojourn.model.amounts import AMOUNTS, objective_of, read_costs
from sojourn.model.durations import Durations
from sojourn.model.rows import Stays
from sojourn.records.labels import codes_of, sorted_labels
from sojourn.records.logs.log import UNFINISHED, Log, sums
from sojourn.records.suggestion import WrongForm, as_a_model, is_probability_heading
from sojourn.records.timeline import AsOf, Timeline, read_timeline
from sojourn.sheets.header import key_of
from sojourn.sheets.headings import refuse_lookalikes
from sojourn.sheets.measures import currency_of, settle_time_unit
from sojourn.sheets.numbers import NumberReader
from sojourn.sheets.sheet import Column, Sheet
from sojourn.sheets.spans import SpanReader
from sojourn.sheets.timestamps import with_whole_times

_AMOUNTS = (*AMOUNTS["cost"], *AMOUNTS["reward"])
_LIKE_A_UNIT = re.compile(
    r"unit|machine|asset|vehicle|equipment|serial|device|(?<!pa)id$"
    r"|^(bus|pump|engine|motor|truck|turbine|line|tag|server|item|component)(no|nr|number|name)?$"
)
_MANY_AT_ONCE = 4
_LAST, _REPEAT, _LATER = -1, -2, -3
"""Codes in place of a following row: the unit's last row, an exact repeat, or a row after --as-of."""


class _Ends(NamedTuple):
    """How each row's stay ends."""

    target: Ints
    duration: Floats
    first: Bools
    closing: Bools
    unused: dict[str, Bools]
    notes: list[str]
    time_unit: str | None
    units: int | None = None
    as_of: str | None = None


def read_log(
    sheet: Sheet,
    reading: Reading = AS_IT_IS,
    day_first: bool | None = None,
    as_of: AsOf | None = None,
) -> Log:
    """The log's stays, including the unfinished ones, even those that have only just begun."""
    by_event = "time" in sheet and not ("next_state" in sheet and "duration" in sheet)
    if not (by_event or "next_state" in sheet):
        others = ", ".join(repr(column.heading) for column in sheet.others) or "none"
        raise InputError(
            f"{sheet.source} needs a time column, for one row per event, or next_state and "
            f"duration, for one row per transition. Its other columns are: {others}. "
            "Name yours as in --column time=HEADING."
        )
    if as_of is not None and not by_event:
        raise InputError(
            f"--as-of is for a log of events, and {sheet.source} gives each stay's own end. Leave "
            "next_state empty where a stay is unfinished."
        )
    sheet = with_whole_times(sheet) if by_event else sheet
    if not by_event and any(is_probability_heading(column.heading) for column in sheet.others):
        raise WrongForm(as_a_model(sheet.source))
    names = _AMOUNTS if by_event else ("duration", *_AMOUNTS)
    notes = [*sheet.notes, *refuse_lookalikes(sheet, names)]
    objective = objective_of(sheet.columns, sheet.source)
    numbers = NumberReader(
        sheet, (sheet[name] for name in ("duration", *_AMOUNTS) if name in sheet)
    )
    columns = [sheet[name] for name in ("state", "next_state") if name in sheet]
    states, actions = (sorted_labels(each, sheet.source) for each in (columns, [sheet["action"]]))
    state, action = codes_of(sheet["state"], states), codes_of(sheet["action"], actions)
    if by_event:
        timeline = read_timeline(sheet, numbers, reading, day_first, as_of)
        ends = _ends_of_events(sheet, timeline, states, state, action)
    else:
        ends = _ends_of_transitions(sheet, numbers, reading, states)
    incomplete = (state < 0) | (action < 0) | np.isnan(ends.duration)
    unused = ends.unused | {"without its state, action, next state or duration": incomplete}
    used = ~np.any(list(unused.values()), axis=0)
    costs = read_costs(sheet, numbers, objective, needed=used & (ends.target != UNFINISHED))
    if np.any([each[ends.closing] for each in costs]):
        notes.append(
            f"The {objective} on rows without an action is not counted. To count it, move it to the row "
            f"before, as end_{objective}."
        )
    log = Log(
        sheet.source,
        objective,
        states,
        actions,
        state,
        action,
        ends.target,
        Stays(Durations.fixed(ends.duration), *costs),
        ends.first,
        state.astype(np.int64) * len(actions) + action,
        +Counter({"commented out with #": len(sheet.commented_out)}),
        (*notes, *ends.notes),
        ends.time_unit,
        ends.units,
        ends.as_of,
        currency_of(sheet),
    )
    kept = np.ones(len(sheet), bool)
    for reason, dropped in unused.items():
        log, kept = log.without(dropped[kept], reason), kept & ~dropped
    blank = np.all([sheet[name].blank() for name in _AMOUNTS if name in sheet], axis=0)
    return _with_usual_amounts(log, blank[kept])


def _with_usual_amounts(log: Log, blank: Bools) -> Log:
    """An unfinished stay need not have its amounts yet. It takes the means of those like it."""
    if not blank.any():
        return log
    pair, stays = log.pairs(), log.stays
    given = sums(pair, ~blank)[pair]
    amounts = (
        np.where(blank, sums(pair, each)[pair] / np.maximum(given, 1), each)
        for each in (stays.cost, stays.cost_rate, stays.end_cost)
    )
    log = replace(log, stays=Stays(stays.durations, *amounts))
    return log.without(given == 0, "an unfinished stay whose cost no row gives")


def _ends_of_transitions(
    sheet: Sheet, numbers: NumberReader, reading: Reading, states: list[str]
) -> _Ends:
    unit, target = settle_time_unit(sheet, reading.time_unit), codes_of(sheet["next_state"], states)
    if "duration" in sheet:
        duration = _durations(sheet, numbers, unit)
    else:
        duration = np.where(target == UNFINISHED, np.nan, 1.0)
    none = np.zeros(len(sheet), bool)
    return _Ends(target, duration, none, none, {}, [], unit)


def _ends_of_events(
    sheet: Sheet, timeline: Timeline, states: list[str], state: Ints, action: Ints
) -> _Ends:
    ticks, unit = timeline.ticks, _units(sheet, timeline.ticks)
    following = _following(sheet, unit, ticks)
    if "next_state" in sheet:
        stated = codes_of(sheet["next_state"], states)
        _refuse_contradictions(sheet, stated, state[following], following)
    later = ticks > timeline.end
    following = np.where((following >= 0) & later[following], _LAST, following)
    following[later] = _LATER
    followed, last = following >= 0, following == _LAST
    duration = _elapsed(ticks, np.where(followed, ticks[following], timeline.end))
    duration = duration / timeline.ticks_per_unit
    target = np.where(followed, state[following], UNFINISHED)

    if (unsaid := followed & (action < 0) & (state >= 0)).mean() > 0.5:
        raise InputError(
            f"{sheet.where(unsaid.argmax())}: the action is empty, as in most rows. If that means "
            "that nothing was done, write an action such as run there."
        )
    closing = last & (action < 0)
    cut_short = followed & closing[following] & ((target == state) | (target < 0))
    duration[followed & (target < 0) & ~cut_short] = np.nan
    target[cut_short] = UNFINISHED
    unused = {
        "after --as-of": later,
        "an exact repeat of another row": following == _REPEAT,
        "a row without an action that closes its unit's records": closing,
    }
    first = np.ones(len(sheet), bool)
    first[following[followed]] = False
    units, notes = len(np.unique(unit[~later])), _notes_on_ignored_columns(sheet)
    return _Ends(
        target,
        duration,
        first,
        closing,
        unused,
        notes,
        timeline.time_unit,
        units,
        timeline.end_text,
    )


def _elapsed(begin: np.ndarray, end: np.ndarray) -> np.ndarray:
    """`end - begin` without floating-point noise, so that stays of one fixed length are equal."""
    if begin.dtype.kind != "f" or not (latest := np.abs(end).max()):
        return end - begin
    return np.round(end - begin, 13 - int(np.ceil(np.log10(latest))))


def _notes_on_ignored_columns(sheet: Sheet) -> list[str]:
    notes = ["Ignored the column duration: a unit's next row ends each stay."] * (
        "duration" in sheet
    )
    if "unit" not in sheet and (
        others := [c.heading for c in sheet.others if 1 < len(c.texts) < len(sheet) / 2]
    ):
        notes.append(
            f"All rows were read as one unit's. If {others[0]!r} tells units apart, "
            "name it with --column unit=HEADING."
        )
    return notes


def _refuse_contradictions(sheet: Sheet, stated: Ints, target: Ints, following: Ints) -> None:
    if (wrong := (stated != target) & (stated >= 0) & (following >= 0)).any():
        raise InputError(
            f"{sheet.where(wrong.argmax())}: next_state is not the state of the next row in time, row "
            f"{sheet.row_numbers[following[wrong.argmax()]]}. Add a duration column, or a unit column."
        )


def _durations(sheet: Sheet, numbers: NumberReader, unit: str | None) -> Floats:
    spans = SpanReader(numbers.parse, unit, sheet["duration"].heading)
    duration = numbers.column("duration", spans.parse)
    if (negative := duration < 0).any():
        raise InputError(
            f"{sheet.where(negative.argmax())}: the duration is {duration[negative][0]:g}; it must be ≥ 0."
        )
    return duration


def _following(sheet: Sheet, unit: Ints, ticks: np.ndarray) -> Ints:
    """The row that ends each row's stay: its unit's next in time."""
    place = np.arange(len(sheet))
    order = np.lexsort((place, unit))
    steps = np.diff(ticks[order])[np.diff(unit[order]) == 0]
    forwards = (steps >= 0).all()
    read = [column.codes for name, column in sheet.columns.items() if name not in ("unit", "time")]
    ignored = [column.codes for column in sheet.others]
    # Only a file that is in order of time says which of two simultaneous rows came first.
    order = np.lexsort((*([place] if forwards else [*ignored, *read]), ticks, unit))
    tied = (np.diff(unit[order]) == 0) & (np.diff(ticks[order]) == 0)
    alike = tied & np.all([np.diff(codes[order]) == 0 for codes in read], axis=0)
    repeat = alike & np.all([np.diff(codes[order]) == 0 for codes in ignored], axis=0)
    if not forwards and (clash := tied & ~alike).any():
        first, second = order[clash.argmax() :][:2]
        raise InputError(
            f"{sheet.where(first)} and row {sheet.row_numbers[second]} have the same time"
            f"{' and unit' if 'unit' in sheet else ', and there is no unit column'}, so their order is "
            "unknown. Give finer times, or sort the file from oldest to newest with them in the right order."
        )
    order, following = order[np.r_[True, ~repeat]], np.full(len(sheet), _REPEAT)
    following[order] = np.where(np.diff(unit[order], append=-1) == 0, np.roll(order, -1), _LAST)
    return following


def _units(sheet: Sheet, ticks: np.ndarray) -> Ints:
    if "unit" in sheet:
        return codes_of(sheet.labels("unit"), sorted_labels([sheet["unit"]], sheet.source))
    for column in sheet.unread:
        if not 1 < len(column.texts) < len(sheet):
            continue
        if _LIKE_A_UNIT.search(key_of(column.heading)) or _separates_ties(column, ticks):
            raise InputError(
                f"{sheet.source}: the column {column.heading!r} seems to tell units apart. Name it with "
                "--column unit=HEADING, or start its heading with # to ignore it."
            )
    return np.zeros(len(sheet), np.int32)


def _separates_ties(column: Column, ticks: np.ndarray) -> bool:
    """Whether many rows share each time, and the column tells them apart, as with a round of readings."""
    if len(column.texts) > len(ticks) / _MANY_AT_ONCE:
        return False
    times, moment = np.unique(ticks, return_inverse=True)
    pairs = np.unique(moment * np.int64(len(column.texts)) + column.codes)
    return len(ticks) >= _MANY_AT_ONCE * len(times) and len(pairs) > 0.98 * len(ticks)
