"""Settings of the agents without options."""

from typing import ClassVar

from sojourn.agents.agent import Agent, Positive, Rate, Share


class Tabular(Agent):
    learning_rate: Rate | None = None
    """The first step size of the values."""
    half_life: Positive | None = None
    """The visits after which a table entry's step size has halved."""
    epsilon: Share | None = None
    """The chance of a random action."""


class QLearning(Tabular):
    """Tabular Q-learning."""

    family: ClassVar[str] = "q-learning"


class Sarsa(Tabular):
    """Tabular SARSA."""

    family: ClassVar[str] = "sarsa"
