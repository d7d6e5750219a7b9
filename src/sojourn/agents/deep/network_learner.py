"""What every learner with a network has: an optimiser and its schedule, episodes, and the stored state."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sojourn.agents.deep.optimiser import Optimiser
from sojourn.agents.deep.settings import DeepSettings
from sojourn.agents.learner import Learner, Metrics
from sojourn.core.arrays import Floats
from sojourn.core.budget import Budget
from sojourn.core.storage import Checkpoint
from sojourn.environments.task import STRETCH
from sojourn.networks.hardware import (
    computing,
    device_named,
    has_bfloat16,
    keep_freed_memory,
    seeded,
)
from sojourn.networks.heads import load_weights, weights_of
from sojourn.problems.problem import Problem
from sojourn.spaces.encoding import Decoder, Encoder

COLUMNS = ("step", "episode", "return", "length", "time", "options_started")


class NetworkLearner(Learner):
    def __init__(
        self,
        problem: Problem,
        agent: DeepSettings,
        seed: int,
        budget: Budget,
        build: Callable[..., Any],
        encoder: Encoder,
        decoder: Decoder,
    ) -> None:
        """`build` makes the network, as QNetwork does."""
        self.problem, self.agent, self.budget = problem, agent, budget
        self.encoder, self.decoder = encoder, decoder
        self.device, self.rng = device_named(agent.device), np.random.default_rng([seed, 1])
        with seeded(seed):
            self.network = build(encoder, decoder, agent.hidden, agent.network)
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

    @property
    def steps_left(self) -> int:
        """The steps that each copy of the environment may still take."""
        return (self.budget.steps - self.steps) // self.agent.envs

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
    def cycle(self) -> None:
        """Collect some steps and learn from them."""

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    def outputs(self, rows: Tensor, part: nn.Module | None = None) -> np.ndarray:
        """Of the network, or of a part of it."""
        with torch.inference_mode():
            return (part or self.network)(rows).cpu().numpy()

    def count_step(self, reward: Floats, duration: Floats, ended: Iterable[int]) -> None:
        self.steps += self.agent.envs
        self.running[0] += reward
        self.running[1] += 1
        self.running[2] += duration
        if not self.problem.episodic:
            ended = sorted({*ended, *np.flatnonzero(self.running[1] >= STRETCH).tolist()})
        self.end_episodes(ended)

    def end_episodes(self, copies: Iterable[int]) -> None:
        for copy in copies:
            if self.episodes < self.budget.episodes:  # several may end in the last step
                self.episodes += 1
                self.finished.append((self.steps, self.episodes, *self.running[:, copy]))
            self.running[:, copy] = 0

    def stored_policy(self, kind: str, network: nn.Module, **settings: object) -> Checkpoint:
        return settings | {
            "kind": kind,
            "observation_space": self.encoder.space.export(),
            "action_space": self.decoder.space.export(),
            "hidden": self.agent.hidden,
            "own_network": self.agent.network is not None,
            "weights": {name: array.copy() for name, array in weights_of(network).items()},
        }

    def summary(self) -> dict[str, object]:
        precision = "bfloat16" if self.network.trunk.autocast else "float32"
        return {"episodes": self.episodes, "device": self.device.type, "precision": precision}

    def export(self) -> Checkpoint:
        return {
            "weights": weights_of(self.network),
            "optimiser": self.optimiser.export(),
            "counts": [self.steps, self.episodes],
            "rng": self.rng.bit_generator.state,
            "running": self.running,
        }

    def restore(self, saved: Checkpoint) -> None:
        load_weights(self.network, saved["weights"])
        self.optimiser.restore(saved["optimiser"])
        (self.steps, self.episodes), self.rng.bit_generator.state = saved["counts"], saved["rng"]
        self.running = saved["running"].copy()
