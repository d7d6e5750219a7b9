"""The kinds of saved folder. Each has one JSON file that names its format and version."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

from sojourn.core.errors import InputError, SojournError
from sojourn.core.storage import read_json, write_json

FORMAT_VERSION = 1
RUN, SOLUTION, FIT = "run.json", "solution.json", "fit.json"
SUBGOALS, COMPARISON = "subgoals.json", "comparison.json"
REPLACEMENT, FRONTIER, FORECAST = "replacement.json", "frontier.json", "forecast.json"
LANDMARKS, MOVES = "options.safetensors", "moves.safetensors"
TRIALS, FIGURES, REPORT = "trials", "figures", "report.html"
KINDS = RUN, SOLUTION, FRONTIER, FORECAST, FIT, REPLACEMENT, SUBGOALS, COMPARISON
_ON_EVERY_PAGE = b'<link rel="icon" href="data:,">', b"<h2>To repeat it</h2>"


def versions(*more: str) -> dict[str, str]:
    libraries = "sojourn", "numpy", "scipy", "numba", "gymnasium", *more
    return {"python": python_version()} | {each: version(each) for each in libraries}


def is_report(path: Path) -> bool:
    """Whether this is a page that Sojourn wrote, and so may replace."""
    content = path.read_bytes() if path.is_file() else b""
    return all(mark in content for mark in _ON_EVERY_PAGE)


def write_versioned(path: Path, content: dict[str, Any]) -> None:
    write_json(path, {"format": f"sojourn-{path.stem}", "format_version": FORMAT_VERSION} | content)


@contextmanager
def reading(file: Path, remedy: str = "") -> Iterator[None]:
    """Refuse by name a folder whose files are whole but do not hold what they should."""
    try:
        yield
    except SojournError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{file}, or a file beside it, is damaged: {error!r}.{remedy}") from error


def read_versioned(path: Path) -> dict[str, Any]:
    content = read_json(path)
    kind, number = content.pop("format", None), content.pop("format_version", None)
    if kind != f"sojourn-{path.stem}" or not isinstance(number, int):
        raise InputError(f"{path} is damaged: it does not name its format and version.")
    if number > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {number}, and this Sojourn reads up to "
            f"{FORMAT_VERSION}. Upgrade Sojourn."
        )
    return content
