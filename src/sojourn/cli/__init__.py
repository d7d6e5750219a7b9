"""The command line: parsing and printing. Numerical libraries load only once a command runs."""

import sys

import typer

from sojourn.cli import catalogue, exact, records, reports, training
from sojourn.cli.printing import safe_streams, tell
from sojourn.core.errors import InputError, SojournError

app = typer.Typer(
    help="Decisions that take time: solve semi-Markov decision processes, and learn options.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _command in (
    exact.solve,
    exact.evaluate,
    exact.frontier,
    exact.forecast,
    records.fit,
    records.replacement,
    training.subgoals,
    training.train,
    training.resume,
    reports.compare,
    reports.report,
    reports.export,
):
    app.command()(_command)
app.command("list")(catalogue.list_all)


def main() -> None:
    try:
        with safe_streams():
            app(prog_name="sojourn")
    except (SojournError, OSError) as error:
        tell(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
