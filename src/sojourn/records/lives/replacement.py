"""`replacement`: from lives or work orders to the age at which to replace a unit."""

from dataclasses import asdict, replace
from numbers import Integral
from pathlib import PurePath

from pydantic_core import to_jsonable_python

from sojourn.core.blas import one_blas_thread
from sojourn.core.criterion import Terms
from sojourn.core.errors import InputError
from sojourn.core.reading import Reading
from sojourn.core.storage import plain
from sojourn.records.forms import LIVES, WORK_ORDERS, read_records
from sojourn.records.lives.advice import Question
from sojourn.records.lives.costs import Cost
from sojourn.records.lives.fleet import advise_fleet
from sojourn.records.lives.laws import law_named
from sojourn.records.lives.orders import read_orders
from sojourn.records.lives.result import Replacement
from sojourn.records.lives.table import read_table
from sojourn.records.lives.work_types import Role, Types
from sojourn.records.timeline import AsOf
from sojourn.sheets.measures import currency_of
from sojourn.sheets.reader import Tabular


def replacement(
    records: Tabular,
    *,
    planned_cost: float | None = None,
    failure_cost: float | None = None,
    law: str | None = None,
    by: str | None = None,
    failure: Types = None,
    planned: Types = None,
    installed: Types = None,
    retired: Types = None,
    as_of: AsOf | None = None,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
    day_first: bool | None = None,
    discount_rate: float | str | None = None,
    discount_factor: float | None = None,
    seed: int = 0,
) -> Replacement:
    """The age at which to replace a unit, what that saves, and how sure it is.

    The records have either a row for each life, with `age`, `failed` and optionally `entry_age` and
    `unit`; or a row for each work order, with `unit`, `time`, `type` and optionally `cost`.

    Args:
        records: A CSV file, a workbook or a DataFrame.
        planned_cost: What a replacement before failure costs. By default, the work orders' mean.
        failure_cost: The whole cost of a failure, with its replacement. By default, the work orders' mean.
        law: exponential, weibull, gamma, lognormal or gompertz. By default it is chosen. With a
            named law the age is its plain optimum, whatever the logged practice.
        by: The heading of a column. Each of its values gets its own answer, in `groups`.
        failure: The type, or types, of work order that renew a unit after a failure.
        planned: The types that renew a unit before it fails.
        installed: The types that put a new unit into service.
        retired: The types that take a unit out of service.
        as_of: When the work orders stop. By default, their last time.
        encoding: The encoding of a file that is neither Unicode nor Windows-1252.
        column: Your heading for each of our column names, as in `{"unit": "Asset"}`.
        time_unit: The unit of the ages. Dates become days, unless this names another unit.
        day_first: Whether the day comes first in dates such as 03/04/2024.
        discount_rate: A rate per unit of time, or text such as "8%/year". By default costs are averaged.
        discount_factor: The discount as a factor per unit of time, in place of `discount_rate`.
        seed: Seeds the random draws behind the intervals.

    Returns:
        The verdict and age, their cost and saving with 95% intervals, and the units now due.
    """
    stated_planned = None if planned_cost is None else Cost.stated(planned_cost, "planned")
    stated_failure = None if failure_cost is None else Cost.stated(failure_cost, "failure")
    family = None if law is None else law_named(law)
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed is {seed!r}; it must be a whole number ≥ 0.")
    if not isinstance(by, str | None):
        raise InputError(f"by is {by!r:.80}. Give the heading of one column.")
    types = {
        Role.FAILURE: failure,
        Role.PLANNED: planned,
        Role.INSTALLED: installed,
        Role.RETIRED: retired,
    }
    reading = Reading(encoding, column, time_unit)
    form, sheet = read_records(records, (LIVES, WORK_ORDERS), reading, [] if by is None else [by])
    if form is WORK_ORDERS:
        read = read_orders(sheet, reading, types, by, day_first, as_of)
    else:
        flags = {role.name.lower(): each for role, each in types.items()} | {"as-of": as_of}
        _refuse_for_lives(sheet.source, [flag for flag, each in flags.items() if each is not None])
        if stated_planned is None or stated_failure is None:
            raise InputError(
                f"{sheet.source} is a table of lives, which has no costs. Give both --planned-cost "
                "and --failure-cost."
            )
        read = read_table(sheet, reading, by)
    currency = currency_of(sheet)
    del sheet  # the texts of a large file outweigh all that follows

    criterion = Terms(discount_rate, discount_factor).criterion(
        ends=False, time_unit=read.time_unit
    )
    question = Question(family, criterion.rate, read.time_unit, int(seed))
    with one_blas_thread():
        whole = advise_fleet(read, None, stated_planned, stated_failure, question)
        groups = {
            name: advise_fleet(read, group, stated_planned, stated_failure, question)
            for group, name in enumerate(read.group_names)
            if group in read.group or group in read.in_service.group
        }
    settings = asdict(reading) | {role.name.lower(): each for role, each in types.items()}
    settings |= {"planned_cost": planned_cost, "failure_cost": failure_cost, "law": law, "by": by}
    settings |= {"as_of": as_of, "day_first": day_first, "seed": seed}
    whole = replace(whole, notes=whole.notes + read.notes, warnings=read.warnings + whole.warnings)
    return Replacement(
        **vars(whole),
        problem=PurePath(read.source).name,
        criterion=criterion.name,
        discount_rate=criterion.rate,
        time_unit=read.time_unit,
        currency=currency,
        as_of=read.as_of,
        rows_used=read.rows_used,
        rows_unused=dict(read.rows_unused),
        by=by,
        groups=groups,
        settings=to_jsonable_python(plain(settings), fallback=str),
    )


def _refuse_for_lives(source: str, flags: list[str]) -> None:
    if flags:
        raise InputError(
            f"--{flags[0]} is for work orders, and {source} is a table of lives, with the columns age "
            "and failed. Leave it out."
        )
