"""The flat control for options: Q-learning that learns from each episode again, last step first.

    Q(s,a) += step (r + γ max Q(s',·) - Q(s,a))     as each step is taken, and again in the replay

Intra-option Q-learning replays an option's steps in the same way, with the same step sizes.
"""

import numba

from sojourn.agents.tabular.q_learning import FlatLearner
from sojourn.agents.tabular.tally import close_episode, count_step, open_episode
from sojourn.experience.rules import best_value, epsilon_greedy, step_size
from sojourn.experience.world import begin, move


@numba.njit(inline="always")
def learn_step(world, tables, settings, row, arrived, reward, discount):
    q, first_row = tables.q, world.first_row
    if not world.terminal[arrived]:
        reward += discount * best_value(
            q, world.allowed, first_row[arrived], first_row[arrived + 1]
        )
    size = step_size(settings.learning_rate, settings.half_life, tables.visits[row])
    q[row] += size * (reward - q[row])


@numba.njit
def learn(world, tables, settings, tally, log, last_step, last_episode, rng):
    """For maps, in whole episodes."""
    now, first_row = tally[0], world.first_row
    while now["steps"] < last_step and now["episodes"] < last_episode:
        state, ended, trail = begin(world, rng.random()), False, []
        open_episode(tally, state)
        while not ended and len(trail) < world.limit:
            explore = rng.random() < settings.epsilon
            first, last = first_row[state], first_row[state + 1]
            row = epsilon_greedy(tables.q, world.allowed, first, last, explore, rng.random())
            state, reward, discount, _, plain, duration, ended, _ = move(world, row, rng.random())
            learn_step(world, tables, settings, row, state, reward, discount)
            tables.visits[row] += 1
            trail.append((row, state, reward, discount))
            count_step(tally, state, reward, discount, plain, duration)
        for row, state, reward, discount in trail[-2::-1]:
            learn_step(world, tables, settings, row, state, reward, discount)
        close_episode(tally, log)


class ReplayingLearner(FlatLearner):
    loop = learn
