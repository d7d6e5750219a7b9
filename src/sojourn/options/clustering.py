"""Random play on vectors or images, made finite by clustering. This rule is ours, not the paper's.

Observations are projected to a few random directions if they have many, standardised, and grouped by
k-means. Each cluster then counts as a state.
"""

import warnings

import numpy as np
from scipy import sparse
from scipy.cluster.vq import kmeans2

from sojourn.core.arrays import Floats, Ints
from sojourn.core.budget import UNLIMITED
from sojourn.experience.walks import Walk
from sojourn.problems.problem import Problem

CLUSTERS = 128
MOST_CLUSTERED = 200_000
_DIRECTIONS = 32
_ACTIONS = 8
"""Each cluster is explored as long as a state with this many actions would be."""


class ClusteredExplorer:
    """Like `Explorer`, with one row for each cluster."""

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.batch, self.rng = problem.batch(1), rng
        self.batch.reset(rng)
        size = self.batch.encoder.pixels + self.batch.encoder.features
        wide = size > _DIRECTIONS
        self.projection = (
            rng.standard_normal((size, _DIRECTIONS), np.float32) if wide else np.eye(size)
        )
        self.points = [self._point(self.batch.observations[0])]
        self.moves: list[tuple[int, int]] = []  # each step's episode, and its origin in `points`
        self.steps = self.episodes = 0

    @property
    def pairs(self) -> int:
        return _ACTIONS * len(self.coordinates)

    def _point(self, row: np.ndarray) -> np.ndarray:
        return self.batch.encoder.as_floats(row[None])[0] @ self.projection

    def explore(self, steps: int, episodes: int = UNLIMITED) -> None:
        last = self.steps + steps
        while self.steps < last and self.episodes < episodes:
            step = self.batch.step(self.batch.random_actions(self.rng))
            self.moves.append((self.episodes, len(self.points) - 1))
            if step.last:
                self.points.append(self._point(step.last[0][0]))
            self.points.append(self._point(self.batch.observations[0]))
            self.steps, self.episodes = self.steps + 1, self.episodes + len(step.last)
        states, self.coordinates = cluster(np.array(self.points, float))
        episode, origin = np.array(self.moves).T
        self.walk = Walk(episode, states[origin], states[origin], states[origin + 1])
        self.row_state = np.arange(len(self.coordinates))
        taken = self.walk.state, self.walk.next_state
        self.counts = sparse.csr_array((np.ones(self.steps), taken), (len(self.coordinates),) * 2)

    def close(self) -> None:
        self.batch.close()


def cluster(points: Floats) -> tuple[Ints, Floats]:
    """Each point's cluster, and each cluster's coordinates on the first two principal components."""
    points = np.nan_to_num((points - points.mean(axis=0)) / (points.std(axis=0) + 1e-9))
    centres, which = np.unique(points, axis=0, return_inverse=True)
    if len(centres) > CLUSTERS:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of empty clusters
            centres, nearest = kmeans2(centres, CLUSTERS, minit="points", rng=0)
        which = nearest[which]
    padded = np.pad(centres - centres.mean(axis=0), ((0, 1), (0, 1)))
    return which, padded[:-1] @ np.linalg.svd(padded, full_matrices=False)[2][:2].T
