"""The best policy of a fitted model in which each action pays a surcharge for its uncertainty.

Where the states are bands of readings, noise makes the best action alternate from band to band. So each
change of action along the bands pays a penalty, as large as the saving that chance alone could show,
and dynamic programming finds the sequence of least regret. That turns a policy into thresholds.
"""

from dataclasses import dataclass

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.exact.solution import Solution
from sojourn.exact.solver import solve_posed
from sojourn.model.rows import Rows
from sojourn.records.logs.estimate import LOOSE, Estimate
from sojourn.records.logs.log import sums

_ERRORS_FOR_A_THRESHOLD = 1.0


@dataclass(frozen=True)
class Chooser:
    estimate: Estimate
    allowed: Bools
    surcharge: Floats
    error: Floats
    """The standard error of each row's action value."""

    def policy(self, pool_rows: Rows) -> Floats:
        among = np.flatnonzero(self.allowed)
        model = self.estimate.choosing(pool_rows, among, self.surcharge)
        solution = solve_posed(model, self.estimate.criterion, LOOSE)
        rows = among[solution.chosen_rows]
        if bands := self.estimate.bands:
            smoothed = self._threshold_rows(solution, among, len(bands.low))
            rows[: len(smoothed)] = smoothed
        return self.estimate.always(rows)

    def _threshold_rows(self, solution: Solution, among: Ints, bands: int) -> Ints:
        estimate = self.estimate
        regret = solution.regrets()["regret"].to_numpy()
        in_band = estimate.row_state[among] < bands
        among, regret = among[in_band], regret[in_band]
        states, band = np.unique(estimate.row_state[among], return_inverse=True)
        visits = sums(estimate.row_state, estimate.count)[states]
        cells = band, estimate.row_action[among]
        loss = np.full((len(states), len(estimate.log.actions)), np.inf)
        loss[cells] = visits[band] * regret
        row = np.zeros(loss.shape, int)
        row[cells] = among
        noise = (estimate.count * self.error)[among].max()
        return row[np.arange(len(states)), _least_loss(loss, _ERRORS_FOR_A_THRESHOLD * noise)]


def _least_loss(loss: Floats, penalty: float) -> list[int]:
    """An action for each band, given each one's loss there and the penalty for a change."""
    totals = [loss[0]]
    for own in loss[1:]:
        totals.append(own + np.minimum(totals[-1], totals[-1].min() + penalty))
    actions = [int(totals[-1].argmin())]
    for total in totals[-2::-1]:
        stays = total[actions[-1]] <= total.min() + penalty
        actions.append(actions[-1] if stays else int(total.argmin()))
    return actions[::-1]
