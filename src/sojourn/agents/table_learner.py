"""The base for a user's own tabular learner, on a model, a map or a finite environment."""

from abc import abstractmethod
from numbers import Integral

import numpy as np

from sojourn.agents.step_learner import OneStepAtATime, Step
from sojourn.agents.tabular.learner import best_rows
from sojourn.agents.tabular.tally import BETWEEN_EPISODES
from sojourn.core.arrays import Floats, Ints, owners
from sojourn.core.budget import Budget
from sojourn.core.errors import InputError, TrainingError
from sojourn.core.storage import Checkpoint
from sojourn.experience.world import EnvWorld
from sojourn.policies.table import TablePolicy
from sojourn.problems.problem import Problem


class TableLearner(OneStepAtATime):
    """A learner for which states and actions are numbers from 0, whatever the problem calls them.

    Define `choose`, `learn`, `policy`, `export` and `restore`. On a model, action k is the k-th of its
    state, and episodes start in a random state.

    Attributes:
        n_states: The number of states.
        n_actions: The most actions that any state has.
        problem: What is being learnt.
        budget: When to stop. `progress` is the share of it that is used.
        rng: Draw from this, so that a seed gives one result, also across a resume.
        steps: Taken so far.
        episodes: Finished so far.
    """

    def __init__(self, problem: Problem, seed: int, budget: Budget) -> None:
        super().__init__(problem, seed, budget)
        if problem.kind == "model" and problem.model is None:
            raise InputError(
                "A table needs the model's states. Set lists_states = True in the agent."
            )
        self._index, self._world = problem.table_index(), problem.world()
        self._first_row = self._world.first_row
        self.n_states = len(self._first_row) - 1
        self.n_actions = int(np.diff(self._first_row).max())
        self._tried = np.zeros(self._first_row[-1], bool)
        self._state = BETWEEN_EPISODES

    @abstractmethod
    def choose(self, state: int) -> int:
        """The action to take now, from among `allowed(state)`."""

    def allowed(self, state: int) -> Ints:
        """The actions of a state. A terminal state of a model has none."""
        return self._world.allowed[self._first_row[state] : self._first_row[state + 1]].nonzero()[0]

    def best(self, values: Floats, state: int) -> int:
        """The allowed action with the highest of `values`, which has one for each action of this state.

        Ties are broken at random. Where there is no action, it is 0.
        """
        if not len(actions := self.allowed(state)):
            return 0
        heights = values[actions]
        if not len(tied := actions[heights == heights.max()]):
            raise TrainingError(
                "A value has become NaN. Lower the learning rate, or scale the rewards."
            )
        return int(tied[0] if len(tied) == 1 else tied[self.rng.integers(len(tied))])

    def greedy(self, values: Floats) -> TablePolicy:
        """The policy that takes the highest of `values[state, action]`, among the actions that were tried."""
        if np.shape(values) != (shape := (self.n_states, self.n_actions)):
            raise InputError(f"greedy needs values of the shape {shape}, not {np.shape(values)}.")
        state = owners(self._first_row)
        by_row = np.asarray(values)[state, np.arange(len(state)) - self._first_row[state]]
        return TablePolicy.taking(self._index, best_rows(self._world, by_row, self._tried))

    def _take_step(self) -> tuple[Step, float, float]:
        world, state = self._world, self._state
        if state == BETWEEN_EPISODES:
            state = int(world.begin(self.rng.random()))
        action = self.choose(state)
        row = self._first_row[state] + action if isinstance(action, Integral) else -1
        if not (self._first_row[state] <= row < self._first_row[state + 1] and world.allowed[row]):
            raise TrainingError(
                f"choose gave the action {action!r} in state {state}, where the allowed ones are "
                f"{self.allowed(state).tolist()}. Choose among self.allowed(state)."
            )
        arrived, worth, discount, time, reward, duration, ended, cut = world.move(
            row, self.rng.random()
        )
        restarted = isinstance(world, EnvWorld) and world.restarted
        over = bool(ended or cut or restarted or self._length + 1 >= world.limit)
        self._tried[row], self._state = True, BETWEEN_EPISODES if over else arrived
        step = Step(state, int(action), worth, 0.0 if ended else discount, arrived, time, over, {})
        return step, reward, duration

    @abstractmethod
    def export(self) -> Checkpoint:
        """Return `super().export()` with your own arrays added."""
        place = {"_state": self._state, "_tried": self._tried, "_allowed": self._world.allowed}
        return super().export() | place

    @abstractmethod
    def restore(self, saved: Checkpoint) -> None:
        """Call `super().restore(saved)`, and take your own arrays back."""
        super().restore(saved)
        self._state = saved["_state"]
        self._tried[:] = saved["_tried"]
        self._world.allowed[:] = saved["_allowed"]
        if isinstance(self._world, EnvWorld):  # its own state was not saved
            self._state = BETWEEN_EPISODES
            self._forget_episode()

    def close(self) -> None:
        self._world.close()
