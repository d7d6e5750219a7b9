"""The folder and the page of a fitted log."""

from os import PathLike
from pathlib import Path

from sojourn.core.formats import FIT, versions, write_versioned
from sojourn.core.storage import filling, plain, refuse_if_used
from sojourn.records.logs.result import Fit
from sojourn.report.page import MOST_ROWS_TO_PRINT, write_page
from sojourn.report.records.fit_figures import fit_figures
from sojourn.report.records.fit_words import fit_summary
from sojourn.report.records.saved_fit import SavedFit
from sojourn.report.style import save_all
from sojourn.results.record import Json
from sojourn.sheets.writer import write_csv


def save_fit(fit: Fit, folder: str | PathLike[str]) -> Path:
    folder, saved, unit = Path(folder), _saved(fit), fit.log.time_unit
    refuse_if_used(folder)
    with filling(folder) as stage:
        headings = {"duration": f"duration ({unit})"} if unit else {}
        write_csv(fit.table().rename(columns=headings), stage / "model.csv")
        write_csv(fit.policy_table(), stage / "policy.csv")
        save_all(fit_figures(SavedFit.of(saved)), stage)
        write_versioned(stage / FIT, saved)
    return folder


def report_fit(fit: Fit, path: str | PathLike[str] | None = None) -> Path:
    return fit_page(_saved(fit), path)


def fit_page(saved: Json, out: str | PathLike[str] | None) -> Path:
    fit = SavedFit.of(saved)
    return write_page(out, fit_summary(fit, MOST_ROWS_TO_PRINT), fit_figures(fit), saved)


def _saved(fit: Fit) -> Json:
    return plain(fit.to_dict() | {"settings": fit.settings, "versions": versions()})
