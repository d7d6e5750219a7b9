"""How often a simulation's 95% interval covers a known long-run average.

    python benchmarks/intervals.py [SEEDS] [WORD]

The processes are compiled and stand in for a policy in its environment, so that hundreds of seeds
are affordable. The choice of run lengths, the tests and the interval are those of `evaluate`.
"""

# ruff: noqa: NPY002  (numba has its own generator, which is quicker to call than a Generator)

import math
import sys

import numba
import numpy as np

from sojourn.simulation.estimate import estimate_from
from sojourn.simulation.long_run import MOST_STEPS, long_runs
from sojourn.simulation.player import STEPS


@numba.njit
def queue(state, steps, load):
    """M/M/1, at a cost of 1 for each job and unit of time."""
    cost = time = 0.0
    for _ in range(steps):
        rate = load + (state[0] > 0)
        stay = np.random.exponential(1 / rate)
        cost, time = cost + state[0] * stay, time + stay
        state[0] += 1 if np.random.random() * rate < load else -1
    return cost, time


@numba.njit
def wearing(state, steps, days):
    """Five stages of so many days on average, each dearer by 1 a day, amid noise. Then it is new."""
    cost = 0.0
    for _ in range(steps):
        cost += state[0] + np.random.exponential(1.0)
        state[0] = (state[0] + (np.random.random() * days < 1)) % 5
    return cost, float(steps)


@numba.njit
def ageing(state, steps, life):
    """It is replaced at a fixed age, at a cost of 1 for each day of its life, amid noise."""
    cost = 0.0
    for _ in range(steps):
        state[0] = (state[0] + 1) % life
        cost += life * (state[0] == 0) + np.random.exponential(1.0)
    return cost, float(steps)


@numba.njit
def accidents(state, steps, days):
    """One in so many days, which doubles the mean cost."""
    cost = 0.0
    for _ in range(steps):
        cost += days * (np.random.random() * days < 1) + np.random.exponential(1.0)
    return cost, float(steps)


@numba.njit
def network(jobs, steps, _):
    """Dai and Gluzman's nine classes at three stations, with priority to the last buffer."""
    service = np.array([1 / 8, 1 / 2, 1 / 4, 1 / 6, 1 / 7, 1, 1 / 8, 1 / 2, 1 / 4])
    onward, arrival = np.array([3, 4, 5, 6, 7, 8, 1, -1, -1]), 9 / 140
    rates, cost, time = np.zeros(9), 0.0, 0.0
    for _step in range(steps):
        rates[:] = 0
        for first in (0, 3, 6):
            for k in (first + 1, first + 2, first):  # the order that gives their 25.257
                if jobs[k]:
                    rates[k] = service[k]
                    break
        total = rates.sum() + 2 * arrival
        stay, draw = np.random.exponential(1 / total), np.random.random() * total
        cost, time = cost + jobs.sum() * stay, time + stay
        for k in range(9):
            draw -= rates[k]
            if draw < 0:
                jobs[k] -= 1
                jobs[onward[k]] += onward[k] >= 0
                break
        else:
            jobs[0 if draw < arrival else 2] += 1
    return cost, time


@numba.njit
def reseed(seed):
    np.random.seed(seed)


class Compiled:
    """What `long_runs` asks of a Player."""

    def __init__(self, process, setting, seed):
        self.process, self.setting = process, setting
        self.rng, self.steps, self.has_ended = np.random.default_rng(seed), 0, False
        self.measured = {}
        reseed(seed)

    def start(self):
        self.observation = np.zeros(9 if self.process is network else 1, np.int64)

    def advance(self, steps):
        cost, time = self.process(self.observation, steps, self.setting)
        self.steps += steps
        return -cost, time, False


def coverage(process, setting, truth, steps, seeds):
    """Of the seeds: how many were steady, how many of those covered, and the mean steps taken."""
    steady = covered = taken = 0
    for seed in range(seeds):
        player = Compiled(process, setting, seed)
        runs = long_runs(player, steps, min(16 * steps, MOST_STEPS))
        estimate = estimate_from(runs, "cost", "{} per unit time", episodic=False)
        steady, taken = steady + estimate.steady, taken + player.steps
        covered += estimate.steady and estimate.interval[0] <= truth <= estimate.interval[1]
    return steady, covered, taken / seeds


CASES = [
    *((queue, load, load / (1 - load)) for load in (0.5, 0.8, 0.9, 0.95, 0.98)),
    *((queue, load, math.inf) for load in (1.0, 1.02, 1.2)),
    *((wearing, days, 3.0) for days in (1000, 10_000, 100_000)),
    *((ageing, life, 2.0) for life in (1000, 30_000)),
    *((accidents, days, 2.0) for days in (1000, 10_000, 50_000)),
    (network, 0, 25.257),
]

if __name__ == "__main__":
    seeds, word = int(sys.argv[1]) if sys.argv[1:] else 200, "".join(sys.argv[2:])
    for process, setting, truth in CASES:
        for steps in (STEPS, 20_000) * (word in process.__name__):
            steady, covered, taken = coverage(process, setting, truth, steps, seeds)
            print(
                f"{process.__name__} {setting}, steps={steps:,}: {steady} of {seeds} steady, "
                f"{covered} of those cover, {taken:,.0f} steps taken",
                flush=True,
            )
