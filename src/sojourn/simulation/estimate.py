"""A policy's score, from fresh runs of an environment."""

import math
from dataclasses import replace

import numpy as np

from sojourn.core.criterion import Objective
from sojourn.core.intervals import spread_of_mean
from sojourn.environments.task import EnvMaker, Task
from sojourn.model.array_function import ArrayFunction
from sojourn.policies.policy import OnArrays, Policy
from sojourn.results.estimate import Estimate
from sojourn.simulation import side_by_side
from sojourn.simulation.episodes import episodes
from sojourn.simulation.long_run import FEWEST_STEPS, MOST_STEPS, long_runs
from sojourn.simulation.player import STEPS, Player, Runs


def simulate(
    task: Task,
    policy: Policy,
    make_env: EnvMaker,
    seed: int,
    steps: int = STEPS,
    *,
    discounted: bool,
    most_steps: int | None = None,
    most_runs: float = math.inf,
) -> Estimate:
    """The mean return, `discounted` or raw; or under the average criterion, the return per unit time.

    It starts with `steps`, and goes on to `most_steps` if the estimate is not yet steady.
    """
    rate = task.criterion.rate * discounted
    average = not (task.episodic or rate)
    if most_steps is None:
        most_steps = 16 * (max(steps, FEWEST_STEPS) if average else steps)
    most_steps = min(most_steps, MOST_STEPS)
    with make_env() as env:
        player = Player(task, env, policy, seed, rate)
        if average:
            runs = long_runs(player, steps, most_steps)
        else:
            must_end = discounted and task.criterion.name == "total"
            runs = episodes(player, steps, most_steps, most_runs, must_end=must_end)
    return _of_the_task(runs, task, average=average, rate=rate)


def simulate_arrays(
    task: Task, function: ArrayFunction, policy: OnArrays, seed: int, steps: int, most_steps: int
) -> Estimate:
    """The same for a vectorized model, which never ends."""
    if rate := task.criterion.rate:
        runs = side_by_side.discounted_runs(function, policy, rate, seed, steps)
    else:
        runs = side_by_side.long_runs(function, policy, seed, steps, most_steps)
    return _of_the_task(runs, task, average=not rate, rate=rate)


def _of_the_task(runs: Runs, task: Task, *, average: bool, rate: float) -> Estimate:
    if average:
        measure = "{} per unit time"
    elif rate:
        measure = "discounted {}"
    else:
        measure = "{} per episode"
    estimate = estimate_from(runs, task.objective, measure, episodic=task.episodic)
    return replace(estimate, gain=estimate.score) if average and estimate.steady else estimate


def estimate_from(runs: Runs, objective: Objective, measure: str, *, episodic: bool) -> Estimate:
    sign = -1 if objective == "cost" else 1
    score = float(sign * runs.rewards.sum() / runs.weights.sum())
    deviations = (sign * runs.rewards - score * runs.weights) / runs.weights.mean()
    error, below, above = spread_of_mean(deviations)
    steady = runs.unsettled is None
    measures, intervals = {}, {}
    for name in dict.fromkeys(name for run in runs.measures for name in run):
        amounts = np.array([run.get(name, 0.0) for run in runs.measures])
        measures[name] = mean = float(amounts.sum() / runs.weights.sum())
        _, under, over = spread_of_mean((amounts - mean * runs.weights) / runs.weights.mean())
        tail = abs(mean * runs.tail / (score or math.inf))
        intervals[name] = mean - under - tail, mean + over + tail
    return Estimate(
        score=score,
        score_error=error if steady else None,
        interval=(score - below - runs.tail, score + above + runs.tail) if steady else None,
        evaluation_episodes=len(deviations),
        episode_length=float(runs.lengths.mean()) if episodic else None,
        best_episode=float(sign * runs.rewards.max()) if episodic else None,
        measure=measure.format(objective),
        steady=steady,
        unsettled=runs.unsettled,
        measures=measures,
        measure_intervals=intervals if steady else {},
    )
