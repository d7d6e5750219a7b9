"""The solver's benchmark models, as (transitions, state_index, cost) of a discrete-time chain."""

import numpy as np
from scipy import sparse


def tandem(states, recurrent=False):
    """Two buffers, admission control, and a third server to place; uniformized at 3.1."""
    side = round(states**0.5)
    first, second = np.divmod(np.arange(side * side, dtype=np.int32), side)
    here = first * side + second
    targets = np.stack(
        [
            np.where((first > 0) & (second < side - 1), here - side + 1, here),
            np.where(second > 0, here - 1, here),
            here,
            np.where(first < side - 1, here + side, here),
        ],
        axis=1,
    )
    refused = 0.9 if recurrent else 0.0
    choices = [(a, s1, s2) for a in (1.0, refused) for s1, s2 in ((1.4, 0.7), (0.7, 1.4))]
    rates = np.array([[s1, s2, 1 - arrival, arrival] for arrival, s1, s2 in choices])
    rejected = 1 - rates[:, 3] * (first < side - 1)[:, None]
    cost = ((first + 1.5 * second)[:, None] + 200 * rejected).ravel() / 3.1
    entries = np.tile((rates / 3.1).ravel(), len(here))
    starts = np.arange(0, len(entries) + 1, 4, dtype=np.int32)
    matrix = sparse.csr_matrix(
        (entries, np.tile(targets, 4).ravel(), starts), (len(cost), len(here))
    )
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix, np.repeat(here, 4), cost


def random(states, actions=8, successors=10):
    rng = np.random.default_rng(0)
    rows = states * actions
    entries = rng.dirichlet(np.ones(successors), rows).ravel()
    columns = rng.integers(states, size=len(entries), dtype=np.int32)
    starts = np.arange(0, len(entries) + 1, successors, dtype=np.int32)
    matrix = sparse.csr_matrix((entries, columns, starts), (rows, states))
    matrix.sum_duplicates()
    return matrix, np.repeat(np.arange(states), actions), rng.random(rows)
