"""`compare` and `report`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from sojourn.cli import flags
from sojourn.cli.printing import deliver, print_json, quiet_stdout
from sojourn.report import words


def compare(
    experiment: Annotated[Path, Argument(help="A TOML file.", show_default=False)],
    encoding: flags.Encoding = None,
    column: flags.Column = None,
    time_unit: flags.TimeUnit = None,
    jobs: flags.Jobs = None,
    cluster: flags.Cluster = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Trials already there are kept.")
    ] = None,
    json: flags.Json = False,
) -> None:
    """Train problems × agents × settings × seeds at equal budgets, and compare them."""
    from sojourn.api import compare as comparing
    from sojourn.core.parallel import workers_of

    reading = asdict(flags.reading(encoding, column, time_unit))
    with quiet_stdout(), workers_of(jobs, cluster) as workers:
        comparison = comparing.compare(experiment, **reading, jobs=workers, out=out)
    deliver(
        comparison.result,
        words.comparison_summary(comparison.result),
        comparison.path,
        as_json=json,
    )
    if comparison.result["failures"]:
        raise Exit(1)


def report(
    folder: Annotated[
        Path,
        Argument(help="A folder saved with --out, or a run.", show_default=False),
    ],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="By default report.html in the folder.")
    ] = None,
    gif: Annotated[
        bool, Option("--gif", help="First play an episode of a run, and include it.")
    ] = False,
    problem: flags.ProblemAgain = None,
    tensorboard: Annotated[
        bool, Option("--tensorboard", help="Also write a run's TensorBoard logs.")
    ] = False,
    json: flags.Json = False,
) -> None:
    """Write one self-contained HTML page."""
    from sojourn.report.folders import write_report
    from sojourn.training import board
    from sojourn.training.run import Run

    written = {}
    with quiet_stdout():
        if gif:
            written["gif"] = Run.open(folder).gif(problem)
        if tensorboard:
            written["tensorboard"] = board.export(Run.open(folder))
        written["report"] = write_report(folder, out)
    if json:
        print_json({name: str(path) for name, path in written.items()})
    else:
        print(*written.values(), sep="\n")
