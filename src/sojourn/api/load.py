"""`load`."""

from os import PathLike
from typing import Any

from sojourn.core.reading import Reading
from sojourn.problems.loading import Arguments, as_subject


def load(
    problem: str | PathLike[str],
    reading: Reading | None = None,
    *,
    arguments: Arguments | None = None,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
) -> Any:
    """What a name stands for.

    Args:
        problem: A built-in name, a table, a map, a Gymnasium id, or `file.py:name`.
        reading: The last three arguments as one object, such as a run's `manifest.reading`.
        arguments: Keywords for `gymnasium.make`, or for the function that the name stands for.
        encoding: For a file that is neither Unicode nor Windows-1252.
        column: Maps Sojourn's names for columns to the table's headings.
        time_unit: The model's unit of time, such as `day`.

    Returns:
        An SMDP, a Dynamics, a Grid, or a function that makes a Gymnasium environment. The name decides
        which, so a type checker cannot know.
    """
    return as_subject(problem, reading or Reading(encoding, column, time_unit), arguments)
