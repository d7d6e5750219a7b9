"""Action masks in each of Gymnasium's forms, turned into one flag for every joint action."""

import math
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
from gymnasium import spaces

from sojourn.core.arrays import Bools
from sojourn.core.errors import TrainingError
from sojourn.spaces.description import Action, Space, describe_finite
from sojourn.spaces.numbering import Numbering

Mask = Any
"""An environment's `action_mask`, not yet checked: an array, or nested tuples or lists of arrays."""


def checked_mask(mask: Mask, actions: Space) -> Bools:
    """A flag for each joint action, in the order of `Numbering`."""
    allowed = by_part(mask, actions)
    return allowed[0] if len(allowed) == 1 else reduce(np.logical_and.outer, allowed).ravel()


def allows(mask: Mask, actions: Numbering, action: Action) -> bool:
    allowed = by_part(mask, actions.space)
    if len(allowed) == 1:
        return bool(allowed[0][actions.number(action)])
    digits = np.ravel(action) - actions.starts
    return all(part[digit] for part, digit in zip(allowed, digits, strict=True))


def random_action(space: spaces.Space[Any], info: Mapping[str, Any]) -> Action:
    mask = info.get("action_mask")
    if mask is None or (actions := describe_finite(space)) is None:
        return space.sample()
    drawn = [space.np_random.choice(np.flatnonzero(part)) for part in by_part(mask, actions)]
    if len(drawn) == 1:
        return Numbering(actions).action(int(drawn[0]))
    return np.add(drawn, actions.starts).reshape(actions.shape or ()).astype(space.dtype)


def by_part(mask: Mask, actions: Space) -> list[Bools]:
    """A mask for each part of an action, or a single one over joint actions."""
    sizes, joint = actions.sizes, [math.prod(actions.sizes)]
    one_array = isinstance(mask, np.ndarray) and mask.shape == tuple(joint)
    if len(sizes) == 1 and one_array and np.count_nonzero(mask):
        return [np.asarray(mask, bool)]  # the usual case, which is read at every step
    parts = _leaf_arrays(mask)
    if actions.binary and list(np.shape(mask)) == actions.shape:
        return [np.array([flag != 1, flag != 0]) for flag in np.ravel(mask)]  # 2 allows both
    allowed, lengths = [part.astype(bool) for part in parts], [part.size for part in parts]
    if lengths == joint and allowed[0].any():
        return allowed
    if lengths == sizes and len(sizes) > 1:
        # Gymnasium gives a part with nothing allowed its first value.
        return [part if part.any() else np.arange(len(part)) == 0 for part in allowed]
    needs = "an entry for each action" if len(sizes) == 1 else f"arrays of the lengths {sizes}"
    raise TrainingError(
        f"The environment gave the action_mask {mask!r}. It needs {needs}, "
        "and must allow at least one action."
    )


def _leaf_arrays(mask: Mask) -> list[np.ndarray]:
    nested = isinstance(mask, tuple | list) and len(mask) and not np.isscalar(mask[0])
    if nested or np.ndim(mask) > 1:
        return [part for each in mask for part in _leaf_arrays(each)]
    return [np.asarray(mask)]
