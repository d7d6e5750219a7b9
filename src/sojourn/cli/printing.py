"""Output for people, and for programs."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

MOST_ROWS = 40


def console() -> Console:
    # Labels are the user's text, so nothing in them is markup.
    return Console(
        markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 200
    )


@contextmanager
def quiet_stdout() -> Iterator[None]:
    """Send what a user's model or a native library prints to standard error."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def print_json(content: dict[str, Any]) -> None:
    print(json.dumps(content, allow_nan=False))


def text(value: Any, digits: int = 7) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    if isinstance(value, list | tuple):
        return ", ".join(text(part, digits) for part in value)
    return "" if value is None else str(value)


def print_facts(facts: Iterable[tuple[str, str]]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for fact in facts:
        table.add_row(*fact)
    console().print(table)


def print_table(
    headings: Sequence[str], rows: Sequence[Sequence[Any]], numeric_from: int = 99
) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for place, heading in enumerate(headings):
        table.add_column(
            heading, justify="right" if place >= numeric_from else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(text, row))
    console().print(table)
