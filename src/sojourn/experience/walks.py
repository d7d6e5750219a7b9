"""Random play on finitely many states."""

from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Ints
from sojourn.core.budget import Budget
from sojourn.core.jit import kernel
from sojourn.experience.world import World, begin, move, run_in


class Walk(NamedTuple):
    """Each step's episode, state, row and next state."""

    episode: Ints
    state: Ints
    row: Ints
    next_state: Ints


def random_walk(world: World, budget: Budget, rng: np.random.Generator) -> Walk:
    steps = np.empty((budget.steps, 4), np.int32)
    return Walk(*steps[: run_in(world, _walk, budget.episodes, steps, rng)].T)


@kernel
def _walk(world: World, episodes: int, steps: Ints, rng: np.random.Generator) -> int:
    taken = 0
    for episode in range(episodes):
        state = begin(world, rng.random())
        for _ in range(world.limit):
            if taken == len(steps):
                return taken
            first, last = world.first_row[state], world.first_row[state + 1]
            row = first + int(rng.random() * (last - first))
            while not world.allowed[row]:
                row = first + int(rng.random() * (last - first))
            arrived, _, _, _, _, _, terminated, truncated = move(world, row, rng.random())
            steps[taken, 0], steps[taken, 1] = episode, state
            steps[taken, 2], steps[taken, 3] = row, arrived
            taken, state = taken + 1, arrived
            if terminated or truncated:
                break
    return taken
