"""`solve`, `evaluate` and `frontier`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

import sojourn
from sojourn.cli import flags
from sojourn.cli.printing import MOST_ROWS, deliver, notes_suffice, quiet_stdout, refuse_used

Tolerance = Annotated[float, Option(help="The largest error to accept, relative to the answer.")]


def solve(
    problem: flags.Problem,
    discount_rate: flags.DiscountRate = None,
    discount_factor: flags.DiscountFactor = None,
    terminal: flags.Terminal = None,
    subject_to: Annotated[
        list[str] | None,
        Option(metavar="LIMIT", help='On a measure, such as "down<=0.01". Repeatable.'),
    ] = None,
    options_from: flags.OptionsFrom = None,
    primitives: Annotated[
        bool, Option("--primitives", help="With options, allow the plain actions too.")
    ] = False,
    arguments: flags.Arguments = None,
    encoding: flags.Encoding = None,
    column: flags.Column = None,
    time_unit: flags.TimeUnit = None,
    tolerance: Tolerance = 1e-8,
    seed: flags.Seed = 0,
    out: flags.Out = None,
    json: flags.Json = False,
) -> None:
    """Find the best policy of a model, exactly."""
    notes_suffice()
    reading = flags.reading(encoding, column, time_unit)
    refuse_used(out)
    with quiet_stdout():
        solution = sojourn.solve(
            problem,
            discount_rate=discount_rate,
            discount_factor=discount_factor,
            terminal=terminal or None,
            tolerance=tolerance,
            subject_to=subject_to,
            options_from=options_from,
            primitives=primitives,
            seed=seed,
            arguments=flags.arguments(arguments),
            **asdict(reading),
        )
        record = solution.record
        if out:
            solution.save(out)
    deliver(record.to_dict(), record.summary(MOST_ROWS), out, as_json=json)


def evaluate(
    problem: flags.Problem,
    policy: Annotated[
        Path,
        Option(
            metavar="FILE",
            help="A table with state and action columns, a run, or its best.safetensors.",
        ),
    ],
    discount_rate: flags.DiscountRate = None,
    discount_factor: flags.DiscountFactor = None,
    terminal: flags.Terminal = None,
    agent: flags.AgentAgain = None,
    steps: Annotated[
        int | None, Option(min=1, help="Simulate this many steps, even on a model.")
    ] = None,
    arguments: flags.Arguments = None,
    encoding: flags.Encoding = None,
    column: flags.Column = None,
    time_unit: flags.TimeUnit = None,
    tolerance: Tolerance = 1e-8,
    seed: Annotated[
        int | None,
        Option(min=0, help="Seeds a simulation, and draws a map's goal in place of the run's."),
    ] = None,
    out: flags.Out = None,
    json: flags.Json = False,
) -> None:
    """Price a policy: on a model exactly, beside the best one, and otherwise by simulation."""
    reading = flags.reading(encoding, column, time_unit)
    refuse_used(out)
    with quiet_stdout():
        worth = sojourn.evaluate(
            problem,
            policy,
            discount_rate=discount_rate,
            discount_factor=discount_factor,
            terminal=terminal or None,
            tolerance=tolerance,
            steps=steps,
            seed=seed,
            agent=agent,
            arguments=flags.arguments(arguments),
            **asdict(reading),
        )
        record = worth.record if isinstance(worth, sojourn.Solution) else worth
        if out:
            worth.save(out)
    deliver(record.to_dict(), record.summary(MOST_ROWS), out, as_json=json)


def frontier(
    problem: flags.Problem,
    measure: Annotated[str, Option(metavar="NAME", help="The measure to trade against the cost.")],
    more: Annotated[
        bool, Option("--more", help="More of the measure is better, not less.")
    ] = False,
    discount_rate: flags.DiscountRate = None,
    discount_factor: flags.DiscountFactor = None,
    terminal: flags.Terminal = None,
    arguments: flags.Arguments = None,
    encoding: flags.Encoding = None,
    column: flags.Column = None,
    time_unit: flags.TimeUnit = None,
    tolerance: Tolerance = 1e-8,
    out: flags.Out = None,
    json: flags.Json = False,
) -> None:
    """Show the best cost for each limit on one measure."""
    notes_suffice()
    reading = flags.reading(encoding, column, time_unit)
    refuse_used(out)
    with quiet_stdout():
        found = sojourn.frontier(
            problem,
            measure,
            more=more,
            discount_rate=discount_rate,
            discount_factor=discount_factor,
            terminal=terminal or None,
            tolerance=tolerance,
            arguments=flags.arguments(arguments),
            **asdict(reading),
        )
        if out:
            found.save(out)
    deliver(found.to_dict(), found.record.summary(MOST_ROWS), out, as_json=json)
