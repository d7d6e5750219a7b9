"""A forecast, as it is printed and saved."""

from dataclasses import dataclass

from typing_extensions import TypedDict  # before Python 3.12, pydantic takes no other

from sojourn.core.criterion import Criterion, CriterionName, Objective
from sojourn.core.labels import counted
from sojourn.core.units import lasting
from sojourn.results.origin import Origin
from sojourn.results.record import by_action_table, criterion_fact
from sojourn.results.summary import Summary, Table, figure

LEVELS = "0.05", "0.5", "0.9", "0.95"


class Outlook(TypedDict):
    """How one quantity varies over the runs."""

    mean: float
    interval: tuple[float, float]
    deviation: float
    quantiles: dict[str, float]
    histogram: dict[str, list[float]]
    """The bars' `edges`, and the `shares` of the runs between them."""


@dataclass(frozen=True, kw_only=True)
class ForecastRecord(Origin):
    criterion: CriterionName
    discount_rate: float
    objective: Objective
    horizon: float
    start: str
    policy: str
    """In words, which one was followed."""
    mean: float
    interval: tuple[float, float]
    deviation: float
    quantiles: dict[str, float]
    histogram: dict[str, list[float]]
    measures: dict[str, Outlook]
    by_action: dict[str, float] | None
    runs: int
    transitions: int
    notes: list[str]

    @property
    def outlooks(self) -> list[tuple[str, Outlook]]:
        """The cost or reward, and then each measure."""
        own = Outlook(
            mean=self.mean,
            interval=self.interval,
            deviation=self.deviation,
            quantiles=self.quantiles,
            histogram=self.histogram,
        )
        return [(self.objective, own), *self.measures.items()]

    def summary(self, most_rows: int) -> Summary:
        criterion = Criterion(self.criterion, self.discount_rate)
        effort = f"{counted(self.runs, 'simulated run')}; {counted(self.transitions, 'transition')}"
        facts = [
            ("Problem", self.title),
            criterion_fact(criterion, self.objective, self.time_unit, self.horizon),
            ("Policy", self.policy),
            ("Method", effort),
            *(("Note", note) for note in self.notes),
        ]
        headings = ["", "mean", "its 95% interval", *(f"{float(each):.0%}" for each in LEVELS)]
        rows = [
            [
                name,
                figure(each["mean"]),
                " to ".join(map(figure, each["interval"])),
                *map(figure, each["quantiles"].values()),
            ]
            for name, each in self.outlooks
        ]
        caption = "The mean, and what so many of the runs do not exceed"
        tables = list(by_action_table(self.by_action, self.objective, "mean"))
        spread = Table(caption, headings, rows, 1)
        return Summary(self.problem, self._answer(), facts, tables, decisions=[spread])

    def _answer(self) -> str:
        low, high = (figure(self.quantiles[level]) for level in (LEVELS[0], LEVELS[-1]))
        return (
            f"Over {lasting(self.horizon, self.time_unit)} from {self.start}, the {self.criterion} "
            f"{self.objective} is {figure(self.mean)} on average. Nine times in ten it is from {low} "
            f"to {high}."
        )
