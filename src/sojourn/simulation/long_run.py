"""Runs that are long enough to show the reward per unit time.

Independent runs each have a warm-up and then 14 batches. With a batch's reward y and time t, its
residual is z = y - t Σy / Σt. The runs have settled if

- neighbouring batches are nearly uncorrelated, by von Neumann's ratio (Fishman, 1978):
      C = 1 - mean (z_b+1 - z_b)² / 2 var z ≤ 0.2
  Then a batch lasts about three times the process's correlation time, and the warm-up six or more;
- the slope of z over a run is 0 on average, by Student's test;
- no part of the observation changes slowly, since wear can build up long before it costs anything.

Until then the runs are played afresh, four times as long. Their lengths and warm-ups are drawn at
random, so that a cycle of fixed length is not cut at the same point in every run.

The score is Σy / Σt. But if the runs have settled at different levels, it is the mean of their own
ratios, since a level with longer stays is no likelier for that.
"""

import zlib
from collections.abc import Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from sojourn.core.arrays import Floats, Ints
from sojourn.core.errors import InputError
from sojourn.simulation.player import LIFT_THE_LIMIT, STEPS, Player, Runs
from sojourn.spaces.description import Observation

FEWEST_STEPS = 20_000
MOST_STEPS = 16 * STEPS
_RUNS = 20
_BATCHES = 14
_WARM_UP = 0.125, 0.35
"""The range from which the warm-up's share of a run is drawn."""
_GROWTH = 4
_MOST_CORRELATION = 0.2
_MOST_LOOSE_CORRELATION = 0.5
_MOST_NET_RISES = 0.5
_FALSE_TRENDS = 0.01
"""The significance level of the test for a trend."""
_DIFFERENT_LEVELS = 5
"""The ratio of variances, between runs and within them, that shows different levels."""
_MOST_SNAPSHOTS = 160
_MOST_PARTS = 100
_ROUNDING = 1e-9


class _Run(NamedTuple):
    """Evenly spaced snapshots of one run: the reward and time so far, and the observation."""

    rewards: Floats
    times: Floats
    observations: list[list[float]]
    measures: list[dict[str, float]]
    length: int
    truncated: bool

    def edges(self, warm_up: float) -> Ints:
        """The indices of the snapshots that bound the batches, after this share of warm-up."""
        last = len(self.rewards) - 1
        return np.linspace(int(warm_up * last), last, _BATCHES + 1).round().astype(int)


def long_runs(player: Player, steps: int, most_steps: int) -> Runs:
    """Start with `steps` over all the runs, and lengthen them to `most_steps` at most."""
    steps = max(steps, FEWEST_STEPS)
    while True:
        runs = _play_round(player, steps)
        if player.has_ended and any(run.truncated for run in runs):
            continue  # they were cut before we knew that episodes end, and so should be restarted
        if all(run.truncated for run in runs):
            return _within_a_time_limit(runs)
        edges = [run.edges(player.rng.uniform(*_WARM_UP)) for run in runs]
        residuals, seen = _residuals(runs, edges), _observations(runs, edges)
        unstable = _correlation(residuals) > _MOST_CORRELATION or _has_trend(residuals)
        slow = any(_changes_slowly(part, last_round=steps >= MOST_STEPS) for part in seen)
        drifting = unstable or slow
        # Where nothing has happened yet, passing the tests says little.
        constant_reward = steps < STEPS and not residuals.any()
        constant_observation = (
            steps < _GROWTH * STEPS and residuals.any() and (seen == seen[..., :1]).all()
        )
        if steps >= most_steps or not (drifting or constant_reward or constant_observation):
            break
        steps = min(_GROWTH * steps, most_steps)
    cause = "It may be unstable, as an overloaded queue is."
    if not unstable:
        cause = "A part of the observation still changes slowly, as wear or a clock does."
    unsettled = (
        f"The process had not settled in runs of about {steps // _RUNS:,} steps. {cause} "
        "If it is only slow, evaluate the policy with more steps."
    )
    return _totals(runs, edges, unsettled if drifting else None)


def _within_a_time_limit(runs: list[_Run]) -> Runs:
    """A time limit keeps the runs short, so half of each is its warm-up, and the tests are looser."""
    whole, late = ([run.edges(warm_up) for run in runs] for warm_up in (0, 0.5))
    forgets = _correlation(_residuals(runs, whole)) <= _MOST_LOOSE_CORRELATION
    seen = _observations(runs, whole)
    too_short = min(run.length for run in runs) < 2 * _BATCHES and (seen != seen[..., :1]).any()
    slow = too_short or any(_is_persistent(part[:, 1:]) for part in seen)
    if forgets and not slow and not _has_trend(_residuals(runs, late)):
        return _totals(runs, late, None)
    unsettled = (
        f"The environment's time limit cut the runs at about {runs[0].length:,} steps, before the "
        f"process had settled. {LIFT_THE_LIMIT}"
    )
    return _totals(runs, whole, unsettled)


def _play_round(player: Player, steps: int) -> list[_Run]:
    runs: list[_Run] = []
    last = player.steps + steps
    while len(runs) < _RUNS or (runs[-1].truncated and player.steps < last):
        runs.append(_play(player, int(steps / _RUNS * player.rng.uniform(0.7, 1.3))))
    return runs


def _play(player: Player, length: int) -> _Run:
    """A time limit may end the run at any step, so the snapshots start dense and are thinned."""
    player.start()
    first, reward, time, truncated = player.steps, 0.0, 0.0, False
    snapshots, spacing = [(reward, time, _flattened(player.observation), dict(player.measured))], 1
    while player.steps - first < length and not truncated:
        earned, passed, truncated = player.advance(spacing)
        reward, time = reward + earned, time + passed
        snapshots.append((reward, time, _flattened(player.observation), dict(player.measured)))
        if len(snapshots) > _MOST_SNAPSHOTS:
            snapshots, spacing = snapshots[::2], 2 * spacing
    rewards, times, observations, measures = zip(*snapshots, strict=True)
    steps = player.steps - first
    return _Run(
        np.array(rewards), np.array(times), list(observations), list(measures), steps, truncated
    )


def _flattened(observation: Observation) -> list[float]:
    if isinstance(observation, np.ndarray):
        return observation.ravel()[:_MOST_PARTS].astype(float).tolist()
    if isinstance(observation, Mapping):
        observation = list(observation.values())
    if isinstance(observation, tuple | list):
        return [number for part in observation for number in _flattened(part)]
    if isinstance(observation, Real):
        return [float(observation)]
    return [zlib.crc32(repr(observation).encode())]


def _batches(runs: list[_Run], edges: list[Ints]) -> tuple[Floats, Floats]:
    """The rewards and times, by run and batch."""
    totals = [(run.rewards[at], run.times[at]) for run, at in zip(runs, edges, strict=True)]
    rewards, times = np.diff(totals).transpose(1, 0, 2)
    if not times.any():
        raise InputError("No time passed in the simulation: every duration was 0.")
    return rewards, times


def _totals(runs: list[_Run], edges: list[Ints], unsettled: str | None) -> Runs:
    rewards, times = _batches(runs, edges)
    lengths = np.array([run.length for run in runs], float)
    reward, time, residuals = rewards.sum(axis=1), times.sum(axis=1), _residuals(runs, edges)
    between, within = residuals.mean(axis=1).var(ddof=1), residuals.var(axis=1, ddof=1).mean()
    levels_differ = _BATCHES * between > _DIFFERENT_LEVELS * within and time.all()
    units = time if levels_differ else np.ones(len(runs))
    measures = [
        {
            name: (total - run.measures[at[0]].get(name, 0)) / unit
            for name, total in run.measures[-1].items()
        }
        for run, at, unit in zip(runs, edges, units, strict=True)
    ]
    return Runs(reward / units, time / units, lengths, unsettled, measures=measures)


def _observations(runs: list[_Run], edges: list[Ints]) -> Floats:
    """Indexed by part of the observation, run and time: the start, and then each edge of a batch."""
    seen = [[run.observations[k] for k in (0, *at)] for run, at in zip(runs, edges, strict=True)]
    width = min(len(observation) for run in seen for observation in run)
    return np.array([[each[:width] for each in run] for run in seen]).transpose(2, 0, 1)


def _residuals(runs: list[_Run], edges: list[Ints]) -> Floats:
    rewards, times = _batches(runs, edges)
    residuals = rewards - times * rewards.sum() / times.sum()
    return np.where(abs(residuals) > _ROUNDING * abs(rewards).mean(), residuals, 0.0)


def _correlation(series: Floats) -> float:
    """C, pooled over the runs. Each has its own mean, since runs may settle at different levels."""
    variance = series.var(axis=1, ddof=1).mean()
    if variance <= (_ROUNDING * abs(series).mean()) ** 2:
        return 0.0
    return float(1 - np.mean(np.diff(series) ** 2) / (2 * variance))


def _has_trend(residuals: Floats) -> bool:
    runs, batches = residuals.shape
    slopes = residuals @ np.linspace(-1, 1, batches)
    error = slopes.std(ddof=1) / np.sqrt(runs)
    return bool(abs(slopes.mean()) > stdtrit(runs - 1, 1 - _FALSE_TRENDS / 2) * error)


def _changes_slowly(part: Floats, *, last_round: bool) -> bool:
    """Whether a part of the observation is persistent, or has moved to different levels in the runs.

    In the last round, two cases pass, since even the longest runs showed no effect on the rewards: a
    part that only rises, which may be a clock, and different levels, which may be permanent.
    """
    start, later = part[:, 0], part[:, 1:]
    if last_round and (np.diff(later) >= 0).all():
        return False
    if _is_persistent(later):
        return True
    levels = later.mean(axis=1)
    apart = min(levels.var(), (levels - start).var()) - (_ROUNDING * abs(part).max()) ** 2
    return not last_round and bool(apart > later.var(axis=1).mean())


def _is_persistent(series: Floats) -> bool:
    """Whether it is correlated from batch to batch, or mostly moves one way, as an age does."""
    net_rises = abs(np.sign(np.diff(series)).mean())
    return bool(_correlation(series) > _MOST_LOOSE_CORRELATION or net_rises > _MOST_NET_RISES)
