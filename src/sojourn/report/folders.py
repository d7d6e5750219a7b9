"""`report`: the page of any saved folder. It reads files, and imports nothing that they name."""

from os import PathLike
from pathlib import Path

from pydantic import TypeAdapter

from sojourn.core import formats
from sojourn.core.errors import InputError
from sojourn.core.storage import replacing
from sojourn.records.lives.result import Replacement
from sojourn.report import figures, words
from sojourn.report.page import page
from sojourn.report.records.fit_figures import fit_figures
from sojourn.report.records.fit_words import fit_summary
from sojourn.report.records.replacement_figures import replacement_figures
from sojourn.report.records.replacement_words import replacement_summary
from sojourn.report.records.saved_fit import SavedFit
from sojourn.training.run import GIF, Run

REPORT = "report.html"
_MOST_ROWS, _MOST_ROWS_TO_PRINT = 1000, 60
_ON_EVERY_PAGE = b'<link rel="icon" href="data:,">', b"<h2>To repeat it</h2>"


def write_report(folder: str | PathLike[str], out: str | PathLike[str] | None = None) -> Path:
    """Write the page of any saved folder; by default as its `report.html`."""
    folder = Path(folder)
    file = next((folder / name for name in formats.KINDS if (folder / name).is_file()), None)
    if file is None and (folder / formats.TRIALS).is_dir():
        raise InputError(f"{folder} has not finished. Run sojourn compare again.")
    if file is None:
        raise InputError(
            f"{folder} holds no saved result: it has none of {', '.join(formats.KINDS)}."
        )
    return _write_page(file, Path(out or folder / REPORT))


def write_unsaved_page(kind: str, saved: words.Saved, out: str | PathLike[str] | None) -> Path:
    """The page of what would be `saved` in the JSON file `kind`. `out` is a file or a folder."""
    target = Path(out or ".")
    return _write_page(Path(kind), target / REPORT if target.is_dir() else target, saved)


def _write_page(file: Path, target: Path, saved: words.Saved | None = None) -> Path:
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The page's name must end in .html, and {target} does not.")
    if not target.parent.is_dir():
        raise InputError(f"{target} cannot be written: there is no such folder.")
    if target.exists() and not is_report(target):
        raise InputError(
            f"{target} already exists, and is not a page of Sojourn's. Choose another --out."
        )
    with formats.reading(file):
        html = _page_of(file, saved or formats.read_versioned(file))
    with replacing(target) as partial:
        partial.write_text(html, "utf-8")
    return target


def is_report(path: Path) -> bool:
    content = path.read_bytes() if path.is_file() else b""
    return all(mark in content for mark in _ON_EVERY_PAGE)


def _page_of(file: Path, saved: words.Saved) -> str:
    gif = None
    match file.name:
        case formats.RUN:
            run, film = Run.open(file.parent), file.with_name(GIF)
            gif = film.read_bytes() if film.is_file() else None
            saved |= {key: run.result[key] for key in ("criterion", "discount_rate")}
            summary = words.run_summary(saved, run.result, _MOST_ROWS)
            drawn = figures.run_figures(saved, run.result, run.metrics, run.stored_policy.export())
        case formats.SOLUTION:
            summary = words.solution_summary(saved, _MOST_ROWS)
            drawn = figures.solution_figures(saved)
        case formats.FIT:
            fit = SavedFit.of(saved)
            summary, drawn = fit_summary(fit, _MOST_ROWS_TO_PRINT), fit_figures(fit)
        case formats.REPLACEMENT:
            result = TypeAdapter(Replacement).validate_python(saved)
            summary = replacement_summary(result, _MOST_ROWS_TO_PRINT)
            drawn = replacement_figures(result)
        case formats.SUBGOALS:
            summary, drawn = words.subgoals_summary(saved), figures.subgoal_figures(saved)
        case _:
            summary, drawn = words.comparison_summary(saved), figures.comparison_figures(saved)
    return page(summary, drawn, saved, gif)
