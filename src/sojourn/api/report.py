"""`write_report`. It reads saved files, and imports nothing that they name."""

from os import PathLike
from pathlib import Path

from sojourn.core import formats
from sojourn.core.errors import InputError
from sojourn.report.comparison_folder import report_comparison
from sojourn.report.forecast_folder import forecast_page
from sojourn.report.frontier_folder import frontier_page
from sojourn.report.records.fit_folder import fit_page
from sojourn.report.records.replacement_folder import replacement_page
from sojourn.report.run_folder import report_run
from sojourn.report.solution_folder import solution_page
from sojourn.report.subgoals_folder import subgoals_page
from sojourn.training.folder import RunFolder

_PAGES = {
    formats.SOLUTION: solution_page,
    formats.FRONTIER: frontier_page,
    formats.FORECAST: forecast_page,
    formats.FIT: fit_page,
    formats.REPLACEMENT: replacement_page,
}


def write_report(folder: str | PathLike[str], out: str | PathLike[str] | None = None) -> Path:
    """Write the HTML page of any saved folder, and return its path.

    Args:
        folder: What `--out` or `save` wrote, or a run.
        out: The page's file. By default it is `report.html` in that folder.
    """
    folder = Path(folder)
    name = next((name for name in formats.KINDS if (folder / name).is_file()), None)
    if name is None and (folder / formats.TRIALS).is_dir():
        raise InputError(f"{folder} has not finished. Run sojourn compare again.")
    if name is None:
        raise InputError(
            f"{folder} holds no saved result: it has none of {', '.join(formats.KINDS)}."
        )
    if name == formats.RUN:
        return report_run(RunFolder.open(folder), out)
    if name == formats.COMPARISON:
        return report_comparison(folder, out)
    with formats.reading(folder / name):
        saved, page = formats.read_versioned(folder / name), Path(out or folder)
        return (
            subgoals_page(folder, saved, page)
            if name == formats.SUBGOALS
            else _PAGES[name](saved, page)
        )
