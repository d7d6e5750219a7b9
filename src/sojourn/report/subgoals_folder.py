"""The folder and the page of `subgoals`."""

from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path

from sojourn.core.formats import LANDMARKS, MOVES, SUBGOALS, versions, write_versioned
from sojourn.core.storage import (
    Checkpoint,
    filling,
    read_checkpoint,
    refuse_if_used,
    write_checkpoint,
)
from sojourn.model.option import Option
from sojourn.policies.library import Library
from sojourn.report.landmarks import landmark_figure
from sojourn.report.page import write_page
from sojourn.report.regions import region_figure
from sojourn.report.style import Figures, save_all
from sojourn.results.record import Json
from sojourn.results.subgoals import SubgoalsRecord


def save_subgoals(
    found: SubgoalsRecord,
    options: Sequence[Option],
    library: Library | None,
    moves: Checkpoint | None,
    folder: str | PathLike[str],
) -> Path:
    refuse_if_used(folder := Path(folder))
    with filling(folder) as stage:
        save_all(_figures(found, library), stage)
        if library:
            write_checkpoint(stage / LANDMARKS, library.export())
        if moves:
            write_checkpoint(stage / MOVES, moves)
        write_versioned(stage / SUBGOALS, _saved(found) | {"options": list(map(asdict, options))})
    return folder


def report_subgoals(
    found: SubgoalsRecord, library: Library | None, out: str | PathLike[str] | None
) -> Path:
    return write_page(out, found.summary(), _figures(found, library), _saved(found))


def subgoals_page(folder: Path, saved: Json, out: Path) -> Path:
    found = SubgoalsRecord.from_dict(saved)
    library = Library(**read_checkpoint(folder / LANDMARKS)) if found.landmarks else None
    return write_page(out, found.summary(), _figures(found, library), saved)


def _saved(found: SubgoalsRecord) -> Json:
    return found.to_dict() | {"map": found.map, "seed": found.seed, "versions": versions()}


def _figures(found: SubgoalsRecord, library: Library | None) -> Figures:
    yield "subgoals", region_figure(found.problem, found, found.map)
    if library:
        yield "options", landmark_figure(found.problem, library, None)
