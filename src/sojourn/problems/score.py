"""What training reports of a policy, and of the best one."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from sojourn.results.estimate import Estimate


@dataclass(frozen=True)
class Score:
    value: float | None
    """In the problem's own costs or rewards. None if the policy never ends, and so has no total."""
    episode_length: float | None = None
    estimate: Estimate | None = None
    """Where the value comes from simulation."""
    actions: dict[Hashable, object] | None = None
    """The action in each state, if there is just one and the states can be listed."""
    find_measures: Callable[[], dict[str, float]] = dict
    """They take further solves, which only the final policy is worth."""
