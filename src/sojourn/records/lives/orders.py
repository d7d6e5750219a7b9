"""A table with a row for each work order."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sojourn.core.arrays import Bools, Floats
from sojourn.core.errors import InputError
from sojourn.core.labels import counted
from sojourn.core.reading import Reading
from sojourn.core.units import SECONDS_IN
from sojourn.records.labels import codes_of, sorted_labels
from sojourn.records.lives import order_warnings
from sojourn.records.lives.groups import group_orders
from sojourn.records.lives.histories import Histories
from sojourn.records.lives.jobs import Jobs, Orders, true_duplicates
from sojourn.records.lives.lives import Ending, Records
from sojourn.records.lives.outliers import refuse_outlying_times
from sojourn.records.lives.work_types import Role, Types, read_roles
from sojourn.records.timeline import AsOf, read_timeline
from sojourn.sheets.header import key_of
from sojourn.sheets.numbers import NumberReader
from sojourn.sheets.sheet import Sheet

_CANCELLED = re.compile(
    r"^can$|\b(cancell?ed|cancel|cncl|void(ed)?|rejected|deleted)\b", re.IGNORECASE
)


def read_orders(
    sheet: Sheet,
    reading: Reading,
    types: Mapping[Role, Types],
    by: str | None,
    day_first: bool | None,
    as_of: AsOf | None,
) -> Records:
    unused = Counter({"commented out with #": len(sheet.commented_out)})
    cancelled = _cancelled(sheet)
    incomplete = (sheet["unit"].blank() | sheet["time"].blank()) & ~cancelled
    if (incomplete | cancelled).all():
        raise InputError(
            f"{sheet.source} has no row with both a unit and a time, and not cancelled."
        )
    unused["without its unit or time"] = int(incomplete.sum())
    unused["cancelled, by its status"] = int(cancelled.sum())
    sheet = _taking(sheet, ~(incomplete | cancelled))
    role, notes = read_roles(sheet, types)
    numbers = NumberReader(sheet, [sheet["cost"]] if "cost" in sheet else [])
    timeline = read_timeline(sheet, numbers, reading, day_first, as_of)
    renewing = (role == Role.FAILURE) | (role == Role.PLANNED)
    refuse_outlying_times(sheet, timeline.ticks, renewing, end_given=as_of is not None)
    names = sorted_labels([sheet["unit"]], sheet.source)
    grouping = group_orders(sheet, by, codes_of(sheet["unit"], names), names, role != Role.OTHER)

    origin = timeline.ticks.min()
    orders = Orders(
        grouping.unit,
        (timeline.ticks - origin).astype(float),
        role,
        _costs(sheet, numbers, role != Role.OTHER),
        grouping.group,
    )
    used, seen = np.ones(len(sheet), bool), timeline.ticks <= timeline.end
    for reason, rows in {
        "after the end of observation": ~seen,
        "an exact repeat of another row": true_duplicates(orders, _repeats(sheet)),
        "of a type that does not renew the unit": role == Role.OTHER,
    }.items():
        unused[reason] = int((rows & used).sum())
        used &= ~rows
    if not used.any():
        raise InputError(
            f"{sheet.source} has no work order that renews a unit by {timeline.end_text}."
        )

    units_in_a_day = SECONDS_IN["day"] / SECONDS_IN.get(timeline.time_unit or "", np.inf)
    jobs = Jobs.of(orders[used], units_in_a_day * timeline.ticks_per_unit)
    histories = Histories.of(
        jobs, orders[seen], float(timeline.end - origin), timeline.ticks_per_unit
    )
    return Records(
        source=sheet.source,
        lives=histories.lives,
        group=histories.group,
        group_names=grouping.group_names,
        in_service=histories.in_service,
        unit_names=grouping.unit_names,
        planned_bills=jobs.bills(Ending.PLANNED),
        failure_bills=jobs.bills(Ending.FAILED),
        time_unit=timeline.time_unit,
        as_of=timeline.end_text,
        rows_used=int(used.sum()),
        rows_unused=+unused,
        notes=[
            *sheet.notes,
            *notes,
            *grouping.notes,
            *histories.notes,
            *_notes_on(jobs, int(used.sum())),
        ],
        warnings=[
            *order_warnings.on_a_late_end(sheet, timeline),
            *order_warnings.on_shared_names(sheet, orders.unit, used),
            *order_warnings.on_jobs(jobs),
        ],
    )


def _taking(sheet: Sheet, rows: Bools) -> Sheet:
    return replace(
        sheet,
        columns={name: column.taking(rows) for name, column in sheet.columns.items()},
        others=[column.taking(rows) for column in sheet.others],
        leftmost=sheet.leftmost.taking(rows),
        row_numbers=sheet.row_numbers[rows],
    )


def _cancelled(sheet: Sheet) -> Bools:
    cancelled = np.zeros(len(sheet), bool)
    for column in sheet.unread:
        if "status" in key_of(column.heading):
            cancelled |= column.where(_CANCELLED.search)
    return cancelled


def _costs(sheet: Sheet, numbers: NumberReader, needed: Bools) -> Floats:
    costs = np.full(len(sheet), np.nan)
    if "cost" in sheet and needed.any():
        column, rows = sheet["cost"].taking(needed), sheet.row_numbers[needed]
        priced = replace(sheet, columns={"cost": column}, row_numbers=rows)
        costs[needed] = NumberReader(priced, numbers.evidence).column("cost")
    return costs


def _repeats(sheet: Sheet) -> Bools:
    """The rows that are the same as an earlier one in every column, but for pandas' unnamed index."""
    named = [c for c in sheet.others if not re.fullmatch(r"(unnamed\d*)?", key_of(c.heading))]
    columns = [column.codes for column in (*sheet.columns.values(), *named)]
    order = np.lexsort(columns)
    repeats = np.zeros(len(sheet), bool)
    repeats[order[1:]] = np.all([np.diff(codes[order]) == 0 for codes in columns], axis=0)
    return repeats


def _notes_on(jobs: Jobs, orders: int) -> list[str]:
    notes = []
    if joined := orders - len(jobs.unit):
        notes.append(
            f"Joined {counted(joined, 'work order')} to another on the same unit and occasion, as one "
            "job with their total cost. It is a failure if any of them is."
        )
    priced = jobs.cost[jobs.ending != Ending.WITHDRAWN]
    if 0 < (unpriced := int(np.isnan(priced).sum())) < len(priced):
        notes.append(f"The mean costs leave out {counted(unpriced, 'job')} with no cost.")
    if free := int(np.sum(priced == 0)):
        notes.append(
            f"The mean costs include {counted(free, 'job')} at 0. Leave a cost empty if it is unknown."
        )
    return notes
