"""DQN: its settings and defaults. `dqn_learner` has the algorithm."""

from typing import Annotated, ClassVar, Self

from pydantic import Field

from sojourn.agents.agent import Count, Rate, Share
from sojourn.agents.deep.agent import Deep, Defaults, at_most_envs, kind_of, spans_of
from sojourn.agents.deep.settings import DQNSettings
from sojourn.agents.learner import Learner
from sojourn.core.budget import Budget
from sojourn.core.criterion import CriterionName
from sojourn.core.errors import InputError
from sojourn.options.inherited import Inherited
from sojourn.problems.problem import Problem
from sojourn.spaces.encoding import Kind

_WARMUP: dict[Kind, int] = {"vector": 1000, "grid": 5000, "image": 20_000}
_BY_KIND: dict[Kind, Defaults] = {
    "vector": {
        "envs": 8,
        "buffer_size": 100_000,
        "train_every": 128,
        "gradient_steps": 16,
        "target_every": 512,
        "batch_size": 128,
        "learning_rate": 1e-3,
        "lookahead": 5,
        "epsilon": 0.02,
        "exploration": 0.2,
        "hidden": 128,
    },
    "grid": {
        "envs": 16,
        "buffer_size": 100_000,
        "train_every": 16,
        "gradient_steps": 1,
        "target_every": 2000,
        "batch_size": 128,
        "learning_rate": 1e-3,
        "lookahead": 3,
        "epsilon": 0.02,
        "exploration": 0.1,
        "hidden": 128,
    },
    "image": {
        "preset": "paper",
        "envs": 8,
        "buffer_size": 500_000,
        "train_every": 8,
        "gradient_steps": 1,
        "target_every": 4000,
        "batch_size": 64,
        "learning_rate": 2e-4,
        "lookahead": 3,
        "epsilon": 0.01,
        "exploration": 0.1,
        "hidden": 512,
    },
}
_COMPACT = {
    "preset": "compact",
    "envs": 32,
    "buffer_size": 250_000,
    "train_every": 256,
    "gradient_steps": 8,
    "learning_rate": 5e-4,
    "lookahead": 5,
    "hidden": 256,
}
_LONG_RUN = 1_000_000
_LONG_RUN_ON_GRIDS = {
    "envs": 32,
    "buffer_size": 250_000,
    "train_every": 256,
    "gradient_steps": 8,
    "batch_size": 64,
}
"""Each step is replayed twice and not eight times. More is quicker at first, but can stall a long run."""


class DQN(Deep):
    """Deep Q-learning, with double Q and multi-step returns."""

    criteria: ClassVar[tuple[CriterionName, ...]] = ("discounted", "total")

    buffer_size: Count | None = None
    """Frames kept for replay."""
    warmup: Annotated[int, Field(ge=0)] | None = None
    """Random steps before learning starts."""
    train_every: Count | None = None
    """Steps between bursts of learning."""
    gradient_steps: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """In each burst."""
    target_every: Count | None = None
    """Steps between copies to the target network."""
    lookahead: Annotated[int, Field(ge=1, le=100)] | None = None
    """Steps in each return."""
    double: bool | None = None
    """Whether the online network picks the action that the target network values."""
    epsilon: Share | None = None
    """The final chance of a random action."""
    exploration: Rate | None = None
    """The share of the budget over which that chance falls from 1."""

    def resolved(self, problem: Problem, budget: Budget) -> Self:
        kind = kind_of(problem)
        suits_waves = self.network is None and spans_of(problem) is not None
        usual = _BY_KIND[kind]
        if self._preset_for(problem) == "compact":
            usual = usual | _COMPACT
        elif kind == "grid" and budget.steps >= _LONG_RUN:
            usual = usual | _LONG_RUN_ON_GRIDS
        defaults = at_most_envs(usual, budget.steps) | {
            "max_gradient": 10.0,
            "double": True,
            "bonus": 0.0,
            "fourier": suits_waves and not self._resumed,
            "warmup": min(_WARMUP[kind], budget.steps // 5),
        }
        return self._with_deep_defaults(problem, budget, "in its deep form", defaults)

    def with_options(self, inherited: Inherited) -> Self:
        if not (inherited.network and inherited.network["kind"] == "q-network"):
            raise InputError("dqn can start only from a run of dqn. For these options, use oc-sqo.")
        return self._inheriting(inherited).changed(**inherited.shape)

    def learner(self, problem: Problem, seed: int, budget: Budget) -> Learner:
        from sojourn.agents.deep.dqn_learner import DQNLearner  # needs PyTorch

        return DQNLearner(
            problem,
            self.fill(DQNSettings),
            seed,
            budget,
            self.inherited.network if self.inherited else None,
        )
