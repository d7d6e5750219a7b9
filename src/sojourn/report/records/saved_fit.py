"""What a page needs of `fit.json`, with what earlier releases did not save filled in."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal, Self

from pydantic import BaseModel, Field

from sojourn.report.records.phrases import Interval, rounded

Action = str | dict[str, float]


class Evidence(BaseModel):
    """The evidence for one state, or for one band of readings."""

    state: str
    action: Action
    usual: str | None = None
    stays: int | None = None
    usual_stays: int | None = None
    saving: float | None = None
    saving_error: float | None = None
    evidence: str = ""
    low: float | None = Field(None, alias="from")
    high: float | None = Field(None, alias="to")

    @property
    def is_band(self) -> bool:
        return self.low is not None or self.high is not None

    @property
    def is_change(self) -> bool:
        return isinstance(self.action, str) and self.usual not in (None, self.action)

    def continues(self, before: Self) -> bool:
        alike = (self.action, self.evidence) == (before.action, before.evidence)
        return alike and all(row.is_band and not row.is_change for row in (self, before))


class Range(BaseModel):
    low: float = Field(alias="from")
    action: Action


class CostCurve(BaseModel):
    threshold: list[float]
    score: list[float | None]


class Survival(BaseModel):
    state: str
    action: str
    time: list[float]
    surviving: list[float]
    tail_time: list[float]
    tail_surviving: list[float]


class SavedFit(BaseModel):
    problem: str
    criterion: Literal["average", "discounted", "total"]
    discount_rate: float
    objective: Literal["cost", "reward"]
    time_unit: str | None = None
    start: str
    verdict: Literal["change", "usual", "keep"]
    policy: dict[str, Action]
    gain: float | None
    score: float | None
    interval: Interval
    logged_score: float | None
    improvement: float | None
    improvement_interval: Interval
    observed_rate: float | None
    evidence: list[Evidence]
    rows_used: int
    rows_unused: dict[str, int]
    notes: list[str]
    currency: str | None = None
    units: int | None = None
    as_of: str | None = None
    unfinished: int = 0
    thresholds: list[float] | None = None
    ranges: list[Range] | None = None
    reading_format: str | None = None
    threshold_interval: Interval | None = None
    cost_curve: CostCurve | None = None
    survival: list[Survival] | None = None

    @classmethod
    def of(cls, saved: Mapping[str, object]) -> Self:
        if "evidence" in saved:
            return cls.model_validate(saved)
        earlier = _Earlier.model_validate(saved)
        changes = {change.state: change for change in earlier.changes}
        evidence = [
            changes.get(state)
            or Evidence.model_validate({"state": state, "action": action, "usual": action})
            for state, action in earlier.policy.items()
        ]
        verdict = "change" if changes else "usual"
        added = {"evidence": evidence, "verdict": verdict, "improvement": earlier.improvement}
        return cls.model_validate({**saved, **added})

    @cached_property
    def rows(self) -> list[Evidence]:
        """The evidence, with neighbouring bands that keep the same usual action merged into one row."""
        rows: list[Evidence] = []
        for row in self.evidence:
            if rows and row.continues(last := rows[-1]):
                stays = (last.stays or 0) + (row.stays or 0)
                rows[-1] = last.model_copy(update={"high": row.high, "stays": stays})
            else:
                rows.append(row)
        return rows

    def reading(self, number: float) -> str:
        """A reading as the records write it. A whole number is not rounded: it may be an age or a count."""
        size = (
            f"{number:,.0f}"
            if number % 1 == 0
            else rounded(number, max(4, len(f"{number:.0f}") + 1))
        )
        return (self.reading_format or "{}").replace("{}", size)

    def name_of(self, row: Evidence) -> str:
        if row.low is None or row.high is None:
            return row.state
        low, high = self.reading(row.low), self.reading(row.high)
        if low == high:
            return low
        _, spaced, unit = (self.reading_format or "").partition("{} ")
        return f"{low.removesuffix(f' {unit}') if spaced else low} to {high}"


class _Earlier(BaseModel):
    """Releases up to 0.2 saved the evidence for the changes alone."""

    policy: dict[str, str]
    changes: list[Evidence]
    objective: Literal["cost", "reward"]
    score: float | None
    logged_score: float | None
    improvement_interval: Interval

    @property
    def improvement(self) -> float | None:
        """The interval allows for having chosen on the same data, which the difference does not."""
        if self.score is None or self.logged_score is None:
            return None
        size = (self.logged_score - self.score) * (1 if self.objective == "cost" else -1)
        low, high = self.improvement_interval
        return size if low is None or high is None or low <= size <= high else (low + high) / 2
