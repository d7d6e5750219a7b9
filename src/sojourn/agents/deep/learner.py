"""What the deep learners share: environments, episodes, the schedule and the stored state."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sojourn.agents.deep.agent import spans_of
from sojourn.agents.deep.optimiser import Optimiser
from sojourn.agents.deep.settings import DeepSettings
from sojourn.agents.learner import Learner, Metrics
from sojourn.core.arrays import Floats
from sojourn.core.budget import Budget
from sojourn.core.errors import InputError
from sojourn.core.storage import Checkpoint
from sojourn.environments.task import STRETCH
from sojourn.experience.batch import Step
from sojourn.experience.landmarks import Landmarks, Visit, arrivals
from sojourn.networks.hardware import (
    computing,
    device_named,
    has_bfloat16,
    keep_freed_memory,
    seeded,
)
from sojourn.networks.heads import load_weights, weights_of
from sojourn.problems.problem import Problem
from sojourn.spaces.description import Space

COLUMNS = ("step", "episode", "return", "length", "time", "options_started")
_STEPS_TO_THE_BACKGROUND = 16
"""Of each copy. Straight after a reset, the older frames of a stack are blank."""


class DeepLearner(Learner):
    def __init__(
        self,
        problem: Problem,
        agent: DeepSettings,
        seed: int,
        budget: Budget,
        build: Callable[..., Any],
    ) -> None:
        """`build` makes the network, as QNetwork does."""
        self.problem, self.agent, self.budget = problem, agent, budget
        self.device, self.rng = device_named(agent.device), np.random.default_rng([seed, 1])
        self.batch = problem.batch(agent.envs, agent.threads)
        self.landmarks = Landmarks(self.batch.encoder) if agent.bonus else None
        self.visit: Visit | None = None
        """What the last step added to the `landmarks`."""
        if agent.fourier:
            build = partial(build, spans=spans_of(problem))
        if agent.preset == "compact":
            build = partial(build, compact=True)
        with seeded(seed):
            self.network = build(
                self.batch.encoder, self.batch.decoder, agent.hidden, agent.network
            )
        self.network.to(self.device).eval()
        suits_bfloat16 = (
            self.network.trunk.kind == "image"
            and agent.network is None
            and has_bfloat16(self.device)
        )
        self.network.trunk.autocast = agent.precision == "bfloat16" or (
            agent.precision == "auto" and suits_bfloat16
        )
        keep_freed_memory()
        self.optimiser = Optimiser(self.network, agent.max_gradient)
        self.steps = self.episodes = 0
        # Each copy's return, length, time and options started.
        self.running = np.zeros((4, agent.envs))
        self.finished: list[tuple[float, ...]] = []
        self.envs_started = False

    @property
    def steps_left(self) -> int:
        """The steps that each copy of the environment may still take."""
        return (self.budget.steps - self.steps) // self.batch.count

    @property
    def progress(self) -> float:
        return self.budget.share_used(self.steps, self.episodes) if self.steps_left else 1.0

    @property
    def elapsed(self) -> float:
        """The share of the learning-rate and exploration schedules that has passed."""
        return self.progress * self.budget.share

    @property
    def learning_rate(self) -> float:
        return self.agent.learning_rate * max(1 - self.elapsed, 0.01)

    def advance(self, steps: int) -> Metrics:
        last = self.steps + steps
        with computing(self.agent.threads):
            if not self.envs_started:
                self.batch.reset(self.rng)
                self.begin()
                self.envs_started = True
            while self.steps < last and self.progress < 1:
                with self._torch_seeded() if self.agent.network is not None else nullcontext():
                    self.cycle()
        rows, self.finished = np.reshape(self.finished, (-1, len(COLUMNS))), []
        return dict(zip(COLUMNS, rows.T, strict=True))

    @contextmanager
    def _torch_seeded(self) -> Iterator[None]:
        """The user's own network may draw random numbers, as dropout does."""
        with torch.random.fork_rng(devices=[self.device] * (self.device.type == "cuda")):
            torch.manual_seed(self.rng.integers(2**31))
            yield

    @abstractmethod
    def begin(self) -> None:
        """Every environment has just been reset: at the start, or on resuming."""

    @abstractmethod
    def cycle(self) -> None:
        """Collect some steps and learn from them."""

    def acting(self) -> AbstractContextManager[None]:
        """For taking steps. After each product, PyTorch's other threads spin on the emulator's cores.

        That costs more than they save a compact network.
        """
        return computing(1) if self.agent.preset == "compact" else nullcontext()

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    def outputs(self, rows: Tensor) -> np.ndarray:
        with torch.inference_mode():
            return self.network(rows).cpu().numpy()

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

    def count_step(self, reward: Floats, duration: Floats, ended: Iterable[int]) -> None:
        self.steps += self.batch.count
        self.running[0] += reward
        self.running[1] += 1
        self.running[2] += duration
        if not self.problem.episodic:
            ended = sorted({*ended, *np.flatnonzero(self.running[1] >= STRETCH).tolist()})
        for copy in ended:
            if self.episodes < self.budget.episodes:  # several may end in the last step
                self.episodes += 1
                self.finished.append((self.steps, self.episodes, *self.running[:, copy]))
            self.running[:, copy] = 0

    def stored_policy(self, kind: str, network: nn.Module, **settings: object) -> Checkpoint:
        return settings | {
            "kind": kind,
            "observation_space": self.batch.encoder.space.export(),
            "action_space": self.batch.decoder.space.export(),
            "hidden": self.agent.hidden,
            "own_network": self.agent.network is not None,
            "weights": {name: array.copy() for name, array in weights_of(network).items()},
        }

    def summary(self) -> dict[str, object]:
        precision = "bfloat16" if self.network.trunk.autocast else "float32"
        result: dict[str, object] = {
            "episodes": self.episodes,
            "device": self.device.type,
            "precision": precision,
        }
        if protocol := self.problem.protocol():
            learning = {
                "learns_from_clipped_rewards": self.agent.clip_rewards,
                "learns_life_by_life": True,
            }
            return result | {"protocol": protocol | learning}
        return result

    def export(self) -> Checkpoint:
        return {
            "weights": weights_of(self.network),
            "optimiser": self.optimiser.export(),
            "counts": [self.steps, self.episodes],
            "rng": self.rng.bit_generator.state,
            "envs": self.batch.export() if self.envs_started else None,
            "running": self.running,
            "landmarks": None if self.landmarks is None else self.landmarks.export(),
        }

    def restore(self, saved: Checkpoint) -> None:
        load_weights(self.network, saved["weights"])
        self.optimiser.restore(saved["optimiser"])
        (self.steps, self.episodes), self.rng.bit_generator.state = saved["counts"], saved["rng"]
        if self.landmarks is not None:
            self.landmarks.restore(saved["landmarks"])
        if saved["envs"]:
            self.batch.restore(saved["envs"])
            self.running, self.envs_started = saved["running"].copy(), True

    def close(self) -> None:
        self.batch.close()
