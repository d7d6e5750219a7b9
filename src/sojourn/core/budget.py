"""How long an agent may train, and its seed."""

import sys
from dataclasses import dataclass
from numbers import Integral

from sojourn.core.errors import InputError

UNLIMITED = sys.maxsize


@dataclass(frozen=True)
class Budget:
    """How long to train, counted from the start of a run. Training stops at whichever comes first.

    Attributes:
        steps: Environment steps. Without a limit, this is `sys.maxsize`.
        episodes: Likewise.
        share: Where this is the first part of a longer training, how much of it. Schedules run that far.
    """

    steps: int = UNLIMITED
    episodes: int = UNLIMITED
    share: float = 1.0

    @property
    def is_open(self) -> bool:
        """Whether the user set no limit, so that the agent must."""
        return self.steps == self.episodes == UNLIMITED

    @classmethod
    def of(cls, steps: int | None, episodes: int | None) -> "Budget":
        for name, count in (("steps", steps), ("episodes", episodes)):
            if count is not None and not (1 <= count <= 1e15 and count == int(count)):
                raise InputError(f"{name} is {count}; it must be a whole number from 1 to 1e15.")
        return cls(int(steps or UNLIMITED), int(episodes or UNLIMITED))

    def is_within(self, other: "Budget") -> bool:
        return self.steps <= other.steps and self.episodes <= other.episodes

    def share_used(self, steps: int, episodes: int) -> float:
        """From 0 to 1, after so many steps and episodes."""
        return min(1.0, max(steps / self.steps, episodes / self.episodes))


def check_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"The seed is {seed!r}; it must be a whole number from 0 to 2**32 - 1.")
    return int(seed)
