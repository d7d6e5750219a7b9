"""Warnings that the work orders may not mean what they were taken to."""

import re
from collections.abc import Iterator

import numpy as np

from sojourn.core.arrays import Bools, Ints
from sojourn.records.lives.jobs import Jobs
from sojourn.records.lives.lives import Ending
from sojourn.records.lives.words import number_text
from sojourn.records.timeline import Timeline
from sojourn.sheets.header import key_of
from sojourn.sheets.sheet import Sheet

_ENOUGH_TO_JUDGE = 20
_LONG_SILENCE = 5.0
"""A multiple of the longest gap between two work orders."""
_SUBDIVIDES_UNITS = re.compile(
    r"(site|plant|facility|component|part|position|subsystem)(id|no|name|code)?"
)


def on_a_late_end(sheet: Sheet, timeline: Timeline) -> Iterator[str]:
    times = np.unique(timeline.ticks)
    if (
        len(times) >= _ENOUGH_TO_JUDGE
        and timeline.end - times[-1] > _LONG_SILENCE * np.diff(times).max()
    ):
        yield (
            f"The work orders stop at {sheet['time'].text(timeline.ticks.argmax())}, but every unit "
            f"is taken to have run on without failing until {timeline.end_text}. If the export just "
            "ends there, leave out --as-of."
        )


def on_shared_names(sheet: Sheet, unit: Ints, used: Bools) -> Iterator[str]:
    for column in sheet.unread:
        if _SUBDIVIDES_UNITS.fullmatch(key_of(column.heading)):
            stated = used & ~column.blank()
            pairs = np.unique(unit[stated] * np.int64(len(column.texts)) + column.codes[stated])
            if len(pairs) > 1.2 * len(np.unique(unit[stated])):
                yield (
                    f"Many units appear under more than one {column.heading!r}, and any of their jobs "
                    "is taken to renew the whole. If those are different things, give "
                    f'--by "{column.heading}".'
                )


def on_jobs(jobs: Jobs) -> Iterator[str]:
    if jobs.last.all() and len(jobs.unit) >= _ENOUGH_TO_JUDGE:
        yield (
            "No unit has more than one job, so no life has both a start and an end. Check the column "
            "of units. If each row is a whole life, give a table with its age and whether it failed."
        )
    for ending, kind in ((Ending.PLANNED, "planned"), (Ending.FAILED, "failure")):
        bills = jobs.bills(ending).amount
        if len(bills) >= _ENOUGH_TO_JUDGE and bills.max() > bills.sum() / 2 > 0:
            yield (
                f"One job, at {number_text(bills.max())}, makes up most of the {kind} costs. Correct it "
                "if it is a slip."
            )
