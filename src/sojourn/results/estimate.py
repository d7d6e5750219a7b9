"""An answer from simulation."""

from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Self

from sojourn.core.units import per
from sojourn.results.origin import Origin
from sojourn.results.record import Json, Record, measures_table
from sojourn.results.summary import Fact, Summary, span, text


@dataclass(frozen=True, repr=False)
class Estimate(Record):
    """A score from simulation, in the problem's own costs or rewards.

    Attributes:
        score: The mean of what `measure` names.
        score_error: Its standard error, over independent runs. None unless steady.
        interval: Its 95% interval. None unless steady.
        evaluation_episodes: The number of those runs.
        episode_length: Their mean number of steps, if they are episodes.
        best_episode: The best of their scores, if they are episodes.
        measure: In words, such as `cost per unit time`.
        steady: If not, the score describes only the steps played, and may be far from the truth.
        unsettled: Why it is not steady, and the remedy.
        gain: The score again, if it is a steady long-run average.
        measures: The mean of each measure that was met, added up as the score is.
        measure_intervals: Their 95% intervals, if steady.
    """

    score: float
    score_error: float | None
    interval: tuple[float, float] | None
    evaluation_episodes: int
    episode_length: float | None
    best_episode: float | None
    measure: str
    steady: bool = True
    unsettled: str | None = None
    gain: float | None = None
    measures: dict[str, float] = field(default_factory=dict, hash=False)
    measure_intervals: dict[str, tuple[float, float]] = field(default_factory=dict, hash=False)
    origin: Origin = field(default=Origin(), compare=False)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write what `--out` does, into a new folder."""
        from sojourn.report.solution_folder import save_estimate

        return save_estimate(self, folder)

    def report(self, path: str | PathLike[str] | None = None) -> Path:
        """Write the HTML page, by default as report.html, and return its path."""
        from sojourn.report.solution_folder import report_estimate

        return report_estimate(self, path)

    def to_dict(self) -> Json:
        own = {
            name: value for name, value in vars(self).items() if name != "origin" and value != {}
        }
        return self.origin.to_dict() | own

    @classmethod
    def from_dict(cls, saved: Json) -> Self:
        return replace(super().from_dict(saved), origin=Origin.from_dict(saved))

    def in_words(self, time_unit: str | None) -> str:
        said = f"{self.measure.replace(per(None), per(time_unit))} is {text(self.score, 5)}"
        if self.unsettled:
            return f"{said} so far, but the estimate is not steady"
        return f"{said} (95% interval {span(self.interval, 5)})"

    def warnings(self) -> list[Fact]:
        return [("Not steady", self.unsettled)] if self.unsettled else []

    def summary(self, most_rows: int = 0) -> Summary:
        answer = f"This policy's {self.in_words(self.origin.time_unit)}."
        method = "Method", f"{self.evaluation_episodes:,} simulated runs"
        facts = [("Problem", self.origin.title), method, *self.warnings()]
        tables = measures_table(self.measures, self.measure_intervals)
        return Summary(self.origin.problem, answer, facts, decisions=tables)

    def __repr__(self) -> str:
        said = f"{self.measure} {self.score:.6g}"
        if self.interval is None:
            return f"<Estimate, not steady: {said} so far. {self.unsettled}>"
        return "<Estimate: {}, steady, 95% interval {:.6g} to {:.6g}>".format(said, *self.interval)
