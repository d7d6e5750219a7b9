"""A table with a row for each life."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from sojourn.core.arrays import Bools, Floats
from sojourn.core.errors import InputError
from sojourn.core.reading import Reading
from sojourn.records.labels import codes_of, sorted_labels
from sojourn.records.lives.endings import UNKNOWN, read_endings, settled_by_order
from sojourn.records.lives.groups import read_groups
from sojourn.records.lives.lives import NO_BILLS, Ending, InService, Lives, Records
from sojourn.records.resolution import coarse_step
from sojourn.sheets.header import key_of
from sojourn.sheets.measures import settle_time_unit
from sojourn.sheets.numbers import NumberReader
from sojourn.sheets.sheet import Sheet
from sojourn.sheets.spans import SpanReader

_SIZES = 1e-30, 1e30
_LIKE_AN_ENTRY = re.compile(
    r"(?!.*(date|year$)).*(entry|entered|truncat|start(?!s)|begin|initial|atfirst)|agein$|from$"
)
_LIKE_A_COUNT = re.compile(r"count|qty|quantity|freq(uency)?|n|(number|no)of(units|items|lives)")


def read_table(sheet: Sheet, reading: Reading, by: str | None) -> Records:
    ignored = _check_ignored_columns(sheet)
    time_unit = _time_unit(sheet, reading)
    entry, age = _ages(sheet, time_unit)
    ending = read_endings(sheet)
    group, group_names = read_groups(sheet, by)
    incomplete = np.isnan(age) | (ending == UNKNOWN)
    if incomplete.all():
        raise InputError(f"{sheet.source} has no row with both an age and whether it failed.")
    if (ending == UNKNOWN).any() and not (ending > Ending.FAILED).any():
        raise InputError(
            f"{sheet.where((ending == UNKNOWN).argmax())}: failed is empty, and no row says no. "
            "If an empty cell means that the unit has not failed, write no in it."
        )
    unwatched = _unwatched(Lives(entry, age, ending), incomplete)

    names, name = None, sheet.row_numbers
    if "unit" in sheet:
        names = [*sorted_labels([sheet["unit"]], sheet.source), "(no name)"]
        name = codes_of(sheet["unit"], names)
        if (name >= 0).all():
            ending = settled_by_order(ending, group * np.int64(len(names)) + name, entry, age)
    running = ((ending == Ending.RUNNING) | (ending == Ending.UNSTATED)) & ~incomplete
    in_service = InService(
        name[running],
        age[running],
        np.zeros(running.sum(), bool),
        group[running],
        unstated=ending[running] == Ending.UNSTATED,
    )
    used = ~(incomplete | unwatched)
    unused = {
        "commented out with #": len(sheet.commented_out),
        "without its age, or whether it failed": int(incomplete.sum()),
        "watched for no time": int(unwatched.sum()),
    }
    return Records(
        source=sheet.source,
        lives=Lives(entry, age, ending)[used],
        group=group[used],
        group_names=group_names,
        in_service=in_service,
        unit_names=names,
        planned_bills=NO_BILLS,
        failure_bills=NO_BILLS,
        time_unit=time_unit,
        as_of=None,
        rows_used=int(used.sum()),
        rows_unused=+Counter(unused),
        notes=[*sheet.notes, *ignored],
        warnings=[],
    )


def _time_unit(sheet: Sheet, reading: Reading) -> str | None:
    """Ages are durations, so their headings may name a unit as those of durations do."""
    names = {"age": "duration", "entry_age": "entry_duration"}
    columns = {new: sheet[name] for name, new in names.items() if name in sheet}
    return settle_time_unit(replace(sheet, columns=columns), reading.time_unit)


def _ages(sheet: Sheet, time_unit: str | None) -> tuple[Floats, Floats]:
    names = [name for name in ("age", "entry_age") if name in sheet]
    numbers = NumberReader(sheet, (sheet[name] for name in names))
    read = {"entry_age": np.zeros(len(sheet))}
    for name in names:
        ages = numbers.column(name, SpanReader(numbers.parse, time_unit, sheet[name].heading).parse)
        if (wrong := (ages != 0) & ((ages < _SIZES[0]) | (ages > _SIZES[1]))).any():
            raise InputError(
                f"{sheet.where(wrong.argmax())}: {name} is {ages[wrong][0]:g}; it must be 0, or "
                f"between {_SIZES[0]:g} and {_SIZES[1]:g}."
            )
        read[name] = ages
    entry, age = np.nan_to_num(read["entry_age"]), read["age"]
    if (wrong := entry > age).any():
        raise InputError(
            f"{sheet.where(wrong.argmax())}: entry_age is {entry[wrong][0]:g}, which is above the age "
            f"{age[wrong][0]:g}. Both count from when the unit was new: entry_age to when watching "
            "began, and age to when it ended."
        )
    return entry, age


def _unwatched(lives: Lives, incomplete: Bools) -> Bools:
    """A life that ends at its entry says nothing, unless it failed when new or rounding hides its time."""
    instant = (lives.age == lives.entry) & ~incomplete
    if coarse_step(lives.age[lives.failed & ~incomplete]):
        return instant & ~lives.failed
    return instant & ~(lives.failed & (lives.age == 0))


def _check_ignored_columns(sheet: Sheet) -> list[str]:
    """A note on the unread columns of numbers. Any that may be late entry or a count of lives is refused."""
    ignored = []
    for column in sheet.unread:
        key, texts = key_of(column.heading), [text for text in column.texts[:1000] if text]
        numeric = texts and all(re.fullmatch(r"[\d.,]+", text) for text in texts)
        if not numeric:
            continue
        if "entry_age" not in sheet and _LIKE_AN_ENTRY.match(key):
            raise InputError(
                f"{sheet.source}: {column.heading!r} may be the age from which each unit was watched. "
                f'If so, give --column "entry_age={column.heading}". If not, start its heading with #.'
            )
        if _LIKE_A_COUNT.fullmatch(key) and texts != ["1"]:
            raise InputError(
                f"{sheet.source}: {column.heading!r} may count the lives that each row stands for. "
                "Give each life its own row, or start that heading with # to ignore it."
            )
        ignored += [repr(column.heading)] * bool(column.heading)
    return [f"Ignored the column(s) {', '.join(ignored)}."] if ignored else []
