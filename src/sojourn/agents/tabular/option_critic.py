"""Tabular Option-Critic (Bacon, Harb and Precup, 2017). After (s, o, a, r, s'):

    Q_Ω(s,o) = Σ_a π_o(a|s) Q_U(s,o,a)                      V_Ω(s) = max_o Q_Ω(s,o)
    U        = (1 - β_o(s')) Q_Ω(s',o) + β_o(s') (V_Ω(s') - ξ)    0 at a true end
    Q_U(s,o,a) += step (r - g h + φ U - Q_U(s,o,a))
    θ += step_θ ∇log π_o(a|s) (Q_U(s,o,a) - Q_Ω(s,o))       the baseline is a setting
    ϑ -= step_ϑ ∇β_o(s') (Q_Ω(s',o) - V_Ω(s') + ξ)          at s', for the option that arrived

Departures: the deliberation cost ξ is that of Harb et al. (2018). The TD error is that of Tang et
al. (2007), so that durations and the average criterion need no other rule. With probability ε the
action is uniformly random, which lets a softmax that has saturated recover. With `scale_free`, each
gradient step is divided by the size of the advantages in its state: far from a goal they are too
small for any fixed step to move the policy. Options that start from subgoals all learn Q_U from every
step, whichever took it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from sojourn.agents.agent import Agent
from sojourn.agents.tabular.agent import only_the_end_counts, value_defaults
from sojourn.agents.tabular.learner import CompiledLearner
from sojourn.agents.tabular.tally import (
    BETWEEN_EPISODES,
    close_episode,
    count_step,
    has_changed,
    open_episode,
    track_gain,
)
from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.budget import Budget
from sojourn.core.jit import inline, lean_kernel
from sojourn.experience import rules
from sojourn.experience.world import World, begin, move
from sojourn.model.option import Option
from sojourn.options.tables import option_tables, refuse_too_many
from sojourn.policies.index import NO_ACTION
from sojourn.policies.table import OptionPolicy
from sojourn.policies.termination import Termination, advantage_by, chance_by
from sojourn.problems.problem import Problem

_SURE = 5.0
"""The logit of what a seeded option starts out doing."""
_KEPT_LOGIT = 0.02
"""When the goal moves. At a tenth, the options often keep to the old doorway."""


class Tables(NamedTuple):
    q: Floats  # Q_U, by option and row
    visits: Floats
    theta: Floats
    pi: Floats
    q_omega: Floats  # by state and option
    vartheta: Floats
    available: Bools
    usage: Floats  # steps taken under each option
    ends: Ints  # by state


class Settings(NamedTuple):
    learning_rate: float
    half_life: float
    epsilon: float
    option_epsilon: float
    deliberation_cost: float
    baseline: bool
    scale_free: bool
    policy_rate: float
    termination_rate: float
    temperature: float
    continuing: bool
    intra_option: bool
    adapts: bool


@inline
def _draw_action(pi: Floats, allowed: Bools, first: int, last: int, chance: float) -> int:
    chosen = first
    for row in range(first, last):
        if allowed[row] and chance >= 0:
            chosen, chance = row, chance - pi[row]
    return chosen


@inline
def _mean(pi: Floats, q: Floats, first: int, last: int) -> float:
    total = 0.0
    for row in range(first, last):
        total += pi[row] * q[row]
    return total


@lean_kernel
def _teach(
    tables: Tables,
    settings: Settings,
    allowed: Bools,
    option: int,
    first: int,
    last: int,
    row: int,
    target: float,
) -> float:
    """Move Q_U of an option that is not in force, and return its Q_Ω."""
    q, visits, pi = tables.q[option], tables.visits[option], tables.pi[option]
    if _mean(pi, pi, first, last) == 0:
        rules.softmax(tables.theta[option], allowed, first, last, settings.temperature, pi)
    q[row] += rules.step_size(settings.learning_rate, settings.half_life, visits[row]) * (
        target - q[row]
    )
    visits[row] += 1
    return _mean(pi, q, first, last)


@lean_kernel
def _start_over(tables: Tables) -> None:
    tables.q[:] = 0.0
    tables.q_omega[:] = 0.0
    tables.visits[:] = 0.0
    for option in range(len(tables.theta)):
        for row in range(tables.theta.shape[1]):
            tables.theta[option, row] *= _KEPT_LOGIT
    tables.pi[:] = 0.0  # to be worked out again at each state's next visit


@lean_kernel
def learn(
    world: World,
    tables: Tables,
    settings: Settings,
    tally: np.ndarray,
    log: Floats,
    last_step: int,
    last_episode: int,
    rng: np.random.Generator,
    own: "_OwnRule | None",
) -> None:
    """With an `own` rule it runs in Python. Without one, numba leaves that branch out."""
    allowed, first_row, now = world.allowed, world.first_row, tally[0]
    count, cost, temperature = len(tables.q), settings.deliberation_cost, settings.temperature
    q_omega, vartheta = tables.q_omega.reshape(-1), tables.vartheta.reshape(-1)
    available = tables.available.reshape(-1)
    while now["steps"] < last_step and now["episodes"] < last_episode:
        if now["state"] == BETWEEN_EPISODES:
            open_episode(tally, begin(world, rng.random()))
            now["held"] = -1
        state = now["state"]
        here = state * count
        if now["held"] < 0:
            explore = rng.random() < settings.option_epsilon
            chosen = rules.epsilon_greedy(
                q_omega, available, here, here + count, explore, rng.random()
            )
            now["held"] = chosen - here
            now["started"] += 1
            now["all_started"] += 1
        option, first, last = now["held"], first_row[state], first_row[state + 1]
        q = tables.q[option]
        visits = tables.visits[option]
        theta = tables.theta[option]
        pi = tables.pi[option]

        if _mean(pi, pi, first, last) == 0:  # the first visit, when the allowed actions are known
            rules.softmax(theta, allowed, first, last, temperature, pi)
        if rng.random() < settings.epsilon:
            row = rules.epsilon_greedy(q, allowed, first, last, True, rng.random())
        else:
            row = _draw_action(pi, allowed, first, last, rng.random())
        arrived, reward, discount, time, plain, duration, ended, cut = move(
            world, row, rng.random()
        )

        if settings.adapts and has_changed(tally, tables.ends, state, arrived, ended):
            _start_over(tables)

        there = arrived * count
        ahead = ending = best = 0.0
        if not ended:
            carry_on = q_omega[there + option]
            best = rules.best_value(q_omega, available, there, there + count)
            ending = rules.sigmoid(vartheta[there + option]) if available[there + option] else 1.0
            staying = carry_on - best + cost
            if own is not None:
                staying = own.advantage(arrived, option, cost)
            gradient = rules.termination_gradient(ending, staying)
            if settings.scale_free and gradient:
                gradient /= max(best - carry_on + cost, abs(staying))
            if own is not None:
                ending = own.chance(arrived, option)
            ahead = rules.value_on_arrival(ending, carry_on, best, cost)
            vartheta[there + option] += settings.termination_rate * gradient

        error = rules.td_error(reward, now["gain"], time, discount, ahead, q[row])
        change = rules.step_size(settings.learning_rate, settings.half_life, visits[row]) * error
        q[row] += change
        visits[row] += 1
        if settings.continuing:
            track_gain(tally, change, time)

        for other in range(count * settings.intra_option):
            if other != option and available[here + other]:
                beyond = best
                if not ended and available[there + other]:
                    stopping = rules.sigmoid(vartheta[there + other])
                    if own is not None:
                        stopping = own.chance(arrived, other)
                    beyond = rules.value_on_arrival(stopping, q_omega[there + other], best, cost)
                target = rules.td_error(reward, now["gain"], time, discount, beyond, 0.0)
                q_omega[here + other] = _teach(
                    tables, settings, allowed, other, first, last, row, target
                )

        advantage = q[row] - (_mean(pi, q, first, last) if settings.baseline else 0.0)
        if settings.scale_free and advantage:
            advantage /= max(rules.spread(q, allowed, first, last), abs(advantage))
        rules.ascend_policy(
            theta, pi, first, last, row, temperature, settings.policy_rate * advantage
        )
        rules.softmax(theta, allowed, first, last, temperature, pi)
        q_omega[here + option] = _mean(pi, q, first, last)
        tables.usage[option] += 1

        length = count_step(tally, arrived, reward, discount, plain, duration)
        if ended or cut or length >= world.limit:
            close_episode(tally, log)
        elif rng.random() < ending:
            now["held"] = -1


class _OwnRule:
    """Puts the tables to a user's termination rule, for one state or for all."""

    def __init__(self, rule: Termination, tables: Tables) -> None:
        self.rule, self.tables = rule, tables

    def _values(self, states: int | slice) -> Floats:
        """An option that cannot start here counts as no better than the worst that can."""
        values, available = self.tables.q_omega[states], self.tables.available[states]
        worst = np.where(available, values, np.inf).min(axis=-1, keepdims=True)
        return np.where(available, values, worst)

    def chances(self, states: int | slice) -> Floats:
        chances = chance_by(self.rule, expit(self.tables.vartheta[states]), self._values(states))
        return np.where(self.tables.available[states], chances, 1.0)

    def chance(self, state: int, option: int) -> float:
        return self.chances(state)[option]

    def advantage(self, state: int, option: int, cost: float) -> float:
        values = self._values(state)
        return advantage_by(self.rule, values - values.max() + cost, values)[option]


def option_defaults(problem: Problem) -> dict[str, float]:
    """`benchmarks/tune_tabular.py` chose those for maps."""
    return value_defaults(problem, {"learning_rate": 0.5, "half_life": 3.0, "epsilon": 0.03}) | {
        "option_epsilon": 0.05,
        "baseline": True,
        "scale_free": True,
        "temperature": 1.0,
        "policy_rate": 0.05 if only_the_end_counts(problem) else 0.5,
        "termination_rate": 0.25,
        "deliberation_cost": 0.0,
    }


class TabularOptionCritic(CompiledLearner):
    loop = learn

    def __init__(
        self,
        problem: Problem,
        agent: Agent,
        count: int,
        seed: int,
        budget: Budget,
        starts: Sequence[Option] = (),
        rule: Termination | None = None,
    ) -> None:
        """The first option is always blank. The next ones begin as `starts`, as far as those go."""
        super().__init__(problem, seed, budget)
        n_rows = len(self.world.allowed)
        n_states = len(self.world.first_row) - 1
        refuse_too_many(count, n_rows)
        q, visits, theta, pi = np.zeros((4, count, n_rows))
        q_omega, vartheta = np.zeros((2, n_states, count))
        available, usage = np.ones((n_states, count), bool), np.zeros(count)
        self.tables = Tables(
            q, visits, theta, pi, q_omega, vartheta, available, usage, np.zeros(n_states, np.int64)
        )
        self.settings = agent.fill(
            Settings, continuing=not problem.episodic, intra_option=bool(starts)
        )
        self.own = _OwnRule(rule, self.tables) if rule else None
        if starts := starts[: count - 1]:
            self._begin_as(starts)

    def _run(self, *arguments: object) -> None:
        if self.own:
            learn.py_func(self.world, *arguments, self.own)
        else:
            super()._run(*arguments, None)

    def _begin_as(self, starts: Sequence[Option]) -> None:
        tables, given = self.tables, option_tables(starts, self.index)
        tables.available[:, 1 : 1 + len(starts)] = available = given.row != NO_ACTION
        state, option = np.nonzero(available)
        tables.theta[1 + option, given.row[available]] = _SURE * self.settings.temperature
        # A blank option must last long enough to search a region before another leads out of it.
        tables.vartheta[:] = -np.log(1 + available.sum() / len(starts) / 7)
        tables.vartheta[state, 1 + option] = np.where(
            given.termination[available] > 0.5, _SURE, -_SURE
        )

    def policy(self) -> OptionPolicy:
        """Each option takes its likeliest action, and the best option that was tried starts."""
        tables = self.tables
        rows = np.stack(list(map(self.best_rows, tables.theta, tables.visits)), axis=1)
        tried = tables.visits[np.arange(rows.shape[1]), rows] > 0
        first_option = np.where(tried & tables.available, tables.q_omega, -np.inf).argmax(axis=1)
        ending = (
            self.own.chances(slice(None)) if self.own else (1 + np.tanh(tables.vartheta / 2)) / 2
        )
        termination = np.where(tried & tables.available, ending, 1.0)
        return OptionPolicy(
            self.index.names(rows), self.index.choices(rows), termination, first_option
        )

    def summary(self) -> dict[str, object]:
        usage = self.tables.usage / max(self.steps, 1)
        length = self.steps / max(self.tally["all_started"][0], 1)
        options = {"options": len(usage), "option_usage": usage.tolist(), "option_length": length}
        return super().summary() | options
