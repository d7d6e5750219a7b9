"""`evaluate`: exactly where that is possible, and otherwise by simulation."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sojourn.envs.model_env import ModelEnv, OwnTerms
from sojourn.envs.problem import Problem, pose
from sojourn.envs.simulation import STEPS, Estimate, simulate
from sojourn.envs.spaces import Numbering, describe, is_finite
from sojourn.errors import InputError
from sojourn.exact import api
from sojourn.exact.solution import Solution
from sojourn.labels import label
from sojourn.learning import State
from sojourn.model.dynamics import Dynamics
from sojourn.model.smdp import SMDP
from sojourn.runs.loading import as_subject, listed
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
    stored = getattr(policy, "stored", {})
    if "states" in stored:
        subject = listed(subject)
    posed = pose(subject, seed, discount_rate, discount_factor, terminal)
    model = posed.model or posed.unlisted
    if model and not posed.grid:
        posed = replace(posed, make_env=_as_in_training(model, stored))
    if posed.model and steps is None and getattr(policy, "flat", not hasattr(policy, "act")):
        if hasattr(policy, "act") and "states" not in stored:
            env: Any = ModelEnv(posed.model) if posed.grid else posed.make_env()
            policy = env.decisions(policy, posed.model)
        return api.evaluate(
            posed.model, policy, discount_rate=posed.criterion.rate, tolerance=tolerance
        )
    if not hasattr(policy, "act") or (
        model and stored.get("kind") == "table" and "states" in stored
    ):
        if posed.model and isinstance(policy, list | tuple | np.ndarray):
            policy = dict(zip(posed.model.states, policy, strict=False))
        posed = replace(posed, make_env=partial(OwnTerms, model)) if model else posed
        policy = _Given(posed, dict(policy) if stored else policy)
    discounted = (
        bool(model and not posed.grid) or discount_rate is not None or discount_factor is not None
    )
    return simulate(posed, policy, seed, steps or STEPS, discounted=discounted)


def _as_in_training(model: SMDP | Dynamics, stored: State) -> Callable[[], ModelEnv]:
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


class _Given:
    """A function, a mapping or a table, as a policy that acts."""

    def __init__(self, problem: Problem, policy: Any) -> None:
        self.choose: Callable[[Any], Any] = policy
        observations, self.actions = problem.spaces
        self.own = bool(problem.model or problem.unlisted)
        if callable(policy):
            return
        if isinstance(policy, str | PathLike):
            sheet = read_sheet(policy, required=("state", "action"))
            policy = dict(zip(sheet.labels("state").cells(), sheet["action"].cells(), strict=True))
        if not hasattr(policy, "items") or not (self.own or is_finite(describe(observations))):
            raise InputError(
                "Here the policy must be a run, or a function from observations to actions."
            )
        self.table = {label(state): action for state, action in policy.items()}
        self.numbering = None if self.own else Numbering(describe(observations))
        self.choose = self._look_up

    def _look_up(self, observation: Any) -> Any:
        numbering = self.numbering
        state = label(numbering.digits(numbering.number(observation)) if numbering else observation)
        return self.table.get(state)

    def reset(self, seed: int | None = None) -> None:
        """It has no memory."""

    def act(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        action = self.choose(observation)
        if self.own:  # the model checks it
            return action
        space, mask = self.actions, (info or {}).get("action_mask")
        with suppress(TypeError, ValueError):
            parts = action.strip("[]()").split(",") if isinstance(action, str) else action
            chosen = np.array(parts, space.dtype).reshape(space.shape or ())[()]
            if chosen in space and (mask is None or mask[chosen - getattr(space, "start", 0)]):
                return chosen
        raise InputError(
            f"The policy's action for state {observation!r} is {action!r}, "
            f"which {space} or the mask rules out."
        )
