"""Actor-Critic: its settings and defaults.

On a model, `actor_critic_learner` has the algorithm. From samples alone, it is PPO.
"""

from typing import Self

from sojourn.agents.agent import Rate
from sojourn.agents.deep.agent import Defaults, at_most_envs, kind_of
from sojourn.agents.deep.ppo import OnPolicy, ppo_learner
from sojourn.agents.deep.settings import ActorCriticSettings
from sojourn.agents.learner import Learner
from sojourn.core.budget import Budget
from sojourn.core.errors import InputError
from sojourn.problems.problem import Problem

_ROLLOUT = 128
_FEWEST_ROUNDS = 50
_EXPECTED: Defaults = {
    "expectations": True,
    "envs": 64,
    "rollout": _ROLLOUT,
    "batch_size": 256,
    "epochs": 4,
    "learning_rate": 5e-3,
    "trace_decay": 0.97,
    "hidden": 64,
    "max_gradient": 1.0,
    "exploration": 0.2,
}


class ActorCritic(OnPolicy):
    """Networks for potentials and policy, on a simulator or a model too large to list."""

    expectations: bool | None = None
    """Whether to average over all successors, which needs a model, or to learn from samples alone."""
    exploration: Rate | None = None
    """With expectations, the first chance of a random action, or the noise in a box's half-widths."""

    def _has_expectations(self, problem: Problem) -> bool:
        if self.expectations and problem.kind != "model":
            raise InputError("expectations=true needs a model, not a map or an environment.")
        return problem.kind == "model" and self.expectations is not False

    def default_budget(self, problem: Problem) -> Budget:
        if kind_of(problem) != "vector":
            return super().default_budget(problem)
        return Budget(500_000 if self._has_expectations(problem) else 300_000)

    def resolved(self, problem: Problem, budget: Budget) -> Self:
        if not self._has_expectations(problem):
            defaults = self._on_policy_defaults(problem, budget.steps) | {"expectations": False}
            return self._with_deep_defaults(problem, budget, "in its deep form", defaults)
        # A short run still needs some dozens of rounds of improvement.
        room = min(budget.steps, max(budget.steps // (_FEWEST_ROUNDS * _ROLLOUT), 4))
        defaults = at_most_envs(_EXPECTED, room)
        return self._with_deep_defaults(problem, budget, "with expectations", defaults)

    def learner(self, problem: Problem, seed: int, budget: Budget) -> Learner:
        if not self.expectations:
            return ppo_learner(self, problem, seed, budget)
        from sojourn.agents.deep.actor_critic_learner import ActorCriticLearner  # needs PyTorch

        return ActorCriticLearner(problem, self.fill(ActorCriticSettings), seed, budget)
