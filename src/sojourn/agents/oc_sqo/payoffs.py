"""Which landmarks are subgoals: those after which more than the usual reward has come.

    excess = r - usual - (usual / (1 - γ) at a true end)     an end stops the usual rewards, or costs
    payoff = the fading mean, over arrivals at a landmark, of Σ 0.85^t excess

The usual reward is the median of the first steps'. So reaching a goal is an excess whether it pays 1 or
only ends a cost of 1 a step, while falling over in a balancing task is a shortfall.
"""

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.storage import Checkpoint
from sojourn.experience.landmarks import GAUGING_STEPS, MOST_LANDMARKS

_DECAY = 0.85
_FRESH = 0.3
"""An arrival counts as a new one once the trace of the last has fallen below this."""
_MEMORY = 0.97
_LONGEST_HORIZON = 100
_FEWEST_STEPS = 5
"""Of each copy, before any counts as unusual. All may begin with the same odd one."""


def excess_of(reward: Floats, terminated: Bools, usual: float, discount: float) -> Floats:
    horizon = 1 / max(1 - discount, 1 / _LONGEST_HORIZON)
    excess = reward - usual * (1 + horizon * terminated)
    return np.where(
        abs(excess) > 1e-9 * abs(usual), excess, 0.0
    )  # a mean of equal rewards is rounded


class Payoffs:
    def __init__(self, copies: int, discount: float) -> None:
        self.discount = discount
        self.first_rewards: Floats = np.zeros(0)
        self.usual = 0.0
        self.traces = np.zeros((copies, MOST_LANDMARKS))
        self.sums = np.zeros((2, MOST_LANDMARKS))
        """Fading sums of the excess, and of the arrivals."""

    def excess(self, reward: Floats, terminated: Bools) -> Floats:
        if len(self.first_rewards) < GAUGING_STEPS:
            self.first_rewards = np.append(self.first_rewards, reward)
            self.usual = float(np.median(self.first_rewards))
            if len(self.first_rewards) < _FEWEST_STEPS * len(reward):
                return np.zeros_like(reward)
        return excess_of(reward, terminated, self.usual, self.discount)

    @property
    def shortfalls(self) -> float:
        """Their share of the first steps."""
        return float(np.mean(self.first_rewards < self.usual))

    @property
    def mostly_pay_alike(self) -> bool:
        return bool(np.mean(np.isclose(self.first_rewards, self.usual, 1e-9, 0)) > 0.5)

    def credit(self, at: Bools, excess: Floats, over: Bools) -> None:
        """`at` says, by copy and landmark, where each step began."""
        traces, sums = self.traces[:, : at.shape[1]], self.sums[:, : at.shape[1]]
        self.try_out(np.nonzero(at & (traces < _FRESH))[1])
        traces *= _DECAY
        traces[at] = 1.0
        sums[0] += excess @ traces
        traces[over] = 0.0

    def try_out(self, landmarks: Ints) -> None:
        self.sums[:, landmarks] *= _MEMORY
        np.add.at(self.sums[1], landmarks, 1)

    def means(self, count: int) -> Floats:
        return self.sums[0, :count] / (1 + self.sums[1, :count])

    def keep(self, sources: Ints) -> None:
        """After a merge, landmark k is what `sources[k]` was."""
        for table in (self.traces, self.sums):
            table[:, : len(sources)] = table[:, sources]
            table[:, len(sources) :] = 0.0

    def export(self) -> Checkpoint:
        return dict(vars(self))

    def restore(self, saved: Checkpoint) -> None:
        vars(self).update(saved, traces=saved["traces"].copy(), sums=saved["sums"].copy())
