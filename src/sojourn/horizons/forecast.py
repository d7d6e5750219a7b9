"""The result of `forecast`."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from sojourn.core.arrays import Floats
from sojourn.core.criterion import Criterion, Objective
from sojourn.core.intervals import spread_of_mean
from sojourn.core.labels import label
from sojourn.horizons.sampler import Sample
from sojourn.results.forecast import LEVELS, ForecastRecord, Outlook
from sojourn.results.origin import Origin
from sojourn.results.record import Json

_BARS, _MOST_ACTIONS = 60, 1000
_TAIL = 0.001
"""The share of the runs at each end that a histogram may leave out."""


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """What a policy may cost or earn from time 0 to a horizon, by simulation.

    Attributes:
        record: All that `--json` prints, with typed attributes.
        samples: A row for each run, with its `cost` or `reward`, and a column `measure:NAME` for each.
    """

    record: ForecastRecord
    samples: pd.DataFrame

    @property
    def mean(self) -> float:
        """Of the runs' total or discounted amounts."""
        return self.record.mean

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of the `mean`. For how much one period varies, see `quantiles`."""
        return self.record.interval

    @property
    def quantiles(self) -> dict[str, float]:
        """What 5%, 50%, 90% and 95% of the runs do not exceed, keyed as `"0.05"`."""
        return self.record.quantiles

    @property
    def measures(self) -> dict[str, Outlook]:
        """For each measure, its `mean`, `interval` and `quantiles`."""
        return self.record.measures

    def to_dict(self) -> Json:
        """What `--json` prints."""
        return self.record.to_dict()

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write what `--out` does, into a new folder."""
        from sojourn.report.forecast_folder import save_forecast

        return save_forecast(self, folder)

    def report(self, path: str | PathLike[str] | None = None) -> Path:
        """Write the HTML page, by default as report.html, and return its path."""
        from sojourn.report.forecast_folder import report_forecast

        return report_forecast(self.record, path)

    def __repr__(self) -> str:
        return f"<Forecast: {self.record.summary(0).answer}>"


class Forecastable(Protocol):
    """What a forecast says of its model, which need not be listed."""

    @property
    def objective(self) -> Objective: ...
    @property
    def measures(self) -> list[str]: ...
    @property
    def start_in_words(self) -> str: ...
    @property
    def notes(self) -> tuple[str, ...]: ...


def forecast_from(
    runs: Sample,
    model: Forecastable,
    criterion: Criterion,
    horizon: float,
    origin: Origin,
    policy: str,
) -> Forecast:
    sign = 1 if model.objective == "cost" else -1
    amounts = sign * runs.totals[:, 0] + 0.0
    measured = dict(zip(model.measures, runs.totals.T[1:], strict=True))
    by_action = {
        label(action): sign * part + 0.0 for action, part in (runs.by_action or {}).items()
    }
    record = ForecastRecord(
        **vars(origin),
        **_outlook(amounts),
        criterion=criterion.name,
        discount_rate=criterion.rate,
        objective=model.objective,
        horizon=horizon,
        start=model.start_in_words,
        policy=policy,
        measures={name: _outlook(each) for name, each in measured.items()},
        by_action=by_action if 0 < len(by_action) <= _MOST_ACTIONS else None,
        runs=len(amounts),
        transitions=runs.transitions,
        notes=list(model.notes),
    )
    columns = {f"measure:{name}": each for name, each in measured.items()}
    return Forecast(record, pd.DataFrame({model.objective: amounts} | columns))


def _outlook(amounts: Floats) -> Outlook:
    mean = float(amounts.mean())
    _, below, above = spread_of_mean(amounts - mean)
    quantiles = np.quantile(amounts, list(map(float, LEVELS)), method="inverted_cdf")
    return Outlook(
        mean=mean,
        interval=(mean - below, mean + above),
        deviation=float(amounts.std(ddof=1)),
        quantiles=dict(zip(LEVELS, quantiles.tolist(), strict=True)),
        histogram=_histogram(amounts),
    )


def _histogram(amounts: Floats) -> dict[str, list[float]]:
    """Where amounts are multiples of one size, as counts are, each bar holds as many of those."""
    low, high = np.quantile(amounts, [_TAIL, 1 - _TAIL], method="inverted_cdf")
    values = np.unique(np.float32(amounts[(low <= amounts) & (amounts <= high)] - low))
    grain = float(np.diff(values).min()) if len(values) > 1 else max(abs(low) / _BARS, 1.0)
    width = grain * max(np.ceil((high - low) / grain / _BARS), 1)
    edges = low - grain / 2 + width * np.arange((high - low + grain / 2) // width + 2)
    shares = np.histogram(amounts, edges)[0] / len(amounts)
    return {"edges": edges.tolist(), "shares": shares.tolist()}
