"""The result of `fit`."""

from dataclasses import asdict, dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from sojourn.core.arrays import Bools
from sojourn.exact.solution import Solution
from sojourn.model.actions import Mixture
from sojourn.model.amounts import AMOUNTS
from sojourn.records.logs.bands import Bands
from sojourn.records.logs.estimate import Estimate
from sojourn.records.logs.log import Log, sums
from sojourn.records.logs.recommend import Verdict
from sojourn.records.logs.thresholds import Thresholds

_MOST_READINGS_LISTED = 10_000
_MOST_CURVES, _UNFINISHED_FOR_A_CURVE = 4, 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The policy that a log supports. Amounts are costs or rewards, as the log's are.

    Attributes:
        verdict: `change` the usual action somewhere, always take the `usual` one, or `keep` the logged mix.
        solution: The recommended policy, valued in the fitted model, whose states may be bands of readings.
        interval: The 95% interval for the true `solution.score`.
        logged_score: The same score for the logged mix of actions.
        improvement: How much the policy beats `logged_score` by, less the optimism of choosing on this log.
        improvement_interval: The 95% interval for `improvement`.
        observed_rate: The log's total amount over its total time, or None if no time passes.
        evidence: For each state of the fitted model, the advised and usual actions, the saving and a grade.
        settings: The keywords that `fit` was called with.
    """

    verdict: Verdict
    solution: Solution
    interval: list[float]
    logged_score: float
    improvement: float
    improvement_interval: list[float]
    observed_rate: float | None
    evidence: pd.DataFrame
    settings: dict[str, object]
    _estimate: Estimate
    _allowed: Bools
    _thresholds: Thresholds | None

    @property
    def log(self) -> Log:
        """The stays that the model was fitted to, and the counts of the rows left out."""
        return self._estimate.log

    @property
    def _bands(self) -> Bands | None:
        return self._estimate.bands

    @cached_property
    def policy(self) -> pd.Series:
        """The action in each state of the log, or `{action: probability}` where a mix is kept."""
        return self._by_label(self.solution.policy)

    @property
    def gain(self) -> float | None:
        """The long-run average per unit time, from the busiest state, if that is the criterion."""
        return self.solution.score if self.solution.criterion.name == "average" else None

    @property
    def logged_gain(self) -> float | None:
        """The long-run average of the logged mix of actions, if that is the criterion."""
        return self.logged_score if self.solution.criterion.name == "average" else None

    @property
    def thresholds(self) -> list[float] | None:
        """The readings from which the action changes, if the states are readings."""
        if self._bands is None:
            return None
        return self._thresholds.starts[1:] if self._thresholds else []

    def table(self) -> pd.DataFrame:
        """The fitted model as a transition table, with a row for each distinct duration."""
        estimate, log, rows = self._estimate, self.log, np.flatnonzero(self._allowed)
        states, actions = np.array(log.states, object), np.array(log.actions, object)
        pairs = {
            "state": states[estimate.row_state[rows]],
            "action": actions[estimate.row_action[rows]],
            "pool": estimate.row_pool[rows],
        }
        table = pd.DataFrame(pairs).merge(estimate.outcomes.table(estimate.scenarios.chance))
        paid = {
            name: self.solution.model.sign * table[cost] + 0.0
            for name, cost in zip(AMOUNTS[log.objective], AMOUNTS["cost"], strict=True)
            if table[cost].any() or cost == "cost"
        }
        return table[["state", "action"]].assign(
            next_state=states[table["target"]],
            probability=table["probability"],
            duration=table["duration"],
            **paid,
            **{"# stays": table["stays"]},
        )

    def policy_table(self) -> pd.DataFrame:
        """The evidence for each state of the log, as a table that `evaluate` reads as a policy."""
        evidence = self.evidence.drop(columns=["from", "to"], errors="ignore")
        table = self._by_label(evidence.assign(band=evidence.index) if self._bands else evidence)
        if self.verdict == "keep":
            draws = [each if isinstance(each, Mixture) else {each: 1.0} for each in table["action"]]
            table = table.assign(action=list(map(list, draws))).explode("action")
            table.insert(1, "probability", [share for draw in draws for share in draw.values()])
        return table.reset_index()

    def to_dict(self) -> dict[str, object]:
        """The answer as a dict, with the keys that `--json` prints."""
        log, solved, thresholds = self.log, self.solution.to_dict(), self._thresholds
        for key in ("policy", "values", "gains"):
            if self._bands and solved[key]:
                solved[key] = self._by_label(pd.Series(solved[key], dtype=object)).to_dict()
        frame = self.evidence.replace([np.inf, -np.inf], np.nan).reset_index().astype(object)
        evidence = frame.where(frame.notna(), None).to_dict("records")
        changes = [row for row in evidence if row["action"] != row["usual"]]
        return solved | {
            "problem": log.source,
            "verdict": self.verdict,
            "gain": self.gain,
            "score": self.solution.score,
            "interval": self.interval,
            "logged_gain": self.logged_gain,
            "logged_score": self.logged_score,
            "improvement": self.improvement,
            "improvement_interval": self.improvement_interval,
            "observed_rate": self.observed_rate,
            "start": log.states[self._estimate.start],
            "rows_used": len(log),
            "rows_unused": dict(log.unused),
            "unfinished": int((~log.finished).sum()),
            "units": log.units,
            "as_of": log.as_of,
            "time_unit": log.time_unit,
            "currency": log.currency,
            "changes": changes if self.verdict == "change" else [],
            "evidence": evidence,
            "thresholds": self.thresholds,
            "ranges": thresholds and thresholds.ranges,
            "threshold_interval": thresholds and thresholds.interval,
            "cost_curve": thresholds and thresholds.curve,
            "reading_format": self._bands and self._bands.format,
            "survival": self._survival_curves(),
        }

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the files of `--out` into a new folder, and return its path."""
        from sojourn.report.records.fit_folder import save_fit

        return save_fit(self, folder)

    def report(self, path: str | PathLike[str] | None = None) -> Path:
        """Write the HTML page, by default as report.html, and return its path."""
        from sojourn.report.records.fit_folder import report_fit

        return report_fit(self, path)

    def _by_label(self, by_state: pd.Series | pd.DataFrame) -> pd.Series | pd.DataFrame:
        """Repeat each band's entry for each of its readings, unless the readings are too many."""
        bands = self._bands
        if bands is None or len(bands.labels) > _MOST_READINGS_LISTED:
            return by_state
        band = pd.Series(bands.names, name="state")[bands.state_of].set_axis(bands.labels)
        band = band[band.isin(by_state.index)]
        return by_state.loc[band].set_axis(band.index.rename("state"))

    def _survival_curves(self) -> list[dict[str, object]]:
        log, survival = self.log, self._estimate.survival
        unfinished, stays = sums(log.pool, ~log.finished), np.bincount(log.pool)
        pools = [p for p in survival.tails if unfinished[p] >= _UNFINISHED_FOR_A_CURVE * stays[p]]
        return [
            {
                "state": log.states[log.state[survival.first[pool]]],
                "action": log.actions[log.action[survival.first[pool]]],
                **asdict(survival.curve(pool)),
            }
            for pool in sorted(pools, key=lambda pool: -unfinished[pool])[:_MOST_CURVES]
        ]

    def __repr__(self) -> str:
        return "<Fit: {:.6g} (95% interval {:.6g} to {:.6g}), against {:.6g} as logged>".format(
            self.solution.score, *self.interval, self.logged_score
        )
