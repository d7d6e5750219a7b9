"""`evaluate`: exactly where that is possible, and otherwise by simulation."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from sojourn.core.budget import Budget
from sojourn.core.criterion import rate_per_unit
from sojourn.core.errors import InputError
from sojourn.core.labels import label
from sojourn.core.storage import Checkpoint
from sojourn.environments.copies import Borrowed, reads
from sojourn.environments.model_env import ActsAtRandom, ModelEnv, OwnTerms
from sojourn.exact import solver as api
from sojourn.exact.solution import Solution
from sojourn.model.dynamics import Dynamics
from sojourn.model.policy_table import policy_of_frame, read_policy
from sojourn.model.smdp import SMDP
from sojourn.policies.rule import GivenPolicy
from sojourn.problems.loading import as_subject, listed, load_beside
from sojourn.problems.problem import EpisodeEnded, Problem, check_seed, pose
from sojourn.sheets.reading import Reading
from sojourn.simulation.estimate import Estimate, simulate
from sojourn.simulation.player import STEPS, Policy
from sojourn.training.run import Run


def evaluate(
    problem: Any,
    policy: Any,
    *,
    discount_rate: float | str | None = None,
    discount_factor: float | None = None,
    terminal: Any = None,
    tolerance: float = api.TOLERANCE,
    steps: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
) -> Solution | Estimate:
    """The worth of a policy, under the criteria of `solve`.

    The policy is a run or its policy, a mapping or function from states to actions, a sequence in the
    order of a model's states, or a DataFrame or file with `state` and `action` columns. For a state it
    may give `{action: probability}`. The answer is an exact Solution on an SMDP. It is an Estimate on
    anything else, for a policy that has options or samples its actions, or if `steps` asks for a
    simulation. That starts with so many steps, and lengthens its runs until the estimate is steady.
    """
    seed, reading = check_seed(seed), Reading(encoding, column, time_unit)
    if steps is not None:
        steps = Budget.of(steps, None).steps
    if isinstance(problem, str | PathLike) and isinstance(policy, str | PathLike):
        subject = load_beside(problem, Path(policy), reading)
    else:
        subject = as_subject(problem, reading)
    if isinstance(policy, str | PathLike) and Path(policy).is_dir():
        policy = Run.open(policy)
    trained_on_episodes = isinstance(policy, Run) and policy.manifest.episodic
    policy = policy.policy if isinstance(policy, Run) else policy
    policy = policy_of_frame(policy) if isinstance(policy, pd.DataFrame) else policy
    if isinstance(subject, gym.Env) and reads(policy, subject):
        subject = partial(Borrowed, subject)
    if "states" in getattr(policy, "stored", {}):
        subject = listed(subject)
    rate = rate_per_unit(discount_rate, reading.time_unit or getattr(subject, "time_unit", None))
    posing = partial(pose, subject, seed, rate, discount_factor, terminal)
    posed = posing(ends=trained_on_episodes)
    model = posed.model or posed.unlisted
    if model and not posed.grid:
        posed = replace(posed, make_env=_as_in_training(model, getattr(policy, "stored", {})))
    if posed.model and steps is None and getattr(policy, "flat", not hasattr(policy, "act")):
        with suppress(ActsAtRandom):
            return api.evaluate(
                posed.model,
                _in_the_models_terms(posed, policy),
                discount_rate=None if discount_factor else posed.criterion.rate,
                discount_factor=discount_factor,
                tolerance=tolerance,
                reading=reading,
            )
    posed, policy = _acting(posed, policy, reading)
    discounted = (
        bool(model and not posed.grid) or discount_rate is not None or discount_factor is not None
    )
    try:
        return simulate(posed, policy, seed, steps or STEPS, discounted=discounted)
    except EpisodeEnded:
        return simulate(posing(ends=True), policy, seed, steps or STEPS, discounted=discounted)


def _in_the_models_terms(problem: Problem, policy: Any) -> Any:
    if not hasattr(policy, "act") or "states" in getattr(policy, "stored", {}):
        return policy
    assert problem.model
    env: Any = ModelEnv(problem.model) if problem.grid else problem.make_env()
    return env.decisions(policy, problem.model)


def _acting(problem: Problem, policy: Any, reading: Reading) -> tuple[Problem, Policy]:
    """The policy as one that acts, and the problem in the terms that it is written in."""
    model, stored = problem.model or problem.unlisted, getattr(policy, "stored", {})
    if model and stored.get("kind") == "table" and "states" in stored:
        policy = dict(policy)
    elif hasattr(policy, "act"):
        return problem, policy
    elif isinstance(policy, str | PathLike):
        policy = read_policy(policy, str, reading)
    elif problem.model and isinstance(policy, list | tuple | np.ndarray):
        if len(policy) != len(states := problem.model.states):
            raise InputError(f"The policy has {len(policy)} actions, for {len(states)} states.")
        policy = dict(zip(states, policy, strict=True))
    if model:
        problem = replace(problem, make_env=partial(OwnTerms, model))
    return problem, GivenPolicy(problem, policy)


def _as_in_training(model: SMDP | Dynamics, stored: Checkpoint) -> Callable[[], ModelEnv]:
    """The environment whose observations and actions the policy knows."""
    layout = stored.get("layout", {"listed": isinstance(model, SMDP), "features": False})
    source = listed(model) if layout["listed"] else getattr(model, "dynamics", None) or model
    make = partial(ModelEnv, source, features=layout["features"])
    labels = list(map(label, getattr(source, "states", ())))
    if ("labels" in layout and make().layout() != layout) or (
        stored.get("kind") == "options" and stored.get("states", labels) != labels
    ):
        raise InputError(
            "The policy was trained on a model with other states or actions, or with them in another "
            "order. Give that model, or the run's policy.csv, which goes by labels."
        )
    return make
