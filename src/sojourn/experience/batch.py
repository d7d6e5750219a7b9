"""Copies of an environment that step together.

A copy that ends is reset within the same step, and its last observation is returned separately, so
every step that a learner sees is a real transition. Gymnasium's SyncVectorEnv can do that too, but its
step alone takes about as long as ours with the encoding and checks, and longer on a model.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from sojourn.core.arrays import Bools, Floats
from sojourn.core.storage import Checkpoint
from sojourn.environments.atari import Atari, checked_actions
from sojourn.environments.copies import Copies
from sojourn.environments.floor_env import FloorEnv
from sojourn.environments.grid_env import GridEnv
from sojourn.environments.model_env import ModelEnv
from sojourn.environments.task import Task, checked_step
from sojourn.spaces.description import Info, Observation, describe
from sojourn.spaces.encoding import Decoder, Encoder, describe_actions
from sojourn.spaces.masks import checked_mask


class Step(NamedTuple):
    reward: Floats
    """Discounted to the step's start, at the problem's rate."""
    discount: Floats
    time: Floats
    """The discounted duration, h."""
    plain_reward: Floats
    """Not discounted."""
    duration: Floats
    terminated: Bools
    """No future value follows. On Atari that includes a lost life, though the game goes on."""
    over: Bools
    """The episode ended, by terminating or at a time limit, and a new one began."""
    last: dict[int, tuple[np.ndarray, Bools | None]]
    """The last observation and action mask of each copy whose episode is over."""


class Batch(ABC):
    """`observations` has a row for each copy. `masks` is None unless the environment gives them."""

    observations: np.ndarray
    masks: Bools | None = None
    frames = 1
    """How many frames are stacked in an observation. Each step replaces the oldest."""

    def __init__(self, task: Task, count: int) -> None:
        observations, actions = task.spaces
        self.encoder = Encoder(describe(observations))
        self.decoder = Decoder(describe_actions(actions))
        self.count, self.rate = count, task.criterion.rate

    @abstractmethod
    def reset(self, rng: np.random.Generator) -> None: ...

    @abstractmethod
    def step(self, chosen: np.ndarray) -> Step:
        """Take actions in the form that `Decoder` reads. `observations` becomes a new array."""

    @abstractmethod
    def close(self) -> None: ...

    def export(self) -> list[Checkpoint] | None:
        """None where the environments' own state cannot be saved."""
        return None

    def restore(self, states: list[Checkpoint]) -> None:
        raise NotImplementedError

    def random_actions(self, rng: np.random.Generator) -> np.ndarray:
        if self.decoder.continuous:
            return rng.uniform(-1, 1, (self.count, self.decoder.size))
        draws = 1 - rng.random((self.count, self.decoder.size))
        return (draws if self.masks is None else draws * self.masks).argmax(axis=1)


class EnvBatch(Batch):
    def __init__(self, task: Task, count: int) -> None:
        super().__init__(task, count)
        self.task = task
        self.envs: list[Any] = [task.make_env() for _ in range(count)]
        if len({id(env.unwrapped) for env in self.envs}) < count:  # as from `lambda: env`
            make_env = Copies(self.envs[0])
            self.envs = [make_env() for _ in range(count)]

    def reset(self, rng: np.random.Generator) -> None:
        seeds = rng.integers(2**31, size=self.count).tolist()
        self._set_observations(
            [env.reset(seed=seed) for env, seed in zip(self.envs, seeds, strict=True)]
        )

    def export(self) -> list[Checkpoint] | None:
        ours = isinstance(self.envs[0], GridEnv | FloorEnv | ModelEnv)
        return [env.export() for env in self.envs] if ours else None

    def restore(self, states: list[Checkpoint]) -> None:
        self._set_observations(
            [env.restore(state) for env, state in zip(self.envs, states, strict=True)]
        )

    def _set_observations(self, starts: list[tuple[Observation, Info]]) -> None:
        observations, infos = zip(*starts, strict=True)
        self.observations = self.encoder.rows(list(observations))
        if infos[0].get("action_mask") is not None and not self.decoder.continuous:
            self.masks = np.array(list(map(self._mask, infos)))

    def _mask(self, info: Info) -> Bools:
        if (mask := info.get("action_mask")) is None:
            return np.ones(self.decoder.size, bool)
        return checked_mask(mask, self.decoder.space)

    def step(self, chosen: np.ndarray) -> Step:
        observations, numbers, last = [], [], {}
        masks = None if self.masks is None else self.masks.copy()
        for k, (env, action) in enumerate(
            zip(self.envs, self.decoder.actions(chosen), strict=True)
        ):
            observation, reward, terminated, truncated, info = env.step(action)
            numbers.append(
                (*checked_step(reward, info, self.rate), terminated, terminated or truncated)
            )
            if terminated:
                self.task.check_end()
            if terminated or truncated:
                mask = None
                if masks is not None:  # a terminal state's own mask may allow nothing
                    mask = masks[k].copy() if terminated else self._mask(info)
                last[k] = self.encoder.rows([observation])[0], mask
                observation, info = env.reset()
            observations.append(observation)
            if masks is not None:
                masks[k] = self._mask(info)
        self.observations, self.masks = self.encoder.rows(observations), masks
        *columns, terminated, over = np.array(numbers).T
        return Step._make([*columns, terminated > 0, over > 0, last])

    def close(self) -> None:
        for env in self.envs:
            env.close()


class AtariBatch(Batch):
    frames = 4

    def __init__(self, task: Task, game: Atari, count: int, threads: int) -> None:
        super().__init__(task, count)
        self.games = game.vector(count, threads)
        _, self.discount, self.time, _, self.duration = np.tile(
            checked_step(0, {}, self.rate), (count, 1)
        ).T

    def reset(self, rng: np.random.Generator) -> None:
        frames, info = self.games.reset(seed=rng.integers(2**31, size=self.count))
        self.observations, self.lives = frames.reshape(self.count, -1), info["lives"]

    def step(self, chosen: np.ndarray) -> Step:
        actions = checked_actions(chosen, self.decoder.size)
        frames, reward, terminated, truncated, info = self.games.step(actions)
        over = terminated | truncated
        # `final_obs` has a row for every copy, which is meaningless for those that go on.
        last: dict[int, tuple[np.ndarray, Bools | None]] = {
            k: (info["final_obs"][k].ravel(), None) for k in np.flatnonzero(over).tolist()
        }
        lost_life = (info["lives"] < self.lives) & ~over
        terminated = terminated | lost_life
        self.observations, self.lives = frames.reshape(self.count, -1), info["lives"]
        reward = reward.astype(float)
        return Step(reward, self.discount, self.time, reward, self.duration, terminated, over, last)

    def close(self) -> None:
        self.games.close()
