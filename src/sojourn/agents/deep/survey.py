"""Options to landmarks from exploration alone, as `subgoals` makes them for vectors and images."""

from contextlib import closing

import numpy as np

from sojourn.agents.deep.guide import Guide
from sojourn.agents.oc_sqo.contest import Role
from sojourn.experience.landmarks import Landmarks, arrivals
from sojourn.networks.hardware import computing
from sojourn.policies.library import Library
from sojourn.policies.pilot import moves_of
from sojourn.problems.problem import Problem

_COPIES, _MOST_STEPS = 8, 100_000


def survey(problem: Problem, seed: int, most_steps: int) -> tuple[Library | None, int]:
    """The options, unless the actions or the steps do not allow any, and the steps that they took."""
    with closing(problem.batch(_COPIES)) as batch, computing(1):
        if (moves := moves_of(batch.decoder)) is None:
            return None, 0
        landmarks, steps = Landmarks(batch.encoder), 0
        guide = Guide(batch, landmarks, moves, 1.0, seed)
        batch.reset(guide.rng)
        while steps + _COPIES <= min(most_steps, _MOST_STEPS) and not guide.has_settled:
            rows, roles = batch.observations, np.full(_COPIES, Role.EXPLORER)
            actions, _ = guide.steer(batch.random_actions(guide.rng), roles)
            step = batch.step(actions)
            visit = landmarks.visit(rows, arrivals(batch.observations, step))
            guide.observe(visit, actions, step, np.zeros(_COPIES), np.zeros(_COPIES, bool))
            guide.learn()
            steps += _COPIES
        return guide.library([]), steps
