"""Following an option to a landmark, and then roaming there for a while."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sojourn.core.arrays import Bools, Floats
from sojourn.spaces.encoding import Decoder

ARRIVAL = 1 / 3
"""An option has arrived within this share of the landmarks' radius. Any further could be across a wall."""
STEP_DISCOUNT = 0.95
NO_TARGET = -1
_STALL, _DETOUR = 6, 3
"""After so many steps that brought it no nearer, an option repeats a random move so many times."""
_SAFE = 0.1
"""A move with less than this share of the best one's value is likely to end the episode."""
_ROAMING_RADII, _LEAST_ROAMING = 2.7, 4
_RANDOM_SHARE = 0.1
_MOST_AXES, _MOST_ACTIONS = 3, 32


def moves_of(decoder: Decoder) -> np.ndarray | None:
    """The actions that options choose among: of a box, the ends and the middle of each axis.

    None if they would be too many.
    """
    if not decoder.continuous:
        return np.arange(decoder.size) if decoder.size <= _MOST_ACTIONS else None
    if decoder.size > _MOST_AXES:
        return None
    return np.indices([3] * decoder.size, np.float32).reshape(decoder.size, -1).T - 1


def steps_for(reach: Floats) -> Floats:
    return np.log(np.maximum(reach, 1e-12)) / math.log(STEP_DISCOUNT)


@dataclass
class Pilot:
    """The state of one episode."""

    target: int = NO_TARGET
    patience: int = 0
    """The steps until the option is given up."""
    roaming: int = 0
    """The steps until another option starts."""
    nearest: float = 0.0
    """The highest value that the option has had."""
    stalled: int = 0
    """The steps since then, or since the last detour."""
    detour: int = 0
    """The latest random move."""

    def move(
        self,
        reach: Floats,
        apart: Floats,
        radius: float,
        choose: Callable[[Floats], int],
        mask: Bools | None,
        rng: np.random.Generator,
    ) -> int | None:
        """The option's move, or None while roaming.

        Args:
            reach: By move and landmark, E γ^(steps until there).
            apart: The distance to each landmark, in radii.
            radius: In steps.
            choose: From the best move's `reach`, the landmark to head for.
            mask: The moves that are allowed.
            rng: For the random moves.
        """
        if mask is not None:
            reach = np.where(mask[:, None], np.maximum(reach, 1e-30), 0.0)
        if self.target == NO_TARGET and not self.roaming:
            self.target = choose(reach.max(axis=0))
            self.nearest = 0.0
            self.patience = 10 + int(1.5 * steps_for(reach[:, self.target].max()))
        if self.target != NO_TARGET and (apart[self.target] <= ARRIVAL or not self.patience):
            self.target, self.roaming = (
                NO_TARGET,
                max(round(_ROAMING_RADII * radius), _LEAST_ROAMING),
            )
        if self.roaming:
            self.roaming -= 1
            return None
        self.patience -= 1
        return self._onwards(reach[:, self.target], rng)

    def _onwards(self, values: Floats, rng: np.random.Generator) -> int:
        """Mostly the best move. Random ones keep wrong values from holding it at a wall for ever."""
        value = float(values.max())
        self.stalled = 0 if value > self.nearest else (self.stalled + 1) % (_STALL + _DETOUR)
        self.nearest = max(self.nearest, value)
        is_safe = values >= _SAFE * value
        if self.stalled < _STALL and rng.random() >= _RANDOM_SHARE:
            return int(values.argmax())
        if self.stalled <= _STALL or not is_safe[self.detour]:
            self.detour = int(rng.choice(np.flatnonzero(is_safe)))
        return self.detour
