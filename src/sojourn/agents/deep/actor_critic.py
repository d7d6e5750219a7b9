"""Actor-Critic: its settings and defaults.

On a model, `actor_critic_learner` has the algorithm. From samples alone, it is PPO.
"""

from functools import partial
from os import PathLike
from typing import Any, Self

from gymnasium.spaces import Box, flatdim
from pydantic import field_serializer

from sojourn.agents.agent import NonNegative, Rate
from sojourn.agents.deep.agent import Defaults, at_most_envs, kind_of
from sojourn.agents.deep.ppo import OnPolicy, ppo_learner
from sojourn.agents.deep.settings import ActorCriticSettings
from sojourn.agents.learner import Learner
from sojourn.core.budget import UNLIMITED, Budget
from sojourn.core.errors import InputError
from sojourn.model.dynamics import Dynamics
from sojourn.policies.policy import Policy
from sojourn.policies.reader import as_policy
from sojourn.problems.problem import Problem
from sojourn.usercode.scripts import lasting_reference

OWN_RULE = "(a Python object)"
"""Stands in the stored settings for a rule that was not given by name."""

_STEPS, _STEPS_IF_LISTED = 500_000, 5_000_000
_STEPS_ON_ARRAYS, _STEPS_FOR_EACH_FEATURE, _MOST_STEPS = 6_000_000, 750_000, 30_000_000
_MOST_SMALL_STATES = 200
_ROLLOUT, _LONG_ROLLOUT = 128, 200
_FEWEST_STEPS_IF_LONG, _FEWEST_ROUNDS, _MOST_WALKERS = 2_000_000, 50, 512
_SHORT: Defaults = {
    "envs": 64,
    "rollout": _ROLLOUT,
    "batch_size": 256,
    "epochs": 4,
    "learning_rate": 5e-3,
    "trace_decay": 0.97,
    "change_weight": 3.0,
}
_LONG: Defaults = {
    "envs": _MOST_WALKERS,
    "rollout": _LONG_ROLLOUT,
    "batch_size": 512,
    "epochs": 2,
    "learning_rate": 0.012,
    "trace_decay": 0.98,
    "change_weight": 100.0,
}


class ActorCritic(OnPolicy):
    """Networks for potentials and policy, on a simulator or a model too large to list."""

    expectations: bool | None = None
    """Whether to average over all successors, which needs a model, or to learn from samples alone."""
    exploration: Rate | None = None
    """With expectations, the first chance of a random action, or the noise in a box's half-widths."""
    change_weight: NonNegative | None = None
    """With expectations, of the critic's error from step to step. More is steadier, but slower to learn."""
    unbounded: bool | None = None
    """With expectations, whether the networks see logarithms too, and the critic adds a quadratic form."""
    start_rule: Any = None
    """With expectations, a policy to start from: a function, mapping, solution, table or file.py:name."""

    @field_serializer("start_rule")
    def _rule_by_name(self, rule: object) -> str | None:
        if isinstance(rule, str | PathLike):
            return lasting_reference(str(rule))
        return None if rule is None else OWN_RULE

    def _has_expectations(self, problem: Problem) -> bool:
        if self.expectations and problem.kind != "model":
            raise InputError("expectations=true needs a model, not a map or an environment.")
        return problem.kind == "model" and self.expectations is not False

    def default_budget(self, problem: Problem) -> Budget:
        if kind_of(problem) != "vector":
            return super().default_budget(problem)
        if not self._has_expectations(problem):
            return Budget(300_000)
        model = problem.own_model
        if isinstance(model, Dynamics):
            more = _STEPS_FOR_EACH_FEATURE * flatdim(problem.spaces[0])
            return Budget(min(_STEPS_ON_ARRAYS + more, _MOST_STEPS) if model.arrays else _STEPS)
        is_quick = model and not model.boxes and len(model.states) > _MOST_SMALL_STATES
        return Budget(_STEPS_IF_LISTED if is_quick else _STEPS)

    def resolved(self, problem: Problem, budget: Budget) -> Self:
        if not self._has_expectations(problem):
            defaults = self._on_policy_defaults(problem, budget.steps) | {"expectations": False}
            return self._with_deep_defaults(problem, budget, "in its deep form", defaults)
        if _FEWEST_STEPS_IF_LONG <= budget.steps < UNLIMITED:
            # More steps go half into more rounds, and half into more walkers.
            walkers = _MOST_WALKERS * (budget.steps / _MOST_STEPS) ** 0.5
            defaults = at_most_envs(_LONG, round(walkers))
        else:  # a short run still needs some dozens of rounds of improvement
            room = min(budget.steps, max(budget.steps // (_FEWEST_ROUNDS * _ROLLOUT), 4))
            defaults = at_most_envs(_SHORT, room)
        if self.unbounded and self.network is not None:
            raise InputError("unbounded=true is a network of Sojourn's. Leave it out, or your own.")
        defaults |= {
            "expectations": True,
            "hidden": 64,
            "max_gradient": 1.0,
            "exploration": 0.2 if isinstance(problem.spaces[1], Box) else 0.05,
            "unbounded": self.network is None and not self._resumed,
            "start_rule": None,
        }
        return self._with_deep_defaults(problem, budget, "with expectations", defaults)

    def learner(self, problem: Problem, seed: int, budget: Budget) -> Learner:
        if not self.expectations:
            return ppo_learner(self, problem, seed, budget)
        from sojourn.agents.deep.actor_critic_learner import ActorCriticLearner  # needs PyTorch

        rule = None if self.start_rule is None else partial(self._rule, problem)
        settings = self.fill(ActorCriticSettings, start_rule=rule)
        return ActorCriticLearner(problem, settings, seed, budget)

    def _rule(self, problem: Problem) -> Policy:
        rule = self.start_rule
        if isinstance(rule, str) and rule == OWN_RULE:
            raise InputError(
                "This run stopped before it had learnt its start_rule, which it does not store. Train again."
            )
        return as_policy(rule, problem.model)
