"""What the learners that step copies of an environment share."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np

from sojourn.agents.deep.agent import spans_of
from sojourn.agents.deep.network_learner import NetworkLearner
from sojourn.agents.deep.settings import DeepSettings
from sojourn.agents.learner import Metrics
from sojourn.core.arrays import Floats
from sojourn.core.budget import Budget
from sojourn.core.errors import InputError
from sojourn.core.storage import Checkpoint
from sojourn.experience.batch import Step
from sojourn.experience.landmarks import Landmarks, Visit, arrivals
from sojourn.networks.hardware import (
    computing,
)
from sojourn.networks.heads import load_weights
from sojourn.problems.problem import Problem
from sojourn.spaces.description import Space

_STEPS_TO_THE_BACKGROUND = 16
"""Of each copy. Straight after a reset, the older frames of a stack are blank."""


class DeepLearner(NetworkLearner):
    def __init__(
        self,
        problem: Problem,
        agent: DeepSettings,
        seed: int,
        budget: Budget,
        build: Callable[..., Any],
    ) -> None:
        """`build` makes the network, as QNetwork does."""
        self.batch = problem.batch(agent.envs, agent.threads)
        self.landmarks = Landmarks(self.batch.encoder) if agent.bonus else None
        self.visit: Visit | None = None
        """What the last step added to the `landmarks`."""
        if agent.fourier:
            build = partial(build, spans=spans_of(problem))
        if agent.preset == "compact":
            build = partial(build, compact=True)
        super().__init__(
            problem, agent, seed, budget, build, self.batch.encoder, self.batch.decoder
        )
        self.envs_started = False

    def advance(self, steps: int) -> Metrics:
        if not self.envs_started:
            with computing(self.agent.threads):
                self.batch.reset(self.rng)
                self.network.trunk.gauge_bytes(self.tensor(self.batch.observations))
                self.begin()
            self.envs_started = True
        return super().advance(steps)

    @abstractmethod
    def begin(self) -> None:
        """Every environment has just been reset: at the start, or on resuming."""

    def acting(self) -> AbstractContextManager[None]:
        """For taking steps. After each product, PyTorch's other threads spin on the emulator's cores.

        That costs more than they save a compact network.
        """
        return computing(1) if self.agent.preset == "compact" else nullcontext()

    def take(self, actions: np.ndarray) -> tuple[Step, Floats, Floats]:
        """Step every copy and count it. Returns the step, the reward to learn from, and the discount."""
        rows, step = self.batch.observations, self.batch.step(actions)
        if self.landmarks is not None:
            self.visit = self.landmarks.visit(rows, arrivals(self.batch.observations, step))
        self.count_step(step.plain_reward, step.duration, step.last)
        if self.steps == _STEPS_TO_THE_BACKGROUND * self.batch.count:
            self.network.trunk.take_as_background(self.tensor(self.batch.observations))
        reward = np.sign(step.reward) if self.agent.clip_rewards else step.reward
        if self.problem.criterion.name == "average":  # the average spans episodes
            return step, reward, step.discount
        return step, reward, step.discount * ~step.terminated

    def bonuses(self) -> Floats | None:
        """The bonus for arriving at each landmark, as the counts now stand."""
        if self.landmarks is None or not (self.agent.bonus and len(self.landmarks)):
            return None
        return self.agent.bonus / np.sqrt(np.maximum(self.landmarks.visits, 1))

    def inherit(self, stored: Checkpoint) -> None:
        """Start from another run's network. Its values are then learnt again, on the new rewards."""
        self.check_spaces(stored["observation_space"], stored["action_space"])
        load_weights(self.network, stored["weights"])

    def check_spaces(self, observations: Checkpoint, actions: Checkpoint) -> None:
        seen, taken = Space.restore(observations), Space.restore(actions)
        if not (self.batch.encoder.space.matches(seen) and self.batch.decoder.space.matches(taken)):
            raise InputError("The options were trained on other observation or action spaces.")

    def summary(self) -> dict[str, object]:
        result = super().summary()
        if protocol := self.problem.protocol():
            learning = {
                "learns_from_clipped_rewards": self.agent.clip_rewards,
                "learns_life_by_life": True,
            }
            return result | {"protocol": protocol | learning}
        return result

    def export(self) -> Checkpoint:
        return super().export() | {
            "envs": self.batch.export() if self.envs_started else None,
            "landmarks": None if self.landmarks is None else self.landmarks.export(),
        }

    def restore(self, saved: Checkpoint) -> None:
        super().restore(saved)
        if self.landmarks is not None:
            self.landmarks.restore(saved["landmarks"])
        if saved["envs"]:
            self.batch.restore(saved["envs"])
            self.envs_started = True
        else:  # the episodes that were under way are lost
            self.running[:] = 0

    def close(self) -> None:
        self.batch.close()
