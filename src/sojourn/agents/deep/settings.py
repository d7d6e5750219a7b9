"""The deep learners' settings, with none left open. The agents explain each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from sojourn.policies.policy import Policy
from sojourn.policies.termination import Termination


@dataclass(frozen=True)
class DeepSettings:
    learning_rate: float
    envs: int
    batch_size: int
    max_gradient: float
    clip_rewards: bool
    hidden: int
    preset: str | None
    fourier: bool | None
    bonus: float | None
    network: Callable[..., object] | None
    device: str
    precision: str
    threads: int


@dataclass(frozen=True)
class OnPolicySettings(DeepSettings):
    rollout: int
    epochs: int
    trace_decay: float
    clip: float
    entropy: float
    value_weight: float
    greedy: bool | None


@dataclass(frozen=True)
class OptionSettings:
    """The defaults make Option-Critic PPO."""

    options: int = 1
    option_epsilon: float = 0.0
    deliberation_cost: float | Literal["auto"] = 0.0
    update: Literal["clipped", "one-step"] = "clipped"
    rule: Termination | None = None


@dataclass(frozen=True)
class DQNSettings(DeepSettings):
    buffer_size: int
    warmup: int
    train_every: int
    gradient_steps: int
    target_every: int
    lookahead: int
    double: bool
    epsilon: float
    exploration: float


@dataclass(frozen=True)
class ActorCriticSettings(DeepSettings):
    rollout: int
    epochs: int
    trace_decay: float
    exploration: float
    change_weight: float
    unbounded: bool | None
    start_rule: Callable[[], Policy] | None
    """Fetches the rule, which only a run's first steps need."""
