"""Random play on vectors or images, made finite by clustering. This rule is ours, not the paper's.

Observations are standardised, projected to a few random directions if they have many, and grouped
by k-means. Each cluster then counts as a state.
"""

import warnings
from contextlib import closing

import numpy as np
from scipy.cluster.vq import kmeans2

from sojourn.envs.batch import batch_of
from sojourn.envs.problem import Problem
from sojourn.envs.walks import Walk
from sojourn.learning import Budget

CLUSTERS = 64
_DIRECTIONS = 32


def clustered_walk(problem: Problem, budget: Budget, rng: np.random.Generator) -> Walk:
    with closing(batch_of(problem, 1)) as batch:
        batch.reset(rng)
        size = batch.encoder.pixels + batch.encoder.features
        projection = (
            rng.standard_normal((size, _DIRECTIONS), np.float32)
            if size > _DIRECTIONS
            else np.eye(size)
        )

        def point(row: np.ndarray) -> np.ndarray:
            return batch.encoder.as_floats(row[None])[0] @ projection

        points, steps, episode = [point(batch.observations[0])], [], 0
        while len(steps) < budget.steps and episode < budget.episodes:
            step = batch.step(batch.random_actions(rng))
            steps.append((episode, len(points) - 1))
            if step.last:
                points.append(point(step.last[0][0]))
                episode += 1
            points.append(point(batch.observations[0]))
    states = cluster(np.array(points, float), rng)
    episodes, places = np.array(steps).T
    return Walk(episodes, states[places], np.zeros_like(places), states[places + 1])


def cluster(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    points = np.nan_to_num((points - points.mean(axis=0)) / (points.std(axis=0) + 1e-9))
    distinct, which = np.unique(points, axis=0, return_inverse=True)
    if len(distinct) <= CLUSTERS:
        return which
    with warnings.catch_warnings(
        action="ignore", category=UserWarning
    ):  # an empty cluster does no harm
        return kmeans2(distinct, CLUSTERS, minit="++", rng=rng)[1][which]
