"""Settings of the agents with networks."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, field_serializer

from sojourn.agents.agent import Agent, Count, NonNegative, Positive, Rate, Share

OWN_NETWORK = "(a Python object)"
"""Stands in the stored settings for a network that was not given by name."""


class Deep(Agent):
    learning_rate: Rate | None = None
    """The first step size: of Adam, which lowers it linearly to 0, or of a table's values."""
    envs: Annotated[int, Field(ge=1, le=4096)] | None = None
    """Copies of the environment that step together."""
    batch_size: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """Samples in each gradient step."""
    max_gradient: Positive | None = None
    """The norm at which gradients are clipped."""
    clip_rewards: bool | None = None
    """Whether to learn from the sign of each reward. Reported scores are always raw."""
    hidden: Annotated[int, Field(ge=1, le=8192)] | None = None
    """The width of the network's dense layers."""
    network: Any = None
    """An own torch module from observations to features, a function that makes one, or file.py:name."""
    device: Literal["auto", "cpu", "cuda"] | None = None
    """Where the network runs."""
    precision: Literal["auto", "float32", "bfloat16"] | None = None
    """Of the trunk's arithmetic. Auto is bfloat16 for large images, where the hardware has it."""
    threads: Annotated[int, Field(ge=1, le=1024)] | None = None
    """Of PyTorch and the Atari emulator. Another number rounds sums differently."""

    @field_serializer("network")
    def _network_by_name(self, network: Any) -> str | None:
        return network if network is None or isinstance(network, str) else OWN_NETWORK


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


class PPO(OnPolicy):
    """Proximal policy optimisation."""

    family: ClassVar[str] = "ppo"


class ActorCritic(OnPolicy):
    """Networks for potentials and policy, on a simulator or a model too large to list."""

    family: ClassVar[str] = "actor-critic"

    expectations: bool | None = None
    """Whether to average over all successors, which needs a model, or to learn from samples alone."""
    exploration: Rate | None = None
    """With expectations, the first chance of a random action, or the noise in a box's half-widths."""


class DQN(Deep):
    """Deep Q-learning, with double Q and multi-step returns."""

    family: ClassVar[str] = "dqn"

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
