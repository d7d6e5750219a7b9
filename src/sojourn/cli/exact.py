"""`solve` and `evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sojourn.cli import flags
from sojourn.cli.printing import MOST_ROWS, deliver, notes_suffice, quiet_stdout
from sojourn.report import words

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
    from sojourn.api.solve import solve_named

    notes_suffice()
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
    from sojourn.api.solve import evaluate_named

    reading = flags.reading(encoding, column, time_unit)
    asked = flags.criterion(discount_rate, discount_factor, terminal, reading)
    with quiet_stdout():
        answer = evaluate_named(problem, policy, reading, seed, asked, tolerance, out, steps)
    _deliver(answer, out, json)


def _deliver(answer: dict[str, Any], out: Path | None, json: bool) -> None:
    deliver(answer, words.solution_summary(answer, MOST_ROWS), out, as_json=json)
