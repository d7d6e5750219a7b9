"""Fitting a log by name, and saving the answer."""

from pathlib import Path
from typing import Any

from sojourn.records.logs.fit import fit
from sojourn.report.figures import solution_figures
from sojourn.report.style import save_all
from sojourn.runs.formats import FIT, versions, write_versioned
from sojourn.sheets.writer import write_csv
from sojourn.storage import filling, plain, refuse_if_used


def fit_named(log: Path, out: Path | None, **settings: Any) -> dict[str, Any]:
    if out:
        refuse_if_used(out)
    fitted = fit(log, **settings)
    answer = plain({"problem": str(log)} | fitted.to_dict())
    if out:
        with filling(out) as folder:
            unit = fitted.log.time_unit
            headings = {"duration": f"duration ({unit})"} if unit else {}
            write_csv(fitted.table().rename(columns=headings), folder / "model.csv")
            write_csv(fitted.evidence.reset_index(), folder / "policy.csv")
            save_all(solution_figures(answer), folder)
            write_versioned(folder / FIT, answer | {"settings": settings, "versions": versions()})
    return answer
