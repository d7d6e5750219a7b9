"""`evaluate`: exactly where that is possible, and otherwise by simulation."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sojourn.envs.model_env import ModelEnv, OwnTerms
from sojourn.envs.problem import Problem, pose
from sojourn.envs.simulation import STEPS, Estimate, Policy, simulate
from sojourn.envs.spaces import Numbering, describe, is_finite
from sojourn.errors import InputError
from sojourn.exact import api
from sojourn.exact.solution import Solution
from sojourn.labels import label
from sojourn.model.smdp import SMDP
from sojourn.runs.loading import as_subject
from sojourn.runs.run import Run
from sojourn.sheets.reader import read_sheet


def evaluate(
    problem: Any,
    policy: Any,
    *,
    discount_rate: float | None = None,
    discount_factor: float | None = None,
    terminal: Any = None,
    tolerance: float = api.TOLERANCE,
    steps: int | None = None,
    seed: int = 0,
) -> Solution | Estimate:
    """The worth of a policy, under the criteria of `solve`.

    The policy is a run or its policy, a mapping or function from states to actions, a sequence in the
    order of a model's states, or the path of a table with `state` and `action` columns. The answer is
    an exact Solution on an SMDP. It is an Estimate on anything else, for a policy that has options or
    samples its actions, or if `steps` asks for a simulation.
    """
    subject = as_subject(problem)
    if isinstance(policy, str | PathLike) and Path(policy).is_dir():
        policy = Run.open(policy)
    policy = policy.policy if isinstance(policy, Run) else policy
    posed = pose(subject, seed, discount_rate, discount_factor, terminal)
    stored = getattr(policy, "stored", {})
    if posed.model and not posed.grid and stored.get("observation_space", {}).get("kind") != "box":
        posed = replace(posed, make_env=posed.model.to_env)  # else it sees features
    if posed.model and steps is None and getattr(policy, "flat", not hasattr(policy, "act")):
        on_samples = hasattr(policy, "act") and "states" not in stored
        decided = _decisions(posed, policy) if on_samples else policy
        return api.evaluate(
            posed.model, decided, discount_rate=posed.criterion.rate, tolerance=tolerance
        )
    if not hasattr(policy, "act"):
        if posed.model or posed.unlisted:
            model: Any = posed.model or posed.unlisted
            posed = replace(posed, make_env=partial(OwnTerms, model))
        policy = _Given(posed, policy)
    modelled = isinstance(subject, SMDP) or posed.unlisted is not None
    discounted = modelled or discount_rate is not None or discount_factor is not None
    return simulate(posed, policy, seed, steps or STEPS, discounted=discounted)


def _decisions(problem: Problem, policy: Policy) -> dict[Any, Any]:
    assert problem.model
    env: Any = ModelEnv(problem.model) if problem.grid else problem.make_env()
    return env.decisions(policy)


class _Given:
    """A function, a mapping or a table, as a policy that acts."""

    def __init__(self, problem: Problem, policy: Any) -> None:
        self.choose: Callable[[Any], Any] = policy
        if callable(policy):
            return
        (observations, self.actions), own = problem.spaces, problem.model or problem.unlisted
        if isinstance(policy, str | PathLike):
            sheet = read_sheet(policy, required=("state", "action"))
            policy = dict(zip(sheet.labels("state").cells(), sheet["action"].cells(), strict=True))
        if not hasattr(policy, "items") or not (own or is_finite(describe(observations))):
            raise InputError(
                "Here the policy must be a run, or a function from observations to actions."
            )
        self.table = {label(state): action for state, action in policy.items()}
        self.numbering = None if own else Numbering(describe(observations))
        self.choose = self._look_up

    def _look_up(self, observation: Any) -> Any:
        numbering = self.numbering
        state = label(numbering.digits(numbering.number(observation)) if numbering else observation)
        action = self.table.get(state)
        if not numbering:
            return action
        try:
            parts = str(action).strip("[]()").split(",")
            chosen = np.array(parts, self.actions.dtype).reshape(self.actions.shape or ())[()]
        except ValueError:
            chosen = None
        if chosen is None or chosen not in self.actions:
            raise InputError(
                f"The policy's action for state {state!r} is {action!r}, which is not in {self.actions}."
            )
        return chosen

    def reset(self, seed: int | None = None) -> None:
        """It has no memory."""

    def act(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        return self.choose(observation)
