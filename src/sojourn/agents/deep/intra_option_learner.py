"""DQN over hand-written options and the plain actions. `environments.with_options` has the equation.

Departure from Sutton, Precup and Singh (1999): a step teaches only the option or action that took it.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from sojourn.agents.deep.dqn_learner import DQNLearner
from sojourn.agents.deep.settings import DQNSettings
from sojourn.core.arrays import Floats
from sojourn.core.budget import Budget
from sojourn.core.storage import Checkpoint
from sojourn.environments.with_options import Choices, WithOptions
from sojourn.experience.batch import Step
from sojourn.model.option import Option
from sojourn.policies.over_options import OverOptions
from sojourn.policies.policy import Policy
from sojourn.problems.problem import Problem
from sojourn.spaces.encoding import describe_actions


class DeepIntraOption(DQNLearner):
    def __init__(
        self,
        problem: Problem,
        agent: DQNSettings,
        seed: int,
        budget: Budget,
        options: Sequence[Option],
    ) -> None:
        self.choices = partial(Choices, options, describe_actions(problem.spaces[1]))
        make_env = partial(WithOptions, problem.make_env, options)
        widened = Problem(
            make_env, problem.criterion, episodic=problem.episodic, restarts=problem.restarts
        )
        super().__init__(widened, agent, seed, budget)
        self.usage = np.zeros(len(options))

    def take(self, actions: np.ndarray) -> tuple[Step, Floats, Floats]:
        self.usage += np.bincount(actions, minlength=len(self.usage))[: len(self.usage)]
        return super().take(actions)

    def policy(self) -> Policy:
        return OverOptions(super().policy(), self.choices())

    def summary(self) -> dict[str, object]:
        usage = self.usage / max(self.steps, 1)
        return super().summary() | {"options": len(usage), "option_usage": usage.tolist()}

    def export(self) -> Checkpoint:
        return super().export() | {"usage": self.usage}

    def restore(self, saved: Checkpoint) -> None:
        super().restore(saved)
        self.usage[:] = saved["usage"]
