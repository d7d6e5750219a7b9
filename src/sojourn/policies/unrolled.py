"""A policy with options, as a Markov chain on pairs of a state and the option in force."""

import numpy as np

from sojourn.core.arrays import offsets, owners
from sojourn.model.rows import Rows
from sojourn.model.smdp import SMDP
from sojourn.policies.table import OptionPolicy


def unrolled(model: SMDP, policy: OptionPolicy) -> SMDP:
    """A model with one action in each pair, whose worth is the policy's."""
    count = policy.choice.shape[1]
    terminal = model.terminal.repeat(count)
    pairs = np.flatnonzero(~terminal)
    rows = model.rows.take((model.first_row[:-1, None] + policy.choice).ravel()[pairs])
    option, arrived = (pairs % count)[owners(rows.first)], rows.target
    ending = policy.termination[arrived, option]
    # Each outcome splits in two: the option goes on, or it ends and the best one starts.
    target = arrived[:, None] * count + np.stack([option, policy.first_option[arrived]], axis=1)
    probability = rows.probability[:, None] * np.stack([1 - ending, ending], axis=1)
    stays = rows.outcome_stays()[np.arange(len(arrived)).repeat(2)]
    split = Rows(2 * rows.first, target.ravel().astype(np.int32), probability.ravel(), stays)
    return SMDP(
        range(len(terminal)),
        offsets(~terminal),
        ["follow"],
        np.zeros(len(pairs), np.int32),
        split.checked(str),
        model.objective,
        terminal,
        start=tuple(int(state * count + policy.first_option[state]) for state in model.start),
    )
