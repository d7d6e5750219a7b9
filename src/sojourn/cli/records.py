"""`fit` and `replacement`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.models import OptionInfo

import sojourn
from sojourn.cli import flags
from sojourn.cli.printing import MOST_ROWS, deliver, notes_suffice, refuse_used

TimeUnit = Annotated[
    str | None,
    Option(metavar="UNIT", help="The records' unit of time. Dates become days without it."),
]
DayFirst = Annotated[bool | None, Option("--day-first/--month-first", help="Settles 03/04/2024.")]
AsOf = Annotated[
    str | None, Option(metavar="TIME", help="When observation stopped. By default, the last time.")
]


def fit(
    log: Annotated[Path, Argument(help="An event log (.csv, .xlsx).", show_default=False)],
    as_of: AsOf = None,
    readings: Annotated[
        bool | None,
        Option(
            "--readings/--labels",
            help="Whether states that are numbers are readings to group. By default the log shows.",
        ),
    ] = None,
    encoding: flags.Encoding = None,
    column: flags.Column = None,
    time_unit: TimeUnit = None,
    day_first: DayFirst = None,
    discount_rate: flags.DiscountRate = None,
    discount_factor: flags.DiscountFactor = None,
    terminal: flags.Terminal = None,
    seed: flags.Seed = 0,
    out: flags.Out = None,
    json: flags.Json = False,
) -> None:
    """Recommend the policy that an event log supports."""
    from sojourn.core.storage import plain
    from sojourn.report.records.fit_words import fit_summary
    from sojourn.report.records.saved_fit import SavedFit

    reading = flags.reading(encoding, column, time_unit)
    asked = flags.criterion(discount_rate, discount_factor, terminal, reading)
    asked |= asdict(reading) | {"as_of": as_of, "readings": readings, "day_first": day_first}
    with _reading_records("fit", asked, out):
        fitted = sojourn.fit(log, **asked, seed=seed)
    if out:
        fitted.save(out)
    answer = plain(fitted.to_dict())
    deliver(answer, fit_summary(SavedFit.of(answer), MOST_ROWS), out, as_json=json)


def _types(purpose: str) -> OptionInfo:
    return Option(metavar="TYPE", help=f"A type of work order that {purpose}. Repeatable.")


def _cost(of: str) -> OptionInfo:
    return Option(metavar="C", help=f"The cost of {of}. By default, the work orders' mean.")


def replacement(
    records: Annotated[
        Path, Argument(help="Work orders, or a table of lives (.csv, .xlsx).", show_default=False)
    ],
    planned_cost: Annotated[float | None, _cost("a planned replacement")] = None,
    failure_cost: Annotated[float | None, _cost("a failure, with its replacement")] = None,
    failure: Annotated[list[str] | None, _types("renews a unit after a failure")] = None,
    planned: Annotated[list[str] | None, _types("renews a unit before it fails")] = None,
    installed: Annotated[list[str] | None, _types("puts a new unit into service")] = None,
    retired: Annotated[list[str] | None, _types("takes a unit out of service")] = None,
    law: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="weibull, lognormal, gamma, gompertz or exponential. By default it is chosen.",
        ),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Also answer for each value in this column.")
    ] = None,
    as_of: AsOf = None,
    encoding: flags.Encoding = None,
    column: flags.Column = None,
    time_unit: TimeUnit = None,
    day_first: DayFirst = None,
    discount_rate: flags.DiscountRate = None,
    discount_factor: flags.DiscountFactor = None,
    seed: flags.Seed = 0,
    out: flags.Out = None,
    json: flags.Json = False,
) -> None:
    """Say at what age to replace a unit, what that saves, and how sure it is."""
    from sojourn.report.records.replacement_words import replacement_summary

    asked: dict[str, Any] = asdict(flags.reading(encoding, column, time_unit)) | {
        "planned_cost": planned_cost,
        "failure_cost": failure_cost,
        "failure": failure or None,
        "planned": planned or None,
        "installed": installed or None,
        "retired": retired or None,
        "law": law,
        "by": by,
        "as_of": as_of,
        "day_first": day_first,
        "discount_rate": discount_rate,
        "discount_factor": discount_factor,
    }
    with _reading_records("replacement", asked, out):
        result = sojourn.replacement(records, **asked, seed=seed)
    if out:
        result.save(out)
    deliver(result.to_dict(), replacement_summary(result, MOST_ROWS), out, as_json=json)


@contextmanager
def _reading_records(command: str, asked: Mapping[str, object], out: Path | None) -> Iterator[None]:
    """Refuses a used folder before the work, and keeps the user's flags in a suggested command."""
    from sojourn.records.suggestion import WrongForm

    notes_suffice()
    refuse_used(out)
    try:
        yield
    except WrongForm as error:
        same = error.suggestion.form.command == command
        raise WrongForm(error.suggestion.beside({**(asked if same else {}), "out": out})) from None
