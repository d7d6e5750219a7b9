"""Intra-option Q-learning (Sutton, Precup and Singh, 1999), over given options and the actions.

Each step updates its action, and every option that would have taken it:

    Q(s,a) += step (r - g h + φ V(s') - Q(s,a))             V = the best of the actions and options
    Q(s,o) += step (r - g h + φ U(s',o) - Q(s,o))           U = (1 - β_o) Q(s',o) + β_o V(s')

Departures: an option is interrupted where something else is clearly better. When it ends, its steps
are learnt from again, last to first, so that value crosses a whole room at once, as it would in SMDP
Q-learning. Where no action has a value yet, it takes the one that leads to what it has tried least.
Exploration seldom picks an option, and less often the larger the options' regions and the more that
option has been tried there: goals are found by single actions, and each option cuts short the search of a
room. The values start over when the goal has moved.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from sojourn.agents.agent import Agent
from sojourn.agents.tabular.agent import value_defaults
from sojourn.agents.tabular.learner import CompiledLearner
from sojourn.agents.tabular.tally import (
    BETWEEN_EPISODES,
    close_episode,
    count_step,
    has_changed,
    open_episode,
    track_gain,
)
from sojourn.core.arrays import Bools, Floats, Ints, offsets
from sojourn.core.budget import Budget
from sojourn.core.jit import inline, lean_kernel
from sojourn.experience.rules import (
    best_value,
    epsilon_greedy,
    step_size,
    td_error,
    value_on_arrival,
)
from sojourn.experience.world import World, begin, move
from sojourn.model.option import Option
from sojourn.options.exploration import count_visit
from sojourn.options.tables import option_tables
from sojourn.policies.index import NO_ACTION
from sojourn.policies.table import TablePolicy
from sojourn.problems.problem import Problem

_LONGEST_TRAIL = 500
_NO_OPTION = -1
_BONUS, _BONUS_VISITS = 0.1, 100
_TRIAL_VISITS = 10
_OPTION_AREA = 14
"""A random choice is an option with the chance 14 / (the mean number of states in an option)."""


Values = TypeVar("Values", float, Floats)


class Tables(NamedTuple):
    q: Floats  # by row
    visits: Floats
    first_row: Ints
    q_option: Floats  # by slot: a state and an option that is available there
    first_slot: Ints
    option: Ints  # by slot
    row: Ints  # by slot: the action that the option takes
    termination: Floats  # by slot
    may_start: Bools  # by slot
    trail: Floats  # the current option's steps: state, row, next state, reward, φ, h, terminated
    usage: Floats  # by option: the steps taken under it
    novelty: Floats  # by row
    ends: Ints  # by state


class Settings(NamedTuple):
    learning_rate: float
    half_life: float
    epsilon: float
    option_share: float
    continuing: bool


@inline
def _slot_of(t: Tables, state: int, option: int) -> int:
    found = -1
    for slot in range(t.first_slot[state], t.first_slot[state + 1]):
        if t.option[slot] == option:
            found = slot
    return found


@inline
def _best_slot(t: Tables, allowed: Bools, state: int) -> tuple[int, float]:
    best, value = -1, -np.inf
    for slot in range(t.first_slot[state], t.first_slot[state + 1]):
        if t.q_option[slot] > value and allowed[t.row[slot]] and t.may_start[slot]:
            best, value = slot, t.q_option[slot]
    return best, value


@inline
def _optimistic(value: Values, visits: Values) -> Values:
    """An option's value, raised by up to a tenth while its action has seldom been tried."""
    return value + np.abs(value) * _BONUS * _BONUS_VISITS / (_BONUS_VISITS + visits)


@inline
def _state_value(t: Tables, allowed: Bools, state: int) -> float:
    best_action_value = best_value(t.q, allowed, t.first_row[state], t.first_row[state + 1])
    return max(best_action_value, _best_slot(t, allowed, state)[1])


@inline
def _knows_nothing(t: Tables, first: int, last: int) -> bool:
    nonzero = 0
    for row in range(first, last):
        nonzero += t.q[row] != 0
    return nonzero == 0


@lean_kernel
def _start_over(t: Tables) -> None:
    t.q[:] = 0.0
    t.q_option[:] = 0.0
    t.visits[:] = 0.0
    t.novelty[:] = 0.0


@lean_kernel
def _learn_step(t: Tables, allowed: Bools, settings: Settings, gain: float, step: Floats) -> float:
    """Learn from one line of `trail`. Returns the change in the action's value."""
    state, row, next_state = int(step[0]), int(step[1]), int(step[2])
    reward, discount, time = step[3], step[4], step[5]
    terminated = step[6] != 0
    size = step_size(settings.learning_rate, settings.half_life, t.visits[row])
    best = 0.0 if terminated else _state_value(t, allowed, next_state)
    for slot in range(t.first_slot[state], t.first_slot[state + 1]):
        if t.row[slot] == row:
            next_slot, ahead = _slot_of(t, next_state, t.option[slot]), best
            if next_slot >= 0 and not terminated:
                ahead = value_on_arrival(t.termination[next_slot], t.q_option[next_slot], best, 0.0)
            t.q_option[slot] += size * td_error(
                reward, gain, time, discount, ahead, t.q_option[slot]
            )
    change = size * td_error(reward, gain, time, discount, best, t.q[row])
    t.q[row] += change
    return change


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
) -> None:
    allowed, first_row, now = world.allowed, world.first_row, tally[0]
    visits, usage = t.visits, t.usage
    while now["steps"] < last_step and now["episodes"] < last_episode:
        if now["state"] == BETWEEN_EPISODES:
            open_episode(tally, begin(world, rng.random()))
            now["held"], now["trail"], now["began"] = _NO_OPTION, 0, now["state"]
        state = now["state"]
        first, last, explore = first_row[state], first_row[state + 1], False
        if now["held"] == _NO_OPTION:
            explore = rng.random() < settings.epsilon
            best_action_value = best_value(t.q, allowed, first, last)
            slot, value = _best_slot(t, allowed, state)
            now["straying"] = explore
            if slot >= 0 and (explore or value == best_action_value == 0):
                low, high = t.first_slot[state], t.first_slot[state + 1]
                slot = low + int(rng.random() * (high - low))
                share = (
                    settings.option_share * _TRIAL_VISITS / (_TRIAL_VISITS + visits[t.row[slot]])
                )
                if rng.random() < share and allowed[t.row[slot]] and t.may_start[slot]:
                    now["held"] = t.option[slot]
            elif slot >= 0 and _optimistic(value, visits[t.row[slot]]) >= best_action_value:
                now["held"] = t.option[slot]
            now["started"] += 1
        option = now["held"]
        if option == _NO_OPTION and not explore and _knows_nothing(t, first, last):
            row = epsilon_greedy(t.novelty, allowed, first, last, False, rng.random())
        elif option == _NO_OPTION:
            row = epsilon_greedy(t.q, allowed, first, last, explore, rng.random())
        else:
            row = t.row[_slot_of(t, state, option)]
            usage[option] += 1
        next_state, reward, discount, time, plain, duration, terminated, truncated = move(
            world, row, rng.random()
        )

        onward = now["began"] if terminated else next_state
        count_visit(t.novelty, allowed, row, first_row[onward], first_row[onward + 1])
        if has_changed(tally, t.ends, state, next_state, terminated):
            _start_over(t)
            now["trail"] = 0

        step = t.trail[now["trail"]]
        step[0], step[1], step[2], step[3] = state, row, next_state, reward
        step[4], step[5], step[6] = discount, time, terminated
        change = _learn_step(t, allowed, settings, now["gain"], step)
        visits[row] += 1
        if settings.continuing:
            track_gain(tally, change, time)

        length = count_step(tally, next_state, reward, discount, plain, duration)
        over = terminated or truncated or length >= world.limit
        slot = _slot_of(t, next_state, option)
        continues = not over and slot >= 0 and now["trail"] + 1 < len(t.trail)
        if continues and not now["straying"] and t.q_option[slot] != 0:
            # Interrupt an option that was chosen greedily, if something else is clearly better.
            option_value = _optimistic(t.q_option[slot], visits[t.row[slot]])
            continues = option_value >= _state_value(t, allowed, next_state)
        if continues and allowed[t.row[slot]] and rng.random() >= t.termination[slot]:
            now["trail"] += 1
            continue
        for earlier in range(now["trail"] - 1, -1, -1):
            _learn_step(t, allowed, settings, now["gain"], t.trail[earlier])
        now["held"], now["trail"] = _NO_OPTION, 0
        if over:
            close_episode(tally, log)


def reuse_defaults(problem: Problem) -> dict[str, float]:
    return value_defaults(problem, {"learning_rate": 0.3, "half_life": 10.0, "epsilon": 0.1})


class IntraOptionLearner(CompiledLearner):
    loop = learn

    def __init__(
        self, problem: Problem, agent: Agent, seed: int, budget: Budget, options: Sequence[Option]
    ) -> None:
        super().__init__(problem, seed, budget)
        given = option_tables(options, self.index)
        self.options, available = options, given.row != NO_ACTION
        q, visits = np.zeros((2, len(self.world.allowed)))
        self.tables = Tables(
            q,
            visits,
            self.world.first_row.copy(),
            np.zeros(available.sum()),
            offsets(available.sum(axis=1)),
            np.nonzero(available)[1].copy(),
            given.row[available],
            given.termination[available],
            given.may_start[available],
            np.zeros((_LONGEST_TRAIL, 7)),
            np.zeros(len(options)),
            np.zeros(len(q)),
            np.zeros(len(available), np.int64),
        )
        share = min(0.3, _OPTION_AREA * len(options) / max(available.sum(), 1))
        self.settings = agent.fill(Settings, option_share=share, continuing=not problem.episodic)

    def policy(self) -> TablePolicy:
        """A flat policy, since options that are interrupted wherever something is better amount to one."""
        t = self.tables
        values = t.q.copy()
        np.maximum.at(values, t.row, _optimistic(t.q_option, t.visits[t.row]))
        policy = TablePolicy.taking(self.index, self.best_rows(values, t.visits))
        policy.reusable = self.options
        return policy

    def summary(self) -> dict[str, object]:
        usage = self.tables.usage / max(self.steps, 1)
        return super().summary() | {"options": len(usage), "option_usage": usage.tolist()}
