"""The folder and the page of `frontier`."""

from os import PathLike
from pathlib import Path

import pandas as pd

from sojourn.core.formats import FRONTIER, write_versioned
from sojourn.core.storage import filling, refuse_if_used
from sojourn.core.units import per
from sojourn.report.page import MOST_ROWS, as_saved, write_page
from sojourn.report.style import INK, Figures, chart, colour, literal, save_all
from sojourn.results.frontier import FrontierRecord
from sojourn.results.record import Json
from sojourn.sheets.writer import write_csv


def save_frontier(record: FrontierRecord, folder: str | PathLike[str]) -> Path:
    refuse_if_used(folder := Path(folder))
    with filling(folder) as stage:
        write_csv(pd.DataFrame(record.points), stage / "frontier.csv")
        save_all(_figures(record), stage)
        write_versioned(stage / FRONTIER, as_saved(record))
    return folder


def report_frontier(record: FrontierRecord, out: str | PathLike[str] | None) -> Path:
    return write_page(out, record.summary(MOST_ROWS), _figures(record), as_saved(record))


def frontier_page(saved: Json, out: Path) -> Path:
    record = FrontierRecord.from_dict(saved)
    return write_page(out, record.summary(MOST_ROWS), _figures(record), saved)


def _figures(record: FrontierRecord) -> Figures:
    counted_as = per(record.time_unit) if record.criterion == "average" else "(discounted)"
    measure, points = literal(record.measure), pd.DataFrame(record.points)
    figure, axes = chart(
        f"{literal(record.problem)}: the best {record.objective} for each limit on {measure}",
        f"{measure} {literal(counted_as)}",
        f"{record.objective} {literal(counted_as)}",
    )
    axes.plot(points["value"], points["score"], "o-", color=colour(0), markersize=3)
    axes.plot(*points.loc[0, ["value", "score"]], "o", color=INK, label="without a limit")
    axes.legend()
    yield "frontier", figure
