"""`report`: the page of any saved folder. It reads files, and imports nothing that they name."""

from os import PathLike
from pathlib import Path

from sojourn.errors import InputError
from sojourn.report import figures, words
from sojourn.report.page import page
from sojourn.runs import formats
from sojourn.runs.run import GIF, Run
from sojourn.storage import replacing

REPORT = "report.html"
_MOST_ROWS = 1000
_ON_EVERY_PAGE = b'<link rel="icon" href="data:,">', b"<h2>To repeat it</h2>"


def write_report(folder: str | PathLike[str], out: str | PathLike[str] | None = None) -> Path:
    """Write the page of a solution, fit, subgoals, run or comparison; by default as its `report.html`."""
    folder = Path(folder)
    file = next((folder / name for name in formats.KINDS if (folder / name).is_file()), None)
    if file is None and (folder / formats.TRIALS).is_dir():
        raise InputError(f"{folder} has not finished. Run sojourn compare again.")
    if file is None:
        raise InputError(
            f"{folder} holds no saved result: it has none of {', '.join(formats.KINDS)}."
        )
    if out and Path(out).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The page's name must end in .html, and {out} does not.")
    if out and not Path(out).parent.is_dir():
        raise InputError(f"{out} cannot be written: there is no such folder.")
    target = Path(out or folder / REPORT)
    if target.exists() and not is_report(target):
        raise InputError(
            f"{target} already exists, and is not a page of Sojourn's. Choose another --out."
        )
    with formats.reading(file):
        html = _page_of(file)
    with replacing(target) as partial:
        partial.write_text(html, "utf-8")
    return target


def is_report(path: Path) -> bool:
    content = path.read_bytes() if path.is_file() else b""
    return all(mark in content for mark in _ON_EVERY_PAGE)


def _page_of(file: Path) -> str:
    saved, gif = formats.read_versioned(file), file.with_name(GIF)
    match file.name:
        case formats.RUN:
            run = Run.open(file.parent)
            saved |= {key: run.result[key] for key in ("criterion", "discount_rate")}
            summary = words.run_summary(saved, run.result, _MOST_ROWS)
            drawn = figures.run_figures(saved, run.result, run.metrics, run.stored_policy)
        case formats.SOLUTION:
            summary = words.solution_summary(saved, _MOST_ROWS)
            drawn = figures.solution_figures(saved)
        case formats.FIT:
            summary, drawn = words.fit_summary(saved, _MOST_ROWS), figures.solution_figures(saved)
        case formats.SUBGOALS:
            summary, drawn = words.subgoals_summary(saved), figures.subgoal_figures(saved)
        case _:
            summary, drawn = words.comparison_summary(saved), figures.comparison_figures(saved)
    return page(summary, drawn, saved, gif.read_bytes() if gif.is_file() else None)
