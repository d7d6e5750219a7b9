"""`solve`, `evaluate`, `frontier` and `forecast`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

import sojourn
from sojourn.cli import flags
from sojourn.cli.printing import MOST_ROWS, deliver, notes_suffice, quiet_stdout, refuse_used
from sojourn.core.errors import InputError

Tolerance = Annotated[
    float | None,
    Option(help="The largest error to accept, relative to the answer. By default 1e-8."),
]


def solve(
    problem: flags.Problem,
    discount_rate: flags.DiscountRate = None,
    discount_factor: flags.DiscountFactor = None,
    terminal: flags.Terminal = None,
    start: flags.Start = None,
    horizon: flags.Horizon = None,
    subject_to: Annotated[
        list[str] | None,
        Option(metavar="LIMIT", help='On a measure, such as "down<=0.01". Repeatable.'),
    ] = None,
    rule: Annotated[
        bool, Option("--rule", help="Also give the fewest sentences that come close to the best.")
    ] = False,
    rule_loss: Annotated[
        str | None, Option(metavar="SHARE", help="What the rule may lose. By default 1%.")
    ] = None,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=1,2,4", help="Also solve for these values of the function's argument."
        ),
    ] = None,
    practice: Annotated[
        Path | None, Option(metavar="POLICY", help="Today's policy, to set beside the best one.")
    ] = None,
    options_from: flags.OptionsFrom = None,
    primitives: Annotated[
        bool, Option("--primitives", help="With options, allow the plain actions too.")
    ] = False,
    arguments: flags.Arguments = None,
    encoding: flags.Encoding = None,
    column: flags.Column = None,
    time_unit: flags.TimeUnit = None,
    tolerance: Tolerance = None,
    seed: flags.Seed = 0,
    out: flags.Out = None,
    json: flags.Json = False,
) -> None:
    """Find the best policy of a model, exactly."""
    if vary and len(vary) > 1:
        raise InputError("--vary takes one argument at a time. Set the others with --argument.")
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
            start=start,
            horizon=horizon,
            subject_to=subject_to,
            rule=rule,
            rule_loss=rule_loss,
            vary=vary[0] if vary else None,
            practice=practice,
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
            help="A table with state and action columns, file.py:name, a run, or its best.safetensors.",
        ),
    ],
    discount_rate: flags.DiscountRate = None,
    discount_factor: flags.DiscountFactor = None,
    terminal: flags.Terminal = None,
    horizon: flags.Horizon = None,
    agent: flags.AgentAgain = None,
    steps: Annotated[
        int | None, Option(min=1, help="Simulate at least this many steps, even on a model.")
    ] = None,
    arguments: flags.Arguments = None,
    encoding: flags.Encoding = None,
    column: flags.Column = None,
    time_unit: flags.TimeUnit = None,
    tolerance: Tolerance = None,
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
            horizon=horizon,
            steps=steps,
            seed=seed,
            agent=agent,
            arguments=flags.arguments(arguments),
            **asdict(reading),
        )
        record = worth if isinstance(worth, sojourn.Estimate) else worth.record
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
    tolerance: Annotated[
        float, Option(help="Leave out corners that gain less than this share.")
    ] = 1e-8,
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


def forecast(
    problem: flags.Problem,
    horizon: Annotated[str, Option(metavar="T", help='The period, such as 365 or "1 year".')],
    policy: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="A table, a saved answer or a run. By default the long-run best."
        ),
    ] = None,
    start: flags.Start = None,
    runs: Annotated[
        int | None, Option(min=2, help="How many periods to simulate. By default up to 100,000.")
    ] = None,
    discount_rate: flags.DiscountRate = None,
    discount_factor: flags.DiscountFactor = None,
    terminal: flags.Terminal = None,
    arguments: flags.Arguments = None,
    encoding: flags.Encoding = None,
    column: flags.Column = None,
    time_unit: flags.TimeUnit = None,
    seed: flags.Seed = 0,
    out: flags.Out = None,
    json: flags.Json = False,
) -> None:
    """Show how much the cost and the measures of one period may vary."""
    notes_suffice()
    reading = flags.reading(encoding, column, time_unit)
    refuse_used(out)
    with quiet_stdout():
        found = sojourn.forecast(
            problem,
            horizon,
            policy,
            start=start,
            runs=runs,
            seed=seed,
            discount_rate=discount_rate,
            discount_factor=discount_factor,
            terminal=terminal or None,
            arguments=flags.arguments(arguments),
            **asdict(reading),
        )
        if out:
            found.save(out)
    deliver(found.to_dict(), found.record.summary(MOST_ROWS), out, as_json=json)
