"""Hand-written options as further actions of an environment.

A step is still one step of the environment. While an option runs, the mask allows only that option. So
Q-learning on this environment is intra-option Q-learning: Q(s,o) → r + γ ((1 - β) Q(s',o) + β V(s')).
"""

from collections.abc import Sequence
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from sojourn.core.errors import InputError, TrainingError
from sojourn.environments.task import EnvMaker
from sojourn.model.option import Option
from sojourn.spaces.description import Action, Info, Observation, Space
from sojourn.spaces.encoding import Decoder, describe_actions
from sojourn.spaces.masks import checked_mask


class Choices:
    """The options first, and then the plain actions, if those are finitely many."""

    def __init__(self, options: Sequence[Option], actions: Space) -> None:
        for option in options:
            tables = [
                part for part in (option.termination, option.initiation) if not callable(part)
            ]
            if not callable(option.policy) or any(tables):
                raise InputError(
                    f"The option {option.name!r} has a table of states, and this problem's cannot be "
                    "listed. Give functions of the observation, or options from a run on this problem."
                )
        self.options, self.decoder = options, Decoder(actions)
        self.count = len(options) + (0 if self.decoder.continuous else self.decoder.size)
        self.running: int | None = None

    def mask(self, observation: Observation, info: Info, rng: np.random.Generator) -> np.ndarray:
        """On arriving at an observation, where the running option may end."""
        mask, count = np.zeros(self.count, np.int8), len(self.options)
        if not self.decoder.continuous:
            given = info.get("action_mask")
            mask[count:] = given is None or checked_mask(given, self.decoder.space)
        running = self.running
        if (
            running is not None
            and self._can_act(running, observation, mask[count:])
            and rng.random() >= self.ending(observation)
        ):
            return np.eye(self.count, dtype=np.int8)[running]
        self.running = None
        for k, option in enumerate(self.options):
            mask[k] = option.may_start(observation) and self._can_act(k, observation, mask[count:])
        if not mask.any():
            raise TrainingError(
                f"No option may start at {observation!r:.80}. With continuous actions, one always must."
            )
        return mask

    def _can_act(self, option: int, observation: Observation, allowed: np.ndarray) -> bool:
        action = self.options[option].action(observation)
        if action is None:
            return False
        try:
            if self.decoder.continuous:
                return bool(np.isfinite(np.reshape(action, self.decoder.space.shape or ())).all())
            return bool(allowed[self.decoder.numbering.number(action)])
        except (TrainingError, TypeError, ValueError):
            raise TrainingError(
                f"The option {self.options[option].name!r} gave {action!r:.60}, which is not one of "
                "the environment's actions."
            ) from None

    def ending(self, observation: Observation) -> float:
        if self.running is None or self.options[self.running].action(observation) is None:
            return 1.0
        return self.options[self.running].ending(observation)

    def take(self, choice: int, observation: Observation) -> Action:
        if choice >= len(self.options):
            return self.decoder.numbering.action(choice - len(self.options))
        self.running = choice
        action, space = self.options[choice].action(observation), self.decoder.space
        return (
            np.asarray(action, space.dtype).reshape(space.shape or ())
            if self.decoder.continuous
            else action
        )


class WithOptions(gym.Wrapper[Observation, int, Observation, Action]):
    def __init__(self, make_env: EnvMaker, options: Sequence[Option]) -> None:
        super().__init__(make_env())
        self.choices = Choices(options, describe_actions(self.env.action_space))
        self.action_space: Any = gym.spaces.Discrete(self.choices.count)
        self._rng = np.random.default_rng(0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        if seed is not None:
            self._rng = np.random.default_rng([seed, 1])
        self._observation, info = self.env.reset(seed=seed, options=options)
        self.choices.running = None
        return self._observation, self._masked(info)

    def step(self, action: int) -> tuple[Observation, SupportsFloat, bool, bool, Info]:
        plain = self.choices.take(action, self._observation)
        self._observation, reward, terminated, truncated, info = self.env.step(plain)
        return (
            self._observation,
            reward,
            terminated,
            truncated,
            info if terminated else self._masked(info),
        )

    def _masked(self, info: Info) -> Info:
        return {**info, "action_mask": self.choices.mask(self._observation, info, self._rng)}
