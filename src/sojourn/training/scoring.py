"""What a trained policy is worth: exactly where there is a model, else in fresh episodes."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy import sparse

from sojourn.core.budget import UNLIMITED
from sojourn.core.criterion import Criterion
from sojourn.core.errors import InputError
from sojourn.core.labels import json_action, label
from sojourn.core.storage import Checkpoint
from sojourn.environments.model_env import ActsAtRandom, ModelEnv
from sojourn.exact.solver import solve_posed
from sojourn.model.grid import counting_steps
from sojourn.model.policies import following
from sojourn.model.smdp import SMDP
from sojourn.policies.reader import policy_of
from sojourn.policies.table import OptionPolicy, TablePolicy
from sojourn.policies.unrolled import unrolled
from sojourn.problems.problem import Problem
from sojourn.simulation.episodes import NeverEnds
from sojourn.simulation.estimate import simulate
from sojourn.simulation.player import STEPS, Policy

_EPISODES = 100
_TOTAL = Criterion("total")


def optimum(problem: Problem) -> dict[str, float | None]:
    model = problem.model
    if model is None:
        return dict.fromkeys(["optimal_score", "optimal_episode_length"][: 1 + problem.episodic])
    if problem.grid:
        fastest = solve_posed(counting_steps(model), _TOTAL)
        arrival, _ = _episodes(following(model, fastest.policy), problem.grid.time_limit)
        return {"optimal_score": arrival, "optimal_episode_length": fastest.score}
    best = solve_posed(model, problem.criterion)
    result: dict[str, float | None] = {"optimal_score": best.score}
    if problem.episodic:
        result["optimal_episode_length"] = _total_steps(following(model, best.policy))
    return result


def score(
    problem: Problem, stored: Checkpoint, seed: int, steps: int = UNLIMITED, network: Any = None
) -> dict[str, Any]:
    """`steps` is how many went into training, which simulation outdoes a few times at most."""
    policy: Any = policy_of(stored, network)
    model = problem.model
    flat: dict[str, Any] = {"policy": dict(policy)} if isinstance(policy, TablePolicy) else {}
    if model and isinstance(policy, OptionPolicy):
        chain = unrolled(model, policy)
    elif model and isinstance(policy, TablePolicy):
        chain = following(model, policy)
    elif model and policy.flat and not problem.grid:
        try:
            decided = ModelEnv(model, features=True).decisions(policy, model)
        except ActsAtRandom:  # an own network with noise in it
            return _simulated(problem, policy, seed, steps)
        chain, flat = following(model, decided), {"policy": _in_json(model, decided)}
    else:
        return _simulated(problem, policy, seed, steps) | flat
    if problem.grid:
        arrival, length = _episodes(chain, problem.grid.time_limit)
        return {"score": arrival, "episode_length": length} | flat
    lengths = {"episode_length": _total_steps(chain)} if problem.episodic else {}
    try:
        return {"score": solve_posed(chain, problem.criterion).score} | lengths | flat
    except InputError:  # the policy never ends, so it has no total
        return {"score": None} | lengths | flat


def _in_json(model: SMDP, decided: dict[Any, Any]) -> dict[str, Any]:
    return {
        label(state): json_action(action, continuous=model.index[state] in model.boxes)
        for state, action in decided.items()
    }


def _simulated(problem: Problem, policy: Policy, seed: int, steps: int) -> dict[str, Any]:
    game = problem.episodic and not problem.unlisted and (problem.grid or not problem.model)
    first = min(steps // 5 if game else steps, STEPS)
    most_steps, most_runs = (first, _EPISODES) if game else (4 * steps, math.inf)
    try:
        estimate = simulate(
            problem,
            policy,
            seed,
            first,
            discounted=not game,
            most_steps=most_steps,
            most_runs=most_runs,
        )
    except NeverEnds:
        return {"score": None, "episode_length": None}
    optional = "episode_length", "best_episode", "unsettled"
    return {
        key: value
        for key, value in asdict(estimate).items()
        if value is not None or key not in optional
    }


def _total_steps(chain: SMDP) -> float | None:
    try:
        return solve_posed(counting_steps(chain), _TOTAL).score
    except InputError:
        return None


def _episodes(chain: SMDP, limit: int) -> tuple[float, float]:
    """The chance of ending within the time limit, and the mean length with that limit."""
    rows, live = chain.rows, ~chain.terminal
    moves = sparse.csr_array((rows.probability, rows.target, rows.first), (len(rows), len(live)))
    backwards = moves[:, live].T.tocsr()
    running = np.bincount(chain.start, minlength=len(live))[live] / len(chain.start)
    length = 0.0
    for _ in range(limit):
        if (left := running.sum()) < 1e-12:
            break
        length, running = length + left, backwards @ running
    return round(1 - running.sum(), 11), length
