"""PPO: its settings and defaults, which deep Option-Critic and Actor-Critic share.

It is Option-Critic with one option, so `option_critic_learner` has its loop and `losses` its loss.
"""

from typing import Annotated, Self

from gymnasium import spaces
from pydantic import Field

from sojourn.agents.agent import NonNegative, Positive, Share
from sojourn.agents.deep.agent import Deep, Defaults, at_most_envs, kind_of
from sojourn.agents.deep.settings import OnPolicySettings
from sojourn.agents.learner import Learner
from sojourn.core.budget import Budget
from sojourn.problems.problem import Problem
from sojourn.spaces.encoding import Kind

_BY_KIND: dict[Kind, Defaults] = {
    "vector": {
        "envs": 8,
        "rollout": 32,
        "batch_size": 128,
        "epochs": 8,
        "learning_rate": 1e-3,
        "trace_decay": 0.9,
        "entropy": 0.001,
        "hidden": 64,
        "greedy": True,
    },
    "grid": {
        "envs": 64,
        "rollout": 32,
        "batch_size": 256,
        "epochs": 3,
        "learning_rate": 2e-3,
        "trace_decay": 0.9,
        "entropy": 0.01,
        "hidden": 128,
        "greedy": False,
    },
    "image": {
        "preset": "paper",
        "envs": 16,
        "rollout": 64,
        "batch_size": 256,
        "epochs": 3,
        "learning_rate": 5e-4,
        "trace_decay": 0.95,
        "entropy": 0.01,
        "hidden": 512,
        "greedy": False,
        "clip": 0.1,
    },
}
_COMPACT = {
    "preset": "compact",
    "envs": 32,
    "rollout": 32,
    "batch_size": 128,
    "epochs": 2,
    "learning_rate": 1e-3,
    "trace_decay": 0.9,
    "hidden": 256,
    "clip": 0.2,
}
_CONTINUOUS = {"rollout": 128, "epochs": 10, "batch_size": 64, "trace_decay": 0.8}
_WITHOUT_END = {
    "envs": 16,
    "rollout": 128,
    "batch_size": 256,
    "epochs": 4,
    "learning_rate": 3e-3,
    "trace_decay": 0.7,
    "entropy": 0.01,
}


class OnPolicy(Deep):
    rollout: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """Steps of each copy between updates."""
    epochs: Annotated[int, Field(ge=1, le=1000)] | None = None
    """Passes over each rollout."""
    trace_decay: Share | None = None
    """λ of the generalised advantage estimate."""
    clip: Positive | None = None
    """How far an update may move an action's probability, as a ratio from 1."""
    entropy: NonNegative | None = None
    """The weight of the entropy bonus."""
    value_weight: Positive | None = None
    """The weight of the critic's loss."""
    greedy: bool | None = None
    """Whether the trained policy takes its likeliest action, or samples."""

    def _on_policy_defaults(self, problem: Problem, most_envs: int) -> Defaults:
        kind = kind_of(problem)
        defaults = {"max_gradient": 0.5, "clip": 0.2, "value_weight": 0.5} | _BY_KIND[kind]
        defaults |= {"fourier": False, "bonus": 0.0}
        if self._preset_for(problem) == "compact":
            defaults |= _COMPACT
        elif kind == "vector" and not problem.episodic:
            defaults |= _WITHOUT_END
        elif kind == "vector" and isinstance(problem.spaces[1], spaces.Box):
            defaults |= _CONTINUOUS
        return at_most_envs(defaults, most_envs)


class PPO(OnPolicy):
    """Proximal policy optimisation."""

    def resolved(self, problem: Problem, budget: Budget) -> Self:
        defaults = self._on_policy_defaults(problem, budget.steps)
        return self._with_deep_defaults(problem, budget, "in its deep form", defaults)

    def learner(self, problem: Problem, seed: int, budget: Budget) -> Learner:
        return ppo_learner(self, problem, seed, budget)


def ppo_learner(agent: OnPolicy, problem: Problem, seed: int, budget: Budget) -> Learner:
    from sojourn.agents.deep.option_critic_learner import DeepOptionCritic  # needs PyTorch

    return DeepOptionCritic(problem, agent.fill(OnPolicySettings), seed, budget)
