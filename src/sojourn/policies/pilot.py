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
_ROAMING_RADII, _LEAST_ROAMING = 2.7, 4
_RANDOM_SHARE = 0.1
"""Keeps an option from pushing at a wall for ever, where its values are wrong."""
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
        if rng.random() >= _RANDOM_SHARE:
            return int(reach[:, self.target].argmax())
        return int(rng.integers(len(reach)) if mask is None else rng.choice(np.flatnonzero(mask)))
