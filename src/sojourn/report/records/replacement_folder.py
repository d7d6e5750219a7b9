"""The folder and the page of `replacement`."""

from dataclasses import asdict, fields
from os import PathLike
from pathlib import Path

import pandas as pd
from pydantic import TypeAdapter

from sojourn.core.formats import REPLACEMENT, versions, write_versioned
from sojourn.core.storage import filling, refuse_if_used
from sojourn.records.lives.result import Advice, Due, Replacement
from sojourn.report.page import MOST_ROWS_TO_PRINT, write_page
from sojourn.report.records.replacement_figures import replacement_figures
from sojourn.report.records.replacement_tables import DUE, GROUPS, due_units
from sojourn.report.records.replacement_words import replacement_summary
from sojourn.report.style import save_all
from sojourn.results.record import Json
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
    return replacement_page(_saved(result), path)


def replacement_page(saved: Json, out: str | PathLike[str] | None) -> Path:
    result = TypeAdapter(Replacement).validate_python(saved)
    summary = replacement_summary(result, MOST_ROWS_TO_PRINT)
    return write_page(out, summary, replacement_figures(result), saved)


def _saved(result: Replacement) -> Json:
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
