"""Atari games through ale-py's native vector environment, with raw rewards and whole games."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from sojourn.core.errors import InputError
from sojourn.environments.seeds import python_seed
from sojourn.spaces.description import Env, Info


@dataclass(frozen=True)
class Atari:
    """A game and its protocol. Calling it makes the environment that a trained policy expects."""

    game: str
    repeat_action_probability: float
    full_action_space: bool

    def protocol(self) -> dict[str, Any]:
        return vars(self) | {
            "frameskip": 4,
            "maxpool": True,
            "img_height": 84,
            "img_width": 84,
            "grayscale": True,
            "stack_num": 4,
            "noop_max": 30,
            "use_fire_reset": True,
            "max_num_frames_per_episode": 108_000,
            # ale-py would clip without keeping the raw reward, and restart the game for each life.
            "reward_clipping": False,
            "episodic_life": False,
        }

    def vector(self, count: int, threads: int) -> Any:
        from ale_py.vector_env import AtariVectorEnv

        same_step = gym.vector.AutoresetMode.SAME_STEP
        return AtariVectorEnv(
            num_envs=count, num_threads=threads, autoreset_mode=same_step, **self.protocol()
        )

    def __call__(self) -> Env:
        return _OneGame(self.vector(1, 1))


def checked_actions(actions: np.ndarray, count: int) -> np.ndarray:
    """Given an action that the game lacks, ale-py waits for ever."""
    if actions.min() < 0 or actions.max() >= count:
        raise InputError(f"The game's actions are 0 to {count - 1}, not {actions.tolist()}.")
    return actions


class _OneGame(gym.Env[np.ndarray, int]):
    def __init__(self, games: Any) -> None:
        self.games = games
        self.observation_space = games.single_observation_space
        self.action_space = games.single_action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, Info]:
        seed = python_seed(seed)
        super().reset(seed=seed)
        frames, _ = self.games.reset(seed=None if seed is None else seed % 2**31)
        return frames[0], {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, Info]:
        actions = checked_actions(np.array([action]), self.games.single_action_space.n)
        frames, reward, terminated, truncated, info = self.games.step(actions)
        frames = info["final_obs"] if terminated[0] or truncated[0] else frames
        return frames[0], float(reward[0]), bool(terminated[0]), bool(truncated[0]), {}
