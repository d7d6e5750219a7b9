"""`comparison.json`: how each agent did on each problem. None stands for infinitely bad."""

from collections.abc import Iterator

from pydantic import BaseModel

from sojourn.results.summary import Fact, Summary, Table, span, text

_MOST_FAILURES = 20


class Spread(BaseModel):
    """One number from each seed."""

    iqm: float | None
    """Their interquartile mean."""
    interval: list[float | None] | None
    """Its 95% interval, if there are at least two seeds."""
    values: list[float | None]

    def in_words(self, digits: int = 4, endless: str = "?") -> str:
        middle, *ends = (
            endless if each is None else _amount(each, digits)
            for each in (self.iqm, *(self.interval or ()))
        )
        return f"{middle} ({' to '.join(ends)})" if ends else middle


class Entry(BaseModel):
    """An agent with one choice of settings."""

    name: str
    iqm: float | None
    interval: list[float | None] | None
    scores: list[float | None]
    unsteady: int = 0
    """How many of the scores are not steady."""
    steps: float
    options: list[int]
    curve_y: str | None
    """What its learning curve shows."""
    curve: list[list[float]]
    """Points of x, the interquartile mean, and the ends of its interval."""
    auc: Spread | None = None
    """The area under each seed's curve, divided by the budget: its mean height."""
    steps_to_threshold: Spread | None = None


class Difference(BaseModel):
    """An entry's result less the baseline's, on each seed that they share."""

    name: str
    baseline: str
    score: Spread
    auc: Spread | None
    """None unless their curves show the same thing."""
    better: int
    """On how many seeds its score is better than the baseline's, infinite differences included."""
    worse: int


class ProblemResult(BaseModel):
    name: str
    measure: str
    lower_is_better: bool
    optimum: float | None
    curve_x: str
    logarithmic: bool = False
    """Whether the curves span orders of magnitude, as the steps to a map's goal do."""
    threshold: float | None = None
    entries: list[Entry]
    differences: list[Difference] = []
    winner: str | None
    verdict: str

    def tables(self) -> Iterator[Table]:
        yield self._scores()
        if any(entry.auc for entry in self.entries):
            yield self._learning()
        if self.differences:
            yield self._differences()

    def _scores(self) -> Table:
        rows = [
            [
                entry.name,
                text(entry.iqm, 5),
                span(entry.interval, 5),
                str(len(entry.scores)),
                f"{entry.steps:,.0f}",
                text(entry.options),
            ]
            for entry in self.entries
        ]
        better = "lower" if self.lower_is_better else "higher"
        best = "" if self.optimum is None else f"; the optimum is {text(self.optimum, 5)}"
        headings = ["agent", "interquartile mean", "95% interval", "seeds", "mean steps", "options"]
        return Table(f"{self.name}: {self.measure}, {better} is better{best}", headings, rows, 1)

    def _learning(self) -> Table:
        rows = []
        for entry in self.entries:
            row = [
                entry.name,
                entry.curve_y or "",
                entry.auc.in_words() if entry.auc else "",
                "",
                "",
            ]
            if steps := entry.steps_to_threshold:
                reached = sum(each is not None for each in steps.values)
                row[3:] = steps.in_words(endless="never"), f"{reached} of {len(steps.values)}"
            rows.append(row)
        headings = ["agent", "curve", "mean height", f"steps to {text(self.threshold)}", "reached"]
        caption = f"{self.name}: the learning curves, with 95% intervals"
        return Table(caption, headings, rows, 2).filled()

    def _differences(self) -> Table:
        rows = [
            [
                each.name,
                each.score.in_words(),
                f"{each.better} : {each.worse}",
                each.auc.in_words() if each.auc else "",
            ]
            for each in self.differences
        ]
        baseline = self.differences[0].baseline
        caption = f"{self.name}: each agent less {baseline}, seed by seed, with 95% intervals"
        return Table(
            caption,
            ["agent", self.measure, "seeds better : worse", "mean height of the curve"],
            rows,
            1,
        ).filled()

    def warnings(self) -> Iterator[Fact]:
        for entry in self.entries:
            where = f"{entry.name} on {self.name}"
            if endless := entry.scores.count(None):
                yield "No score", f"{where}: {endless} of the policies never end"
            if entry.unsteady:
                yield "Not steady", f"{where}: {entry.unsteady} of the scores"


class Failure(BaseModel):
    trial: str
    error: str


class ComparisonResult(BaseModel):
    name: str
    problems: list[ProblemResult]
    finished: int
    ran: int
    """How many trials were run this time."""
    failures: list[Failure]

    def summary(self, most_rows: int = 0) -> Summary:
        trials = f"{self.finished:,} finished, {len(self.failures):,} failed"
        if reused := self.finished + len(self.failures) - self.ran:
            trials += f"; {reused:,} kept from before"
        facts = [
            ("Trials", trials),
            *(fact for problem in self.problems for fact in problem.warnings()),
            *(("Failed", f"{each.trial}: {each.error}") for each in self.failures[:_MOST_FAILURES]),
        ]
        verdicts = " ".join(problem.verdict for problem in self.problems)
        tables = [table for problem in self.problems for table in problem.tables()]
        return Summary(self.name, verdicts, facts, tables)


def _amount(value: float, digits: int) -> str:
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else text(value, digits)
