"""What the numbers in a table stand for.

A table has an entry for each state, and a row for each action of each state. A model numbers those
itself, and names them by labels. A Gymnasium environment's are numbered through its spaces.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from sojourn.core.arrays import Ints, offsets
from sojourn.core.errors import InputError
from sojourn.core.labels import json_action, label
from sojourn.core.storage import Checkpoint
from sojourn.model.smdp import SMDP
from sojourn.spaces.description import Action, Info, Observation, Space, describe
from sojourn.spaces.masks import checked_mask
from sojourn.spaces.numbering import Numbering, finite_actions

NO_ACTION = -1
MAX_ROWS = 20_000_000

NamedAction = str | float | list[float] | tuple[float, ...]
"""An action's label, or the numbers of a continuous one."""


class Names(ABC):
    """Turns a trained table's entries into actions. `choice` is an action's place among its state's."""

    @abstractmethod
    def state_of(self, observation: Observation) -> int: ...

    @abstractmethod
    def state_label(self, state: int) -> str: ...

    @abstractmethod
    def named_action(self, state: int, option: int, choice: int) -> NamedAction: ...

    @abstractmethod
    def env_action(self, state: int, option: int, choice: int, info: Info | None) -> Action: ...

    @abstractmethod
    def export(self) -> Checkpoint: ...

    @property
    def model_states(self) -> list[str] | None:
        """The labels of the model that the table was trained on, if it was a model."""
        return None


class TableIndex(ABC):
    first_row: Ints
    """State i owns the rows from `first_row[i]` up to `first_row[i + 1]`."""

    @abstractmethod
    def state_labels(self) -> list[str]: ...

    @abstractmethod
    def own_states(self) -> Iterable[object]:
        """As the user's functions take them: a model's states, or an environment's observations."""

    @abstractmethod
    def action_label(self, row: int) -> str: ...

    @abstractmethod
    def names(self, rows: Ints) -> Names:
        """For a policy that takes `rows[state, option]`."""

    def choices(self, rows: Ints) -> Ints:
        return np.where(rows == NO_ACTION, NO_ACTION, rows - self.first_row[:-1, None])


@dataclass(frozen=True, eq=False)
class Labels(Names):
    states: list[str]
    actions: list[NamedAction]
    """Those that the policy takes."""
    codes: Ints
    """The number of each of them in the model's environment."""
    named: Ints
    """By state and option, which of them is taken."""

    @property
    def model_states(self) -> list[str]:
        return self.states

    def state_of(self, observation: Observation) -> int:
        return int(observation)

    def state_label(self, state: int) -> str:
        return self.states[state]

    def named_action(self, state: int, option: int, choice: int) -> NamedAction:
        action = self.actions[self.named[state, option]]
        return tuple(action) if isinstance(action, list) else action

    def env_action(self, state: int, option: int, choice: int, info: Info | None) -> Action:
        action = self.named_action(state, option, choice)
        if not isinstance(action, str):
            return np.array(action, ndmin=1)
        code, mask = int(self.codes[self.named[state, option]]), (info or {}).get("action_mask")
        # In a simulator's state that training never saw, the table knew no mask.
        return code if mask is None or mask[code] else int(np.argmax(mask))

    def export(self) -> Checkpoint:
        return {"names": "labels", **vars(self)}

    @staticmethod
    def restore(saved: Checkpoint) -> "Labels":
        return Labels(saved["states"], saved["actions"], saved["codes"], saved["named"])


class ModelIndex(TableIndex):
    def __init__(self, model: SMDP) -> None:
        self.model, self.first_row = model, model.first_row

    def state_labels(self) -> list[str]:
        return list(map(label, self.model.states))

    def own_states(self) -> Iterable[object]:
        return self.model.states

    def action_label(self, row: int) -> str:
        return label(self.model.action_of(row))

    def names(self, rows: Ints) -> Labels:
        model = self.model
        continuous = np.isin(np.arange(len(rows)), list(model.boxes))
        # One number is a label in a finite set and a point in an interval, so the last bit says which.
        keys = 2 * model.row_action[rows] + continuous[:, None]
        codes, named = np.unique(keys, return_inverse=True)
        actions = [json_action(model.actions[code // 2], continuous=code % 2) for code in codes]
        return Labels(self.state_labels(), actions, codes // 2, named.reshape(rows.shape))


class NamedIndex(TableIndex):
    """For an environment whose numbered observations and actions have names."""

    def __init__(self, states: Sequence[Hashable], actions: Sequence[Hashable]) -> None:
        self.states, self.actions = states, list(map(label, actions))
        self.first_row = offsets(np.full(len(states), len(actions)))

    def state_labels(self) -> list[str]:
        return list(map(label, self.states))

    def own_states(self) -> Iterable[object]:
        return self.states

    def action_label(self, row: int) -> str:
        return self.actions[row % len(self.actions)]

    def names(self, rows: Ints) -> Labels:
        codes = np.arange(len(self.actions))
        return Labels(
            self.state_labels(), [*self.actions], codes, np.maximum(self.choices(rows), 0)
        )


class SpaceIndex(TableIndex, Names):
    def __init__(self, states: Numbering, actions: Numbering) -> None:
        self.states, self.actions = states, actions
        self.first_row = offsets(np.full(states.count, actions.count))

    @staticmethod
    def of(observation_space: gym.Space[Any], action_space: gym.Space[Any]) -> "SpaceIndex":
        if not (observations := describe(observation_space)).is_finite:
            raise InputError(
                f"A table needs finitely many observations, and the environment's are "
                f"{observation_space}. Use dqn, ppo or the deep option-critic."
            )
        states, actions = Numbering(observations), finite_actions(action_space)
        if states.count * actions.count > MAX_ROWS:
            raise InputError(
                f"{states.count:,} observations by {actions.count:,} actions pass the "
                f"limit of {MAX_ROWS:,} table rows. Use a deep agent."
            )
        return SpaceIndex(states, actions)

    def state_labels(self) -> list[str]:
        return list(map(self.state_label, range(self.states.count)))

    def own_states(self) -> Iterable[object]:
        return map(self.states.member, range(self.states.count))

    def action_label(self, row: int) -> str:
        return label(self.actions.digits(row % self.actions.count))

    def names(self, rows: Ints) -> Names:
        return self

    def state_of(self, observation: Observation) -> int:
        return self.states.number(observation)

    def state_label(self, state: int) -> str:
        return label(self.states.digits(state))

    def named_action(self, state: int, option: int, choice: int) -> NamedAction:
        if self.actions.space.points is None:
            return self.action_label(choice)
        return self.actions.action(choice).squeeze().tolist()

    def env_action(self, state: int, option: int, choice: int, info: Info | None) -> Action:
        choice = max(choice, 0)
        if (mask := (info or {}).get("action_mask")) is not None:
            # In a state that training never saw, the table has no preference and knew no mask.
            allowed = checked_mask(mask, self.actions.space)
            choice = choice if allowed[choice] else int(allowed.argmax())
        return self.actions.action(choice)

    def export(self) -> Checkpoint:
        return {
            "names": "spaces",
            "observation_space": self.states.space.export(),
            "action_space": self.actions.space.export(),
        }

    @staticmethod
    def restore(saved: Checkpoint) -> "SpaceIndex":
        states, actions = (
            Space.restore(saved[f"{part}_space"]) for part in ("observation", "action")
        )
        return SpaceIndex(Numbering(states), Numbering(actions))


def restore_names(saved: Checkpoint) -> Names:
    return Labels.restore(saved) if saved["names"] == "labels" else SpaceIndex.restore(saved)
