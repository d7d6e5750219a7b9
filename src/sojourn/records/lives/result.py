"""The result of `replacement`."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from pydantic import JsonValue, TypeAdapter

from sojourn.records.lives.decision import Verdict


@dataclass(frozen=True)
class LawFit:
    """One lifetime distribution, fitted by maximum likelihood."""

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
    """The fitted law's survival, or empty if no law was fitted."""


@dataclass(frozen=True)
class CostCurve:
    """The cost per unit time of replacing at each age, with its 95% band."""

    age: list[float] = field(default_factory=list)
    gain: list[float] = field(default_factory=list)
    low: list[float] = field(default_factory=list)
    high: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Due:
    """A unit in service that has reached the advised age."""

    unit: str
    age: float
    overdue_by: float
    at_least: bool
    """Whether it was last renewed before the records began, so that it may be older than `age`."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Advice:
    """The answer for one set of units. Costs are for one unit, and intervals are 95%.

    With too few failures nothing is estimated, and every estimate is None.

    Attributes:
        verdict: `replace`, `run to failure`, `keep the logged practice` or `too few failures`.
        reason: Why that is the verdict, in a sentence.
        law: The name of the lifetime distribution that was used, or `spline` if none of the five fits.
        parameters: That law's parameters, by name.
        age: The age at which to replace, or None to run to failure.
        age_interval: The interval for the best age. An end is None where the records set no bound.
        gain: The cost per unit time of the advice. Under a discount it is `value` times the rate.
        interval: The interval for `gain`.
        value: Under a discount, the present cost of all the replacements that follow a new unit.
        value_interval: The interval for `value`.
        run_to_failure_gain: The cost per unit time with no planned replacement.
        logged_gain: The cost per unit time of the logged practice.
        logged_practice: The practice that the records show, in words.
        saving: What the advice saves per unit time, against the logged practice.
        saving_interval: The interval for `saving`.
        planned_cost: The cost of a planned replacement, as given or as the work orders' mean.
        failure_cost: The cost of a failure, as given or as the work orders' mean.
        failures: How many lives ended in a failure.
        censored: How many lives did not.
        units: How many units are in service now, or None if the records do not say.
        oldest: The greatest age in the records.
        laws: The fit of each of the five laws, from the least AIC to the greatest.
        survival: The Kaplan-Meier estimate with its band, and the fitted survival curve.
        cost_curve: The cost per unit time of replacing at each age, with its band.
        due: The units at or past `age`, oldest first. At most 10,000 are listed.
        due_count: How many units are due, whether listed or not.
        notes: What was assumed or extrapolated.
        warnings: What to check before acting on the advice.
    """

    verdict: Verdict
    reason: str
    law: str | None = None
    parameters: dict[str, float] = field(default_factory=dict)
    age: float | None = None
    age_interval: list[float | None] = field(default_factory=lambda: [None, None])
    gain: float | None = None
    interval: list[float] | None = None
    value: float | None = None
    value_interval: list[float] | None = None
    run_to_failure_gain: float | None = None
    logged_gain: float | None = None
    logged_practice: str
    saving: float | None = None
    saving_interval: list[float] | None = None
    planned_cost: float
    failure_cost: float
    failures: int
    censored: int
    units: int | None
    oldest: float
    laws: list[LawFit] = field(default_factory=list)
    survival: SurvivalCurve
    cost_curve: CostCurve = field(default_factory=CostCurve)
    due: list[Due] = field(default_factory=list)
    due_count: int = 0
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, JsonValue]:
        """The answer as a dict, with the keys that `--json` prints."""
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
    """The answer for all the units together, and with `by` for each of `groups`.

    It has every attribute of `Advice`, such as `verdict`, `age`, `gain` and `saving`, and these.

    Attributes:
        problem: The name of the records' file, or `DataFrame`.
        criterion: `average` or `discounted`.
        discount_rate: The α of the discount exp(-α t), or 0 without one.
        objective: Always `cost`.
        time_unit: The unit of the ages, if it is known.
        currency: The currency of the costs, if the records name one.
        as_of: When the work orders stop, or None for a table of lives.
        rows_used: How many rows of the records were used.
        rows_unused: How many rows were left out, by the reason.
        by: The heading of the column that defines the groups, if any.
        groups: The advice for each value of that column.
        settings: The keywords that `replacement` was called with, except the discount.
    """

    problem: str
    criterion: str
    discount_rate: float
    objective: str = "cost"
    time_unit: str | None
    currency: str | None
    as_of: str | None
    rows_used: int
    rows_unused: dict[str, int]
    by: str | None
    groups: dict[str, Advice]
    settings: dict[str, JsonValue] = field(default_factory=dict)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the files of `--out` into a new folder, and return its path."""
        from sojourn.report.records.replacement_folder import save_replacement

        return save_replacement(self, folder)

    def report(self, path: str | PathLike[str] | None = None) -> Path:
        """Write the HTML page, by default as report.html, and return its path."""
        from sojourn.report.records.replacement_folder import report_replacement

        return report_replacement(self, path)
