"""Choosing options and actions from a network's outputs, on the host, for many copies at once."""

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints

NO_OPTION = -1
FORBIDDEN = -1e9
"""The logit of an action that the mask rules out. Unlike -∞ it gives no NaN in the entropy."""


def choose_options(
    values: Floats, endings: Floats | None, previous: Ints, epsilon: float, rng: np.random.Generator
) -> tuple[Ints, Bools]:
    """The option in force once `previous` has had its chance to end here, and whether it is new.

    `values` and `endings` are by copy and option. A lone option has no `endings`.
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
    """From each copy's own logits, or its means and spreads. Without `rng`, the likeliest."""
    if spreads is not None:
        return (
            policies
            if rng is None
            else policies + spreads * rng.standard_normal(policies.shape, np.float32)
        )
    scores = policies if rng is None else policies + rng.gumbel(size=policies.shape)
    return (scores if masks is None else np.where(masks, scores, FORBIDDEN)).argmax(axis=1)
