"""The folder and the page of `forecast`."""

from itertools import islice
from os import PathLike
from pathlib import Path

from matplotlib.ticker import PercentFormatter

from sojourn.core.formats import FORECAST, write_versioned
from sojourn.core.storage import filling, refuse_if_used
from sojourn.core.units import lasting
from sojourn.horizons.forecast import Forecast
from sojourn.report.page import MOST_ROWS, as_saved, write_page
from sojourn.report.style import INK, Figures, chart, colour, literal, save_all
from sojourn.results.forecast import ForecastRecord
from sojourn.results.record import Json
from sojourn.results.summary import figure as in_figures
from sojourn.sheets.writer import write_csv

_MOST_FIGURES = 7


def save_forecast(forecast: Forecast, folder: str | PathLike[str]) -> Path:
    refuse_if_used(folder := Path(folder))
    with filling(folder) as stage:
        write_csv(forecast.samples, stage / "runs.csv")
        save_all(_figures(forecast.record), stage)
        write_versioned(stage / FORECAST, as_saved(forecast.record))
    return folder


def report_forecast(record: ForecastRecord, out: str | PathLike[str] | None) -> Path:
    return write_page(out, record.summary(MOST_ROWS), _figures(record), as_saved(record))


def forecast_page(saved: Json, out: Path) -> Path:
    record = ForecastRecord.from_dict(saved)
    return write_page(out, record.summary(MOST_ROWS), _figures(record), saved)


def _figures(record: ForecastRecord) -> Figures:
    period = literal(lasting(record.horizon, record.time_unit))
    for place, (name, outlook) in enumerate(islice(record.outlooks, _MOST_FIGURES)):
        figure, axes = chart(
            f"{literal(record.problem)}: {literal(name)} over {period}",
            f"{record.criterion} {literal(name)}",
            "share of the runs",
        )
        bars, mean, high = outlook["histogram"], outlook["mean"], outlook["quantiles"]["0.95"]
        axes.stairs(bars["shares"], bars["edges"], fill=True, color=colour(0), alpha=0.7)
        axes.axvline(mean, color=INK, label=f"mean: {in_figures(mean)}")
        axes.axvline(high, color=colour(1), linestyle="--", label=f"95%: {in_figures(high)}")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(frameon=False)
        yield f"measure-{place}" if place else record.objective, figure
