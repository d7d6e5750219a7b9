"""The steps of a tabular OC-SQO. Whoever plays, each step teaches the flat agent and the explorer, and is
noted for the options. `oc_sqo` has what happens between rounds."""

from typing import NamedTuple

import numpy as np

from sojourn.agents.oc_sqo.contest import Role
from sojourn.agents.oc_sqo.option_plan import FLAT
from sojourn.agents.tabular.tally import (
    BETWEEN_EPISODES,
    close_episode,
    count_step,
    has_changed,
    open_episode,
)
from sojourn.core.arrays import Floats, Ints
from sojourn.core.jit import inline, lean_kernel
from sojourn.experience.counts import Steps, log_step
from sojourn.experience.rules import best_value, epsilon_greedy, step_size, td_error
from sojourn.experience.world import World, begin, move
from sojourn.options.exploration import count_visit
from sojourn.policies.index import NO_ACTION

_OPTIONS, _EXPLORER = Role.OPTIONS.value, Role.EXPLORER.value
_EXPLORERS_EPSILON = 0.05


class Tables(NamedTuple):
    q: Floats  # the flat agent's, by row
    visits: Floats
    novelty: Floats  # the explorer's values
    ends: Ints  # by state
    starts: Floats  # by state
    first_option: Ints  # by state
    rows: Ints  # by state and option
    usage: Floats  # by option: its steps
    shares: Floats  # by role: of the steps
    owed: Floats  # by role: the steps that it is short of its share
    played: Ints  # by role: its steps


class Settings(NamedTuple):
    learning_rate: float
    half_life: float
    epsilon: float


@lean_kernel
def learn(
    world: World,
    t: Tables,
    settings: Settings,
    tally: np.ndarray,
    log: Floats,
    last_step: int,
    last_episode: int,
    rng: np.random.Generator,
    noted: Steps,
    judged: Floats,
) -> None:
    """It also returns when the task has changed. `judged` gets each episode's role and the contest's row."""
    allowed, first_row, now = world.allowed, world.first_row, tally[0]
    while now["steps"] < last_step and now["episodes"] < last_episode:
        if now["state"] == BETWEEN_EPISODES:
            open_episode(tally, begin(world, rng.random()))
            now["began"] = now["state"]
            t.starts[now["began"]] += 1
            now["role"], now["held"] = _most_owed(t), FLAT
        state, role, option = now["state"], now["role"], now["held"]
        first, last = first_row[state], first_row[state + 1]
        if role == _OPTIONS and (option == FLAT or t.rows[state, option] == NO_ACTION):
            option = now["held"] = t.first_option[state]
            now["started"] += 1
            now["all_started"] += 1
        if role == _EXPLORER:
            explore = rng.random() < _EXPLORERS_EPSILON
            row = epsilon_greedy(t.novelty, allowed, first, last, explore, rng.random())
        else:
            explore = rng.random() < settings.epsilon
            row = epsilon_greedy(t.q, allowed, first, last, explore, rng.random())
            if option != FLAT and not explore and allowed[t.rows[state, option]]:
                row = t.rows[state, option]
            t.usage[option] += role == _OPTIONS
        arrived, reward, discount, time, plain, duration, ended, cut = move(
            world, row, rng.random()
        )

        first, last = first_row[arrived], first_row[arrived + 1]
        ahead = 0.0 if ended else best_value(t.q, allowed, first, last)
        size = step_size(settings.learning_rate, settings.half_life, t.visits[row])
        t.q[row] += size * td_error(reward, 0.0, time, discount, ahead, t.q[row])
        t.visits[row] += 1
        if ended:  # an end leads to a start, so that it avoids no cost
            first, last = first_row[now["began"]], first_row[now["began"] + 1]
        count_visit(t.novelty, allowed, row, first, last)
        log_step(noted, now["noted"], row, arrived, reward, discount, time, ended)
        now["noted"] += 1
        for other in range(len(t.owed)):
            t.owed[other] += t.shares[other] - (other == role)
        t.played[role] += 1

        if has_changed(tally, t.ends, state, arrived, ended):
            last_step = 0
        length = count_step(tally, arrived, reward, discount, plain, duration)
        if ended or cut or length >= world.limit:
            if role == _EXPLORER and now["surveying"]:
                now["state"] = BETWEEN_EPISODES
                continue
            line = judged[now["judged"]]
            line[0], line[1], line[2] = role, now["steps"], length
            line[3], line[4] = now["plain"], now["discounted"]
            now["judged"] += 1
            close_episode(tally, log)


@inline
def _most_owed(t: Tables) -> int:
    chosen = -1
    for role in range(len(t.owed)):
        if t.shares[role] > 0 and (chosen < 0 or t.owed[role] > t.owed[chosen]):
            chosen = role
    return chosen
