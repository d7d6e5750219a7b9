"""The result of `replacement`."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from pydantic import JsonValue, TypeAdapter

from sojourn.records.lives.decision import Verdict


@dataclass(frozen=True)
class LawFit:
    law: str
    parameters: dict[str, float]
    log_likelihood: float
    aic: float


@dataclass(frozen=True)
class SurvivalCurve:
    """The share of units that last to each age. `low` and `high` are Kaplan-Meier's 95% band."""

    age: list[float] = field(default_factory=list)
    kaplan_meier: list[float] = field(default_factory=list)
    low: list[float] = field(default_factory=list)
    high: list[float] = field(default_factory=list)
    fitted: list[float] = field(default_factory=list)
    """Empty if no law was fitted."""


@dataclass(frozen=True)
class CostCurve:
    """The cost per unit time of replacing at each age, with its 95% band."""

    age: list[float] = field(default_factory=list)
    gain: list[float] = field(default_factory=list)
    low: list[float] = field(default_factory=list)
    high: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Due:
    unit: str
    age: float
    overdue_by: float
    at_least: bool
    """It was last renewed before the records began, so it may be older."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Advice:
    """The answer for one set of units. Costs are for one unit, and intervals are 95%.

    With too few failures nothing is estimated, and every estimate is None.
    """

    verdict: Verdict
    reason: str
    law: str | None = None
    parameters: dict[str, float] = field(default_factory=dict)
    age: float | None = None
    """The age at which to replace, or None to run to failure."""
    age_interval: list[float | None] = field(default_factory=lambda: [None, None])
    """For the best age. An end is None where the records set no bound."""
    gain: float | None = None
    """The cost per unit time of the advice. Under a discount it is `value` times the rate."""
    interval: list[float] | None = None
    value: float | None = None
    """Under a discount, the present cost of all the replacements that follow a new unit."""
    value_interval: list[float] | None = None
    run_to_failure_gain: float | None = None
    logged_gain: float | None = None
    logged_practice: str
    saving: float | None = None
    """Per unit time, against the logged practice."""
    saving_interval: list[float] | None = None
    planned_cost: float
    failure_cost: float
    failures: int
    censored: int
    """The lives that did not end in a failure."""
    units: int | None
    """In service now, if the records say."""
    oldest: float
    laws: list[LawFit] = field(default_factory=list)
    survival: SurvivalCurve
    cost_curve: CostCurve = field(default_factory=CostCurve)
    due: list[Due] = field(default_factory=list)
    """The units at or past `age`, oldest first. A very long list is cut short."""
    due_count: int = 0
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """What to check before acting on the advice."""

    def to_dict(self) -> dict[str, JsonValue]:
        """What `--json` prints."""
        return TypeAdapter(type(self)).dump_python(self, mode="json", exclude={"settings"})

    def __repr__(self) -> str:
        summary: str = self.verdict
        if self.age is not None:
            summary += f", at age {self.age:.6g}"
        if self.gain is not None and self.interval is not None:
            low, high = self.interval
            summary += f", for {self.gain:.6g} (95% interval {low:.6g} to {high:.6g})"
        return f"<{type(self).__name__}: {summary}>"


@dataclass(frozen=True, kw_only=True, repr=False)
class Replacement(Advice):
    """The answer for all the units together, and with `by` for each of `groups`."""

    problem: str
    criterion: str
    discount_rate: float
    objective: str = "cost"
    time_unit: str | None
    currency: str | None
    as_of: str | None
    rows_used: int
    rows_unused: dict[str, int]
    """How many rows were left out, by the reason."""
    by: str | None
    groups: dict[str, Advice]
    settings: dict[str, JsonValue] = field(default_factory=dict)
    """The keywords that it was called with."""

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write what `--out` does, into a new folder."""
        from sojourn.report.records.replacement_folder import save_replacement

        return save_replacement(self, folder)

    def report(self, path: str | PathLike[str] | None = None) -> Path:
        """Write the HTML page, by default as report.html, and return its path."""
        from sojourn.report.records.replacement_folder import report_replacement

        return report_replacement(self, path)
