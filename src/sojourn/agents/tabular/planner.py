"""The planner: count what happens, solve that model, and explore what is unsure.

Its policy is the solution of the counted model (`counted_model`), with no optimism. In a state never
seen, it takes the action that has elsewhere led most towards well-known states.

To explore, it solves a model drawn from the posterior (`posterior`) whenever its steps have grown by
3%, and takes the row of highest

    Q(row) + c deviation(row) / √tries(row)

The plans take three turns, so that neither kind of exploring can use up the run:

1. Plain: it follows what seems best, and so tests it.
2. Doubting: c is `doubt` and not 0, so it tries the close rivals of the best actions.
3. Hopeful: outcomes not yet seen may be better than any that were, so it travels to little-tried rows.

At all times a row comes first if it is untried, or has under the root of its state's mean tries.
Between plans, rows with few tries learn as in Q-learning, so that a dashed hope is soon given up.

A listed model's policy is wanted in every state, but most of all where it spends its time. So only a
share of the episodes there start `anywhere`. The others start at the model's own start, or, with a
chance that falls with the discount, go on from where the last one was cut off. A small model's episodes
are cut off sooner than for other agents, so that a trap cannot swallow the budget.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from sojourn.agents.agent import Agent, NonNegative, Share
from sojourn.agents.learner import Learner, Metrics
from sojourn.agents.tabular.agent import only_the_end_counts, table_budget
from sojourn.agents.tabular.counted_model import CountedModel
from sojourn.agents.tabular.learner import CompiledLearner, best_rows
from sojourn.agents.tabular.posterior import draw_plan
from sojourn.agents.tabular.tally import BETWEEN_EPISODES, close_episode, count_step, open_episode
from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.budget import Budget
from sojourn.core.criterion import CRITERIA
from sojourn.core.jit import inline, lean_kernel
from sojourn.core.storage import Checkpoint
from sojourn.environments.task import STRETCH
from sojourn.experience.counts import Counts, Steps, log_step
from sojourn.experience.rules import step_size
from sojourn.experience.world import ModelWorld, World, begin, move
from sojourn.policies.index import ModelIndex
from sojourn.policies.table import TablePolicy
from sojourn.problems.problem import Problem

_CHUNK = 2**16
_GROWTH = 0.03
_FEWEST_STEPS_A_PLAN = 16
_STEPS_A_PLAN_PER_OUTCOME = 0.05
_TURNS = _PLAIN, _DOUBTING, _HOPEFUL = range(3)
_FEW_TRIES = 100
_HALF_LIFE = 5.0
_LONGEST_EPISODE_PER_STATE = 10
_GOING_ON = 0.9
"""Below 1, so that a start that never recurs is seen too."""


class Planner(Agent):
    """Counts what it sees, solves that model, and explores what it is unsure of."""

    criteria = CRITERIA
    lists_states = True

    optimism: NonNegative = 1.0
    """The weight, in tries, of the hope that an action tried once has a better outcome still unseen."""
    doubt: NonNegative | None = None
    """An action within this many standard errors of the best is tried as its rival."""
    anywhere: Share | None = None
    """On a listed model, the share of episodes that start in a random state."""

    def resolved(self, problem: Problem, budget: Budget) -> Self:
        # In an episode, each try of a rival is a chance lost to get further.
        defaults = {"doubt": 3.0 if only_the_end_counts(problem) else 1.0}
        if problem.kind == "model":
            defaults["anywhere"] = 0.25
        return self.with_defaults("on a map or an environment", defaults)

    def default_budget(self, problem: Problem) -> Budget:
        return table_budget(problem)

    def learner(self, problem: Problem, seed: int, budget: Budget) -> Learner:
        return PlanningLearner(problem, self, seed, budget)


class Exploring(NamedTuple):
    optimism: float
    doubt: float


class Tables(NamedTuple):
    q: Floats
    tries: Floats
    bonus: Floats
    """c times the deviation."""


class Course(NamedTuple):
    """What the loop needs beside its tables."""

    anywhere: float
    starts: Ints
    recent: Steps
    """The steps that are not yet in the counts."""
    counted: int = 0
    """The number that are."""
    hope: float = 1.0
    fading: float = 0.0


@inline
def _choose(tables: Tables, allowed: Bools, first: int, last: int, chance: float) -> int:
    q, tries, bonus = tables
    fewest, total, count = math.inf, 0.0, 0
    for row in range(first, last):
        if allowed[row]:
            fewest, total, count = min(fewest, tries[row]), total + tries[row], count + 1
    neglected = fewest == 0 or (fewest + 1) ** 2 <= total / count

    # The search starts at a random row, to break ties.
    chosen, best, shift = first, -math.inf, int(chance * (last - first))
    for place in range(last - first):
        row = first + (place + shift) % (last - first)
        if allowed[row]:
            priority = -tries[row] if neglected else q[row] + bonus[row] / math.sqrt(tries[row])
            if priority > best:
                chosen, best = row, priority
    return chosen


@inline
def _value(tables: Tables, allowed: Bools, first: int, last: int, hope: float) -> float:
    best = -math.inf
    for row in range(first, last):
        if allowed[row]:
            best = max(best, tables.q[row] if tables.tries[row] else hope)
    return best


@lean_kernel
def explore(
    world: World,
    tables: Tables,
    course: Course,
    tally: np.ndarray,
    log: Floats,
    last_step: int,
    last_episode: int,
    rng: np.random.Generator,
) -> None:
    """The tally's `held` is the state in which the last episode was cut off."""
    (q, tries, _), allowed, first_row, now = tables, world.allowed, world.first_row, tally[0]
    while now["steps"] < last_step and now["episodes"] < last_episode:
        if now["state"] == BETWEEN_EPISODES:
            if rng.random() < course.anywhere:
                state = begin(world, rng.random())
            elif now["held"] != BETWEEN_EPISODES and rng.random() < _GOING_ON * now["discount"]:
                state = now["held"]
            else:
                state = course.starts[int(rng.random() * len(course.starts))]
            open_episode(tally, state)
        first, last = first_row[now["state"]], first_row[now["state"] + 1]
        row = _choose(tables, allowed, first, last, rng.random())
        state, reward, discount, time, plain, duration, ended, cut = move(world, row, rng.random())
        place = now["steps"] - course.counted
        log_step(course.recent, place, row, state, reward, discount, time, ended)

        if tries[row] < _FEW_TRIES:
            first, last = first_row[state], first_row[state + 1]
            ahead = 0.0 if ended else _value(tables, allowed, first, last, course.hope)
            target = (reward + discount * ahead) / (1 + course.fading * time)
            q[row] += step_size(1.0, _HALF_LIFE, tries[row]) * (target - q[row])
        tries[row] += 1

        length = count_step(tally, state, reward, discount, plain, duration)
        if ended or cut or length >= world.limit:
            now["held"] = BETWEEN_EPISODES if ended else state
            close_episode(tally, log)


class PlanningLearner(CompiledLearner):
    loop = explore
    tables: Tables
    settings: Course

    def __init__(self, problem: Problem, agent: Planner, seed: int, budget: Budget) -> None:
        super().__init__(problem, seed, budget)
        self.problem, self.exploring = problem, agent.fill(Exploring)
        n_rows, n_states = len(self.world.allowed), len(self.world.first_row) - 1
        self.tables = Tables(*np.zeros((3, n_rows)))
        self.counts = Counts(n_rows, n_states)
        self.plans, self.next_plan = 0, _FEWEST_STEPS_A_PLAN

        # A map or an environment has no `anywhere`: it always says itself where to start.
        anywhere, starts = 1.0, []
        if agent.anywhere is not None and (model := problem.model) is not None:
            starts = [state for state in model.start if not model.terminal[state]]
            anywhere = agent.anywhere if starts else 1.0
        if problem.kind == "model" and isinstance(self.world, ModelWorld):
            long_enough = max(STRETCH, _LONGEST_EPISODE_PER_STATE * n_states)
            self.world = self.world._replace(limit=min(self.world.limit, long_enough))
        self.settings = Course(anywhere, np.array(starts, np.int64), Steps.blank(_CHUNK))

    def advance(self, steps: int) -> Metrics:
        """Counts and plans at steps of its own choosing, so that pauses change nothing."""
        last_step, parts = self.steps + steps, list[Metrics]()
        while self.steps < last_step and self.progress < 1:
            next_count = min(self.next_plan, self.settings.counted + _CHUNK)
            parts.append(super().advance(min(next_count, last_step) - self.steps))
            if self.steps == next_count:
                self.counts.add(self._recent())
                self.settings = self.settings._replace(counted=self.steps)
            if self.steps == self.next_plan:
                self._plan()
        names = parts[0] if parts else ()
        return {name: np.concatenate([part[name] for part in parts]) for name in names}

    def _recent(self) -> Steps:
        return self.settings.recent.first(self.steps - self.settings.counted)

    def _plan(self) -> None:
        turn = _TURNS[self.plans % len(_TURNS)]
        optimism = self.exploring.optimism if turn == _HOPEFUL else 0.0
        doubt = self.exploring.doubt if turn == _DOUBTING else 0.0
        model = CountedModel(self.counts.outcomes(), self.world, self.problem.criterion)
        plan = draw_plan(model, optimism, self.tables.q, self.rng)
        self.tables.q[model.rows] = plan.q
        self.tables.bonus[model.rows] = doubt * plan.deviation
        self.settings = self.settings._replace(hope=plan.hope, fading=plan.fading)

        self.plans += 1
        worth_a_solve = _STEPS_A_PLAN_PER_OUTCOME * len(self.counts)
        self.next_plan += int(max(_FEWEST_STEPS_A_PLAN, _GROWTH * self.steps, worth_a_solve))

    def policy(self) -> TablePolicy:
        n_rows = len(self.world.allowed)
        best, homing = np.zeros(n_rows, bool), np.zeros(n_rows)
        if self.steps:
            outcomes = self.counts.plus(self._recent()).outcomes()
            model = CountedModel(outcomes, self.world, self.problem.criterion)
            best[model.best_rows(self.tables.q)] = True
            homing = self._homing(model)
        return TablePolicy.taking(self.index, best_rows(self.world, homing, best))

    def _homing(self, model: CountedModel) -> Floats:
        """For every row, the mean homing of its action over the states where that was tried."""
        if isinstance(self.index, ModelIndex):
            action = self.index.model.row_action
        else:
            action = np.arange(len(self.world.allowed)) % self.world.first_row[1]
        tried, count = action[model.rows], action.max() + 1
        total, states = np.bincount(tried, model.homing(), count), np.bincount(tried, None, count)
        return np.where(states, total / np.maximum(states, 1), -np.inf)[action]

    def export(self) -> Checkpoint:
        course = self.settings
        return super().export() | {
            "counts": self.counts.export(),
            "recent": self._recent()._asdict(),
            "course": {"counted": course.counted, "hope": course.hope, "fading": course.fading},
            "plans": self.plans,
            "next_plan": self.next_plan,
        }

    def restore(self, saved: Checkpoint) -> None:
        super().restore(saved)
        self.counts.restore(saved["counts"])
        self.settings = self.settings._replace(**saved["course"])
        for name, column in self._recent()._asdict().items():
            column[...] = saved["recent"][name]
        self.plans, self.next_plan = saved["plans"], saved["next_plan"]
