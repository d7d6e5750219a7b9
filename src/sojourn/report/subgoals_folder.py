"""The folder and the page of `subgoals`."""

from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path

from sojourn.core.formats import SUBGOALS, versions, write_versioned
from sojourn.core.storage import filling, refuse_if_used
from sojourn.model.option import Option
from sojourn.report.page import write_page
from sojourn.report.regions import region_figure
from sojourn.report.style import Figures, save_all
from sojourn.results.record import Json
from sojourn.results.subgoals import SubgoalsRecord


def save_subgoals(
    found: SubgoalsRecord, options: Sequence[Option], folder: str | PathLike[str]
) -> Path:
    refuse_if_used(folder := Path(folder))
    with filling(folder) as stage:
        save_all(_figures(found), stage)
        write_versioned(stage / SUBGOALS, _saved(found) | {"options": list(map(asdict, options))})
    return folder


def report_subgoals(found: SubgoalsRecord, out: str | PathLike[str] | None) -> Path:
    return write_page(out, found.summary(), _figures(found), _saved(found))


def subgoals_page(saved: Json, out: Path) -> Path:
    found = SubgoalsRecord.from_dict(saved)
    return write_page(out, found.summary(), _figures(found), saved)


def _saved(found: SubgoalsRecord) -> Json:
    return found.to_dict() | {"map": found.map, "seed": found.seed, "versions": versions()}


def _figures(found: SubgoalsRecord) -> Figures:
    yield "subgoals", region_figure(found.problem, found, found.map)
