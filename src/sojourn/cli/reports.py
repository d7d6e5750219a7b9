"""`compare`, `report` and `export`."""

import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import sojourn
from sojourn.cli import flags
from sojourn.cli.printing import deliver, print_json, quiet_stdout
from sojourn.core.errors import TrialsFailed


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
    from sojourn.core.parallel import workers_of

    reading = asdict(flags.reading(encoding, column, time_unit))
    warnings.simplefilter("ignore", TrialsFailed)  # the summary lists them
    with quiet_stdout(), workers_of(jobs, cluster) as workers:
        comparison = sojourn.compare(experiment, **reading, jobs=workers, out=out)
    deliver(
        comparison.result,
        comparison.record.summary(),
        comparison.path,
        as_json=json,
    )
    if comparison.record.failures:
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
    trace: Annotated[
        bool, Option("--trace", help="Also play an episode of a run, and list its steps.")
    ] = False,
    problem: flags.ProblemAgain = None,
    agent: flags.AgentAgain = None,
    tensorboard: Annotated[
        bool, Option("--tensorboard", help="Also write a run's TensorBoard logs.")
    ] = False,
    json: flags.Json = False,
) -> None:
    """Write one self-contained HTML page."""
    from sojourn.training import board
    from sojourn.training.episode import write_trace

    written = {}
    with quiet_stdout():
        if trace:  # first, since it needs no picture and the environment may have none
            written["trace"] = write_trace(sojourn.Run.open(folder, agent).trace(problem), folder)
        if gif:
            written["gif"] = sojourn.Run.open(folder, agent).gif(problem)
        if tensorboard:
            written["tensorboard"] = board.export(sojourn.Run.open(folder))
        written["report"] = sojourn.write_report(folder, out)
    _print_paths(written, json)


def export(
    run: Annotated[Path, Argument(help="The folder of a run with a network.", show_default=False)],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="By default policy.onnx in the folder.")
    ] = None,
    best: Annotated[
        bool, Option("--best", help="The best policy that --eval-every kept, and not the last.")
    ] = False,
    action_mask: Annotated[
        bool | None,
        Option("--action-mask/--no-action-mask", help="Take a mask. By default, only on a model."),
    ] = None,
    network: flags.NetworkAgain = None,
    agent: flags.AgentAgain = None,
    json: flags.Json = False,
) -> None:
    """Write a network policy as an ONNX file, which runs without Sojourn."""
    with quiet_stdout():
        opened = sojourn.Run.open(run, agent, network)
        policy = opened.best_policy if best else opened.policy
        written = policy.to_onnx(
            out or run / ("best.onnx" if best else "policy.onnx"), action_mask=action_mask
        )
    _print_paths({"onnx": written}, json)


def _print_paths(written: dict[str, Path], json: bool) -> None:
    if json:
        print_json({name: str(path) for name, path in written.items()})
    else:
        print(*written.values(), sep="\n")
