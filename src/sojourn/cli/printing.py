"""Output for people, and for programs."""

import json
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from io import TextIOWrapper
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from typer import Exit

from sojourn.core.errors import Interrupted
from sojourn.core.labels import printable
from sojourn.results.record import Json
from sojourn.results.summary import Summary, Table
from sojourn.sheets.text import NotUnicodeWarning

MOST_ROWS = 40


def console() -> Console:
    # Labels are the user's text, so nothing in them is markup.
    return Console(
        markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 200
    )


def tell(message: str) -> None:
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


@contextmanager
def safe_streams() -> Iterator[None]:
    """Letters that the output's encoding lacks are spelt out, and warnings are plain lines."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
        yield


def notes_suffice() -> None:
    """The answer's notes say that its file was not Unicode, so a warning would say it twice."""
    warnings.simplefilter("ignore", NotUnicodeWarning)


@contextmanager
def quiet_stdout() -> Iterator[None]:
    """Send what a user's model or a native library prints to standard error."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    except Interrupted as stop:  # said here, since Typer would swallow the message
        tell(str(stop))
        raise Exit(130) from None
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def refuse_used(out: Path | None) -> None:
    """Before the work, and not once it is done."""
    from sojourn.core.storage import refuse_if_used  # NumPy is slow to load

    if out:
        refuse_if_used(out)


def print_json(content: Json) -> None:
    print(json.dumps(content, allow_nan=False))


def print_summary(summary: Summary, saved: Path | None) -> None:
    out, facts = console(), Grid.grid(padding=(0, 2))
    out.print(printable(summary.answer), style="bold", end="\n\n")
    if summary.stakes:
        out.print(*map(printable, summary.stakes), sep="\n", end="\n\n")
    for warning in summary.warnings:
        out.print(printable(f"Check first. {warning}"), style="yellow", end="\n\n")
    for table in summary.decisions:
        _print_captioned(table, saved)
    facts.add_column(style="bold", no_wrap=True)
    facts.add_column(overflow="fold")
    for fact in [*summary.facts, *[("Saved", str(saved))] * bool(saved)]:
        facts.add_row(*map(printable, fact))
    out.print(facts)
    for table in summary.tables:
        out.print()
        _print_captioned(table, saved)


def _print_captioned(table: Table, saved: Path | None) -> None:
    console().print(printable(table.caption))
    print_table(table)
    if table.hidden:
        rest = f"see {saved}" if saved else "save them all with --out"
        console().print(printable(f"{table.hidden:,} more rows: {rest}."))


def print_table(table: Table) -> None:
    grid = Grid(box=box.SIMPLE_HEAD, pad_edge=False)
    for place, heading in enumerate(table.headings):
        grid.add_column(
            printable(heading),
            justify="right" if place >= table.numeric_from else "left",
            overflow="fold",
        )
    for row in table.rows:
        grid.add_row(*map(printable, row))
    console().print(grid)


def deliver(saved: Json, summary: Summary, folder: Path | None, *, as_json: bool) -> None:
    if as_json:
        print_json(saved)
    else:
        print_summary(summary, folder)
