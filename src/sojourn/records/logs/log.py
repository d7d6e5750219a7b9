"""Event logs, in either form, as the stays that they record."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np

from sojourn.arrays import Bools, Floats, Ints
from sojourn.errors import InputError
from sojourn.model.amounts import AMOUNTS, objective_of, read_costs
from sojourn.model.durations import Durations
from sojourn.model.rows import Stays
from sojourn.model.smdp import Objective
from sojourn.records.spelling import codes_of, sorted_labels
from sojourn.sheets.dates import read_times
from sojourn.sheets.header import key_of
from sojourn.sheets.headings import refuse_absent_headings, refuse_lookalikes
from sojourn.sheets.measures import settle_time_unit
from sojourn.sheets.numbers import NumberReader
from sojourn.sheets.reader import read_sheet
from sojourn.sheets.reading import AS_IT_IS, Reading
from sojourn.sheets.sheet import Sheet
from sojourn.sheets.spans import SpanReader
from sojourn.sheets.stamps import with_whole_times

_AMOUNTS = (*AMOUNTS["cost"], *AMOUNTS["reward"])
_REQUIRED = ("state", "action")
_OPTIONAL = ("next_state", "duration", "unit", "time", *_AMOUNTS)
_LIKE_A_UNIT = re.compile(
    r"unit|machine|asset|vehicle|equipment|serial|device|(?<!pa)id$"
    r"|^(bus|pump|engine|motor|truck|turbine|line|tag|server|item|component)(no|nr|number|name)?$"
)


@dataclass(frozen=True)
class Log:
    """A row for each stay. Labels are sorted, so the order of the file's rows does not matter."""

    source: str
    objective: Objective
    states: list[str]
    actions: list[str]
    state: Ints
    action: Ints
    target: Ints
    stays: Stays
    unused: Counter[str]
    """How many of the file's rows were left out, by the reason."""
    time_unit: str | None
    notes: list[str]
    paid_last: Bools
    """The states in which a unit's last row had an amount."""

    def without(self, dropped: Bools, reason: str) -> "Log":
        kept = np.flatnonzero(~dropped)
        if not len(kept):
            raise InputError(f"{self.source} has no stay that can be used: each is {reason}.")
        return replace(
            self,
            state=self.state[kept],
            action=self.action[kept],
            target=self.target[kept],
            stays=self.stays[kept],
            unused=self.unused + Counter({reason: int(dropped.sum())}),
        )


def read_log(
    path: str | PathLike[str], reading: Reading = AS_IT_IS, day_first: bool | None = None
) -> Log:
    sheet = _sheet(path, reading)
    by_event = "time" in sheet and not ("next_state" in sheet and "duration" in sheet)
    if not (by_event or "next_state" in sheet):
        others = ", ".join(repr(column.heading) for column in sheet.others) or "none"
        raise InputError(
            f"{sheet.source} needs a time column, for one row per event, or next_state and "
            f"duration, for one row per transition. Its other columns are: {others}. "
            "Name yours as in --column time=HEADING."
        )
    sheet = with_whole_times(sheet) if by_event else sheet
    names = _AMOUNTS if by_event else ("duration", "probability", *_AMOUNTS)
    notes = [*sheet.notes, *refuse_lookalikes(sheet, names)]
    unit = settle_time_unit(sheet, reading.time_unit)
    objective = objective_of(sheet.columns, sheet.source)
    numbers = NumberReader(
        sheet, (sheet[name] for name in ("duration", *_AMOUNTS) if name in sheet)
    )
    columns = [sheet[name] for name in ("state", "next_state") if name in sheet]
    states, actions = (sorted_labels(each, sheet.source) for each in (columns, [sheet["action"]]))
    state, action = codes_of(sheet["state"], states), codes_of(sheet["action"], actions)

    following: Ints = np.arange(len(sheet))
    if by_event:
        times = NumberReader(sheet, [*numbers.evidence, sheet["time"]])
        ticks, per_unit = read_times(sheet, times, reading.time_unit or "day", day_first)
        if per_unit:
            unit = settle_time_unit(sheet, reading.time_unit, assumed="day")
        following = _following(sheet, ticks)
        target, duration = state[following], (ticks[following] - ticks) / (per_unit or 1)
        notes += _passed_over(sheet)
        if "next_state" in sheet:
            _refuse_contradictions(sheet, codes_of(sheet["next_state"], states), target, following)
    else:
        target = codes_of(sheet["next_state"], states)
        duration = _durations(sheet, numbers, unit)
    incomplete = (state < 0) | (action < 0) | (target < 0) | np.isnan(duration)
    costs = read_costs(sheet, numbers, objective, needed=~incomplete & (following >= 0))
    stays = Stays(Durations.fixed(duration), *costs)
    paid = np.isin(range(len(states)), state[(following == _OPEN) & np.any(costs, axis=0)])
    log = Log(
        sheet.source,
        objective,
        states,
        actions,
        state,
        action,
        target,
        stays,
        Counter({"commented out with #": len(sheet.commented_out)}),
        unit,
        notes,
        paid,
    )
    log = log.without(following == _OPEN, "a unit's last row, whose stay has no end")
    following, incomplete = following[following != _OPEN], incomplete[following != _OPEN]
    log = log.without(following == _REPEAT, "an exact repeat of another row")
    return log.without(
        incomplete[following != _REPEAT], "without its state, action, next state or duration"
    )


_OPEN, _REPEAT = -1, -2


def _sheet(path: str | PathLike[str], reading: Reading) -> Sheet:
    sheet = read_sheet(path, _REQUIRED, _OPTIONAL, reading=reading)
    sheet.refuse_maybe_comments()
    refuse_absent_headings(sheet, reading, (*_REQUIRED, *_OPTIONAL))
    for name in ("duration", "cost", "end_cost", "reward", "end_reward"):
        if name in sheet.merged:
            raise InputError(
                f"{sheet.source}, row {sheet.merged[name]}: {name} is merged with the cell above, so "
                "it may be each row's or their total. Give each row its own."
            )
    return sheet.with_numbers_met(("state", "next_state"), ("action",), ("unit",))


def _passed_over(sheet: Sheet) -> list[str]:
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
    if "duration" not in sheet:
        return np.ones(len(sheet))
    spans = SpanReader(numbers.parse, unit, sheet["duration"].heading)
    duration = numbers.column("duration", spans.parse)
    if (negative := duration < 0).any():
        raise InputError(
            f"{sheet.where(negative.argmax())}: the duration is {duration[negative][0]:g}; it must be ≥ 0."
        )
    return duration


def _following(sheet: Sheet, ticks: np.ndarray) -> Ints:
    """The row that ends each row's stay: its unit's next in time."""
    unit, place = _units(sheet), np.arange(len(sheet))
    order = np.lexsort((place, unit))
    steps = np.diff(ticks[order])[np.diff(unit[order]) == 0]
    forwards = (steps >= 0).all()
    others = [
        column.codes for name, column in sheet.columns.items() if name not in ("unit", "time")
    ]
    # Only a file that is in order of time says which of two simultaneous rows came first.
    order = np.lexsort((*([place] if forwards else others), ticks, unit))
    tied = (np.diff(unit[order]) == 0) & (np.diff(ticks[order]) == 0)
    repeat = tied & np.all([np.diff(codes[order]) == 0 for codes in others], axis=0)
    if not forwards and (clash := tied & ~repeat).any():
        first, second = order[clash.argmax() :][:2]
        raise InputError(
            f"{sheet.where(first)} and row {sheet.row_numbers[second]} have the same time"
            f"{' and unit' if 'unit' in sheet else ', and there is no unit column'}, so their order is "
            "unknown. Give finer times, or sort the file from oldest to newest with them in the right order."
        )
    order, following = order[np.r_[True, ~repeat]], np.full(len(sheet), _REPEAT)
    following[order] = np.where(np.diff(unit[order], append=-1) == 0, np.roll(order, -1), _OPEN)
    return following


def _units(sheet: Sheet) -> Ints:
    if "unit" in sheet:
        return codes_of(sheet.labels("unit"), sorted_labels([sheet["unit"]], sheet.source))
    for column in sheet.others:
        named = _LIKE_A_UNIT.search(key_of(column.heading)) and not column.heading.startswith("#")
        if named and 1 < len(column.texts) < len(sheet):
            raise InputError(
                f"{sheet.source}: the column {column.heading!r} seems to tell units apart. Name it with "
                "--column unit=HEADING, or start its heading with # to ignore it."
            )
    return np.zeros(len(sheet), np.int32)
