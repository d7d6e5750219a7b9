"""Choosing options and actions from a network's outputs, in NumPy, for a batch of environments."""

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints

NO_OPTION = -1
FORBIDDEN = -1e9
"""The logit of an action that the mask rules out. Unlike -∞ it gives no NaN in the entropy."""


def choose_options(
    values: Floats, endings: Floats | None, previous: Ints, epsilon: float, rng: np.random.Generator
) -> tuple[Ints, Bools]:
    """The option that each environment follows next, and whether it has just been chosen.

    The `previous` option ends with its chance in `endings`, and a new one is then chosen ε-greedily
    by `values`. Both have the shape (environments, options). With one option, `endings` is None.
    """
    copies, count = values.shape
    if endings is None:
        return np.zeros(copies, np.int64), previous == NO_OPTION
    ending, exploring, which = rng.random((3, copies))
    fresh = (previous == NO_OPTION) | (ending < endings[np.arange(copies), previous])
    picked = np.where(exploring < epsilon, (which * count).astype(np.int64), values.argmax(axis=1))
    return np.where(fresh, picked, previous), fresh


def choose_actions(
    policies: Floats, spreads: Floats | None, masks: Bools | None, rng: np.random.Generator | None
) -> np.ndarray:
    """Sample an action for each environment, or without `rng` take the likeliest.

    `policies` holds logits, or with `spreads` (standard deviations) the means of Gaussians.
    """
    if spreads is not None:
        return (
            policies
            if rng is None
            else policies + spreads * rng.standard_normal(policies.shape, np.float32)
        )
    scores = policies if rng is None else policies + rng.gumbel(size=policies.shape)
    return (scores if masks is None else np.where(masks, scores, FORBIDDEN)).argmax(axis=1)
