"""The folder and the page of `replacement`."""

from dataclasses import asdict, fields
from os import PathLike
from pathlib import Path

import pandas as pd

from sojourn.core.formats import REPLACEMENT, versions, write_versioned
from sojourn.core.storage import filling, refuse_if_used
from sojourn.records.lives.result import Advice, Due, Replacement
from sojourn.report.folders import write_unsaved_page
from sojourn.report.records.replacement_figures import replacement_figures
from sojourn.report.records.replacement_tables import DUE, GROUPS, due_units
from sojourn.report.style import save_all
from sojourn.report.words import Saved
from sojourn.sheets.writer import write_csv


def save_replacement(result: Replacement, folder: str | PathLike[str]) -> Path:
    refuse_if_used(folder := Path(folder))
    with filling(folder) as stage:
        write_csv(_due(result), stage / DUE)
        if result.groups:
            rows = [{"group": name} | _row(advice) for name, advice in result.groups.items()]
            write_csv(pd.DataFrame(rows), stage / GROUPS)
        save_all(replacement_figures(result), stage)
        write_versioned(stage / REPLACEMENT, _saved(result))
    return folder


def report_replacement(result: Replacement, path: str | PathLike[str] | None = None) -> Path:
    return write_unsaved_page(REPLACEMENT, _saved(result), path)


def _saved(result: Replacement) -> Saved:
    return result.to_dict() | {"settings": result.settings, "versions": versions()}


def _due(result: Replacement) -> pd.DataFrame:
    rows = [asdict(due) | {"group": group} for group, due in due_units(result)]
    columns = [field.name for field in fields(Due)] + ["group"] * bool(result.groups)
    return pd.DataFrame(rows, columns=columns)


def _row(advice: Advice) -> dict[str, object]:
    """Its single numbers and texts, and the ends of its intervals."""
    row: dict[str, object] = {}
    for name, value in vars(advice).items():
        if name.endswith("interval"):
            row[f"{name}_low"], row[f"{name}_high"] = value or (None, None)
        elif isinstance(value, str | int | float | None):
            row[name] = value
    return row
