"""A policy's score, from fresh runs of an environment.

The interval is Student's, corrected for skewness (Willink, 2005), which queues and rare costs have
much of. With n runs, their standard error s and skewness γ, it reaches from the score by

    -s G(±t)        G(t) = (∛(1 + 6a(t - a)) - 1) / 2a        a = γ / 6√n
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from sojourn.core.arrays import Floats
from sojourn.core.criterion import Objective
from sojourn.environments.task import EnvMaker, Task
from sojourn.policies.policy import Policy
from sojourn.results.estimate import Estimate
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
    error, below, above = _spread(deviations)
    steady = runs.unsettled is None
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
    )


def _spread(deviations: Floats) -> tuple[float, float, float]:
    """The standard error, and how far the interval reaches below and above the score."""
    n, deviation = len(deviations), deviations.std(ddof=1)
    if not deviation:
        return 0.0, 0.0, 0.0
    standard = (deviations - deviations.mean()) / deviation
    a = n * np.sum(standard**3) / ((n - 1) * (n - 2)) / (6 * np.sqrt(n))
    shifted = stdtrit(n - 1, 0.975) * np.array([1, -1]) - a
    root = np.cbrt(1 + 6 * a * shifted)
    below, above = abs(3 * shifted / (root**2 + root + 1))  # G, in a form that holds at a = 0
    error = float(deviation / np.sqrt(n))
    return error, float(error * below), float(error * above)
