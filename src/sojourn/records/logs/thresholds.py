"""A policy on bands of readings, told as the readings at which its action changes."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.errors import SojournError
from sojourn.records.logs.estimate import Estimate
from sojourn.records.logs.recommend import Advice


@dataclass(frozen=True)
class Thresholds:
    starts: list[float]
    """The lowest reading, and then each one from which the action changes."""
    actions: list[str]
    interval: list[float] | None = None
    """For a single threshold, the range that holds it in 90% of bootstrap replicates."""
    curve: dict[str, list[float]] | None = None
    """For a single threshold, the `score` at each other `threshold` that the log supports."""

    @property
    def ranges(self) -> list[dict[str, float | str]]:
        pairs = zip(self.starts, self.actions, strict=True)
        return [{"from": start, "action": action} for start, action in pairs]


def thresholds_of(estimate: Estimate, advice: Advice, allowed: Bools, low: Floats) -> Thresholds:
    """`low` has the lowest reading of each band."""
    bands = len(low)
    rows = _band_rows(estimate, advice.policy, bands)
    low, actions = low[estimate.row_state[rows]], estimate.row_action[rows]
    changes = np.flatnonzero(np.diff(actions, prepend=-1))
    starts, names = low[changes].tolist(), [estimate.log.actions[a] for a in actions[changes]]
    if len(changes) != 2:
        return Thresholds(starts, names)
    others = (_band_rows(estimate, each, bands) for each in advice.replicate_policies)
    places = [(estimate.row_action[each] == actions[0]).sum() for each in others]
    ends = np.quantile([changes[1], *places], [0.05, 0.95], method="nearest")
    interval = low[np.clip([min(ends[0], changes[1]), max(ends[1], changes[1])], 0, len(low) - 1)]
    curve = _curve(estimate, advice.policy, allowed, rows, low)
    return Thresholds(starts, names, interval.tolist(), curve)


def _band_rows(estimate: Estimate, policy: Floats, bands: int) -> Ints:
    return np.flatnonzero((policy > 0) & (estimate.row_state < bands))


def _curve(
    estimate: Estimate, policy: Floats, allowed: Bools, rows: Ints, low: Floats
) -> dict[str, list[float]]:
    state, action = estimate.row_state, estimate.row_action
    in_band, sign = np.isin(state, state[rows]), 1 if estimate.log.objective == "cost" else -1
    curve: dict[str, list[float]] = {"threshold": [], "score": []}
    for row, threshold in zip(rows[1:], low[1:].tolist(), strict=True):
        wanted = np.where(state < state[row], action[rows[0]], action[rows[-1]])
        taken = in_band & allowed & (action == wanted)
        if taken.sum() == len(rows):
            with suppress(SojournError):  # its total may be endless
                curve["score"].append(sign * estimate.cost_of(np.where(in_band, taken, policy)))
                curve["threshold"].append(threshold)
    return curve
