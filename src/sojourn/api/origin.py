"""What an answer records of the question."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

from sojourn.core.criterion import Terms
from sojourn.core.labels import label
from sojourn.core.reading import Reading
from sojourn.results.origin import Origin


def name_of(given: object, otherwise: str) -> str:
    return str(given) if isinstance(given, str | PathLike) else otherwise


def origin_of(given: object, terms: Terms, reading: Reading, time_unit: str | None) -> Origin:
    """`time_unit` is the model's own, if it has one."""
    terminal = terms.terminal
    states: Iterable[Any] = terminal if isinstance(terminal, list | set | frozenset) else [terminal]
    return Origin(
        problem=name_of(given, "model"),
        terminal=None if terminal is None else list(map(label, states)),
        encoding=reading.encoding,
        column=reading.column,
        time_unit=time_unit or reading.time_unit,
    )
