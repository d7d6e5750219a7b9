"""`solve`, `evaluate` and `fit`."""

import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sojourn.cli import flags
from sojourn.cli.printing import MOST_ROWS, deliver, quiet_stdout
from sojourn.report import words
from sojourn.sheets.text import NotUnicodeWarning

Tolerance = Annotated[float, Option(help="The largest error to accept, relative to the answer.")]


def solve(
    problem: flags.Problem,
    discount_rate: flags.DiscountRate = None,
    discount_factor: flags.DiscountFactor = None,
    terminal: flags.Terminal = None,
    options_from: flags.OptionsFrom = None,
    primitives: Annotated[
        bool, Option("--primitives", help="With options, allow the plain actions too.")
    ] = False,
    encoding: flags.Encoding = None,
    column: flags.Column = None,
    time_unit: flags.TimeUnit = None,
    tolerance: Tolerance = 1e-8,
    seed: flags.Seed = 0,
    out: flags.Out = None,
    json: flags.Json = False,
) -> None:
    """Find the best policy of a model, exactly."""
    from sojourn.runs.solving import solve_named

    _notes_suffice()
    reading = flags.reading(encoding, column, time_unit)
    asked = flags.criterion(discount_rate, discount_factor, terminal, reading)
    with quiet_stdout():
        answer = solve_named(
            problem, reading, seed, asked, tolerance, out, options_from, primitives=primitives
        )
    _deliver(answer, out, json)


def evaluate(
    problem: flags.Problem,
    policy: Annotated[
        Path, Option(metavar="FILE", help="A table with state and action columns, or a run.")
    ],
    discount_rate: flags.DiscountRate = None,
    discount_factor: flags.DiscountFactor = None,
    terminal: flags.Terminal = None,
    steps: Annotated[
        int | None, Option(min=1, help="Simulate this many steps, even on a model.")
    ] = None,
    encoding: flags.Encoding = None,
    column: flags.Column = None,
    time_unit: flags.TimeUnit = None,
    tolerance: Tolerance = 1e-8,
    seed: flags.Seed = 0,
    out: flags.Out = None,
    json: flags.Json = False,
) -> None:
    """Price a policy: on a model exactly, beside the best one, and otherwise by simulation."""
    from sojourn.runs.solving import evaluate_named

    reading = flags.reading(encoding, column, time_unit)
    asked = flags.criterion(discount_rate, discount_factor, terminal, reading)
    with quiet_stdout():
        answer = evaluate_named(problem, policy, reading, seed, asked, tolerance, out, steps)
    _deliver(answer, out, json)


def _notes_suffice() -> None:
    """The answer's notes say that its file was not Unicode, so a warning would say it twice."""
    warnings.simplefilter("ignore", NotUnicodeWarning)


def _deliver(answer: dict[str, Any], out: Path | None, json: bool) -> None:
    deliver(answer, words.solution_summary(answer, MOST_ROWS), out, as_json=json)


def fit(
    log: Annotated[Path, Argument(help="An event log (.csv, .xlsx).", show_default=False)],
    encoding: flags.Encoding = None,
    column: flags.Column = None,
    time_unit: Annotated[
        str | None,
        Option(metavar="UNIT", help="The log's unit of time. Dates become days without it."),
    ] = None,
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="Settles 03/04/2024.")
    ] = None,
    discount_rate: flags.DiscountRate = None,
    discount_factor: flags.DiscountFactor = None,
    terminal: flags.Terminal = None,
    seed: flags.Seed = 0,
    out: flags.Out = None,
    json: flags.Json = False,
) -> None:
    """Recommend the policy that an event log supports."""
    from sojourn.runs.fitted import fit_named

    _notes_suffice()
    reading = flags.reading(encoding, column, time_unit)
    asked = flags.criterion(discount_rate, discount_factor, terminal, reading)
    answer = fit_named(log, out, **asdict(reading), day_first=day_first, seed=seed, **asked)
    deliver(answer, words.fit_summary(answer, MOST_ROWS), out, as_json=json)
