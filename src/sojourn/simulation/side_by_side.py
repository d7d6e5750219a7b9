"""A policy's score on a vectorized model, from independent runs that step together.

For the average, a random share of the steps is looked at. Each gives the mean reward r and time h of its
action, which vary less than sampled ones. If the policy has a critic w, each also gives u = Q w - w, whose
long-run mean is 0 for any w. The score is

    Σ (r + β u) / Σ h

with the β, from 0 to 2, that makes it vary least between the runs (Henderson and Glynn, 2002).
Were w the policy's true potentials, r + u would be g h at every step, with no error at all.

The first quarter of each run is its warm-up. The runs are doubled until they have settled, and then until
the interval is narrow. They have settled if neither the reward nor any part of the state differs between
the second half of the warm-up and the second half of the run, and if a run's level early on does not
foretell its level at the end.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from sojourn.core.arrays import Floats, Ints, group_sums
from sojourn.core.errors import InputError
from sojourn.horizons.array_runs import MAX_STEPS, ArrayRuns
from sojourn.model.array_function import ArrayFunction
from sojourn.model.state_table import StateTable
from sojourn.policies.policy import OnArrays
from sojourn.simulation.long_run import FEWEST_STEPS
from sojourn.simulation.player import Runs

STEPS, MOST_STEPS = 2_000_000, 66_000_000
_RUNS, _FEWEST_RUNS, _SHORTEST_RUN = 128, 32, 2000
_BLOCKS, _WARM_UP = 16, 4
_LOOKED_AT = 1 / 8
_STEPS_BETWEEN_LOOKS = 256
_NARROW = 0.0025
"""A standard error, as a share of the mean absolute reward."""
_FALSE_TRENDS, _NEGLIGIBLE_TREND = 0.01, 0.02
"""The significance level of the tests, and a change that does not count, in standard deviations."""
_MOST_CORRELATION = 0.3
_NEGLIGIBLE_DISCOUNT = 1e-6


class _Sums(NamedTuple):
    """Over the steps that were looked at, by block and run. The last two have a third axis."""

    steps: Floats
    reward: Floats
    size: Floats
    """Of the reward, without its sign."""
    time: Floats
    control: Floats
    parts: Floats
    squares: Floats
    """Of the state's parts."""


def discounted_runs(
    function: ArrayFunction, policy: OnArrays, rate: float, seed: int, steps: int
) -> Runs:
    horizon, rng = -np.log(_NEGLIGIBLE_DISCOUNT) / rate, np.random.default_rng([seed, 4])
    runs = ArrayRuns(function, policy.act, function.start, horizon, rate, rng)
    runs.play(_FEWEST_RUNS, 100_000, steps)
    left, unsettled = float(np.exp(-rate * runs.reached)), None
    if left > 0.01:
        unsettled = (
            f"After {MAX_STEPS:,} steps the discount was still {left:.2g}. For so slight a discount, "
            "use the average."
        )
    ones, count = np.ones(len(runs.costs)), runs.transitions / len(runs.costs)
    measures = [
        {name: each[run] for name, each in runs.measures.items()} for run in range(len(ones))
    ]
    return Runs(-runs.costs, ones, count * ones, unsettled, left * abs(runs.costs).mean(), measures)


def long_runs(
    function: ArrayFunction, policy: OnArrays, seed: int, steps: int, most_steps: int
) -> Runs:
    """Start with `steps` over all the runs, and lengthen them to `most_steps` at most."""
    steps = max(steps, FEWEST_STEPS)
    walk = _Walk(function, policy, int(np.clip(steps // _SHORTEST_RUN, _FEWEST_RUNS, _RUNS)), seed)
    length = -(-steps // (len(walk.states) * _BLOCKS))
    while True:
        walk.go_on(length)
        sums, steps = walk.sums, length * _BLOCKS * len(walk.states)
        if not (time := sums.time[_WARM_UP:].sum(axis=0)).any():
            raise InputError("No time passed in the simulation: every duration was 0.")
        reward = _controlled(
            sums.reward[_WARM_UP:].sum(axis=0), sums.control[_WARM_UP:].sum(axis=0), time
        )
        error = _residuals(reward, time).std() * np.sqrt(len(time))
        drifts, remembers = _drifts(sums), _remembers(sums)
        is_narrow = error <= _NARROW * sums.size[_WARM_UP:].sum()
        if 2 * steps > most_steps or (is_narrow and not (drifts or remembers)):
            break
        walk.merge_blocks()
        length *= 2
    unsettled = (
        f"The process had not settled in runs of {length * _BLOCKS:,} steps. It may be unstable, as an "
        "overloaded queue is. If it is only slow, evaluate the policy with more steps."
    )
    # Where the runs stay at different levels, one with longer stays is no likelier for that.
    units = time if remembers and time.all() else np.ones(len(time))
    kept = {name: each[_WARM_UP:].sum(axis=0) / units for name, each in walk.measures.items()}
    measures = [{name: each[run] for name, each in kept.items()} for run in range(len(time))]
    lengths = np.full(len(time), float(length * _BLOCKS))
    return Runs(
        reward / units, time / units, lengths, unsettled if drifts else None, measures=measures
    )


class _Walk:
    def __init__(self, function: ArrayFunction, policy: OnArrays, runs: int, seed: int) -> None:
        self.function, self.policy, self.rng = function, policy, np.random.default_rng([seed, 4])
        self.states = function.start[self.rng.integers(len(function.start), size=runs)]
        plain, by_part = np.zeros((5, _BLOCKS, runs)), np.zeros((2, _BLOCKS, *self.states.shape))
        self.sums, self.filled = _Sums._make([*plain, *by_part]), 0
        self.measures: dict[str, Floats] = {}

    def merge_blocks(self) -> None:
        """Makes room for as many steps again."""
        self.filled = _BLOCKS // 2
        for each in (*self.sums, *self.measures.values()):
            each[: self.filled], each[self.filled :] = each[::2] + each[1::2], 0

    def go_on(self, length: int) -> None:
        """Fills the empty blocks, each with so many steps of every run."""
        for block in range(self.filled, _BLOCKS):
            for done in range(0, length, _STEPS_BETWEEN_LOOKS):
                states, actions = self._steps(min(length - done, _STEPS_BETWEEN_LOOKS))
                # At random, since a queue's embedded chain is periodic.
                run, step = np.nonzero(self.rng.random(states.shape[1::-1]) < _LOOKED_AT)
                if len(run):
                    self._add(block, run, states[step, run], actions[step, run])

    def _steps(self, count: int) -> tuple[Ints, np.ndarray]:
        states, actions = [], []
        for _ in range(count):
            states.append(self.states)
            actions.append(self.policy.act(self.states))
            self.states = self.function.branches(self.states, actions[-1]).draw(self.rng)
        return np.array(states), np.array(actions)

    def _add(self, block: int, run: Ints, states: Ints, actions: np.ndarray) -> None:
        table = StateTable(states.shape[1])
        rows = self.function.rows(states, actions, table)
        means, control = rows.embedded(0.0), np.zeros(len(run))
        if self.policy.potentials:
            origin = table.add(states)
            values = self.policy.potentials(table.rows)
            changes = values[rows.target] - values[origin].repeat(np.diff(rows.first))
            control = group_sums(rows.probability * changes, rows.first)
        parts = states.astype(float)
        seen = np.ones(len(run)), -means.cost, abs(means.cost), means.time, control, parts, parts**2
        present, first = np.unique(run, return_index=True)
        for sums, each in zip(self.sums, seen, strict=True):
            sums[block, present] += np.add.reduceat(each, first)
        for name in rows.stays.measures:
            sums = self.measures.setdefault(name, np.zeros_like(self.sums.time))
            sums[block, present] += np.add.reduceat(rows.counting(name).embedded(0.0).cost, first)


def _residuals(amount: Floats, weight: Floats) -> Floats:
    """By run, what is left of an amount after its mean share for that weight."""
    return amount - weight * amount.sum(axis=0) / (weight.sum() or 1)


def _controlled(reward: Floats, control: Floats, time: Floats) -> Floats:
    spread = _residuals(control, time)
    weight = -(spread @ _residuals(reward, time)) / (spread @ spread or 1)
    # Far from 1, it would only be fitting noise, such as rounding where nothing varies.
    return reward + control * np.clip(weight, 0, 2)


def _means(amount: Floats, weight: Floats, blocks: slice) -> tuple[Floats, Floats]:
    """An amount for each unit of weight in these blocks, and each run's part in its error."""
    amount, weight = amount[blocks].sum(axis=0), weight[blocks].sum(axis=0)[:, None]
    total = weight.sum() or 1
    return amount.sum(axis=0) / total, _residuals(amount, weight) / total


def _drifts(sums: _Sums) -> bool:
    early, late = slice(_WARM_UP // 2, _WARM_UP), slice(_BLOCKS // 2, None)
    mean, square = (_means(each, sums.steps, late)[0] for each in (sums.parts, sums.squares))
    size = _means(sums.size[..., None], sums.time, late)[0]
    runs, parts = sums.parts.shape[1:]
    critical = stdtrit(runs - 1, 1 - _FALSE_TRENDS / 2 / (parts + 1))
    for amount, weight, negligible in (
        (
            sums.parts,
            sums.steps,
            _NEGLIGIBLE_TREND * np.sqrt(np.maximum(square - mean**2, 0)) + 1e-9,
        ),
        (sums.reward[..., None], sums.time, _NARROW * size),
    ):
        (before, errors_before), (after, errors_after) = (
            _means(amount, weight, at) for at in (early, late)
        )
        error = np.linalg.norm(errors_after - errors_before, axis=0)
        if (abs(after - before) > np.maximum(critical * error, negligible)).any():
            return True
    return False


def _remembers(sums: _Sums) -> bool:
    ends = slice(_WARM_UP // 2, _WARM_UP), slice(-_WARM_UP // 2, None)
    early, late = (_means(sums.reward[..., None], sums.time, at)[1].ravel() for at in ends)
    spread = np.linalg.norm(early) * np.linalg.norm(late)
    rounding = (1e-9 * sums.size.sum() / sums.time.sum()) ** 2
    return bool(
        spread > rounding and early @ late > max(_MOST_CORRELATION, 3 / len(early) ** 0.5) * spread
    )
