"""Trained policies on finitely many states, and their stored form."""

from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.labels import json_action, label
from sojourn.core.storage import Checkpoint
from sojourn.experience.world import EnvWorld
from sojourn.model.smdp import SMDP
from sojourn.policies.option import NO_ACTION, Option
from sojourn.spaces.description import Space
from sojourn.spaces.masks import checked_mask
from sojourn.spaces.numbering import Numbering


def stored_table(
    owner: SMDP | EnvWorld,
    rows: Ints,
    termination: Floats | None = None,
    first_option: Ints | None = None,
) -> Checkpoint:
    """`rows[state, option]` is the row taken, or NO_ACTION. A flat policy has only the rows."""
    stored: Checkpoint = {
        "kind": "table",
        "choice": np.where(rows == NO_ACTION, NO_ACTION, rows - owner.first_row[:-1, None]),
    }
    if termination is not None:
        stored |= {"kind": "options", "termination": termination, "first_option": first_option}
    if isinstance(owner, EnvWorld):
        return stored | {
            "observation_space": owner.states.space.export(),
            "action_space": owner.actions.space.export(),
        }
    continuous = np.isin(np.arange(len(rows)), list(owner.boxes))
    codes, named = np.unique(2 * owner.row_action[rows] + continuous[:, None], return_inverse=True)
    actions = [json_action(owner.actions[code // 2], continuous=code % 2) for code in codes]
    states = list(map(label, owner.states))
    return stored | {
        "states": states,
        "actions": actions,
        "codes": codes // 2,
        "named": named.reshape(rows.shape),
    }


class _Table:
    def __init__(self, stored: Checkpoint) -> None:
        self.stored, self.choice, self.flat = stored, stored["choice"], stored["kind"] == "table"
        self.option = 0
        self._spaces = None
        if "observation_space" in stored:
            self._spaces = (
                Numbering(Space.restore(stored["observation_space"])),
                Numbering(Space.restore(stored["action_space"])),
            )

    def reset(self, seed: int | None = None) -> None:
        """Call at the start of each episode."""

    def _state(self, observation: Any) -> int:
        return self._spaces[0].number(observation) if self._spaces else int(observation)

    def _env_action(self, state: int, info: dict[str, Any] | None) -> Any:
        choice = max(int(self.choice[state, self.option]), 0)
        if self._spaces:
            if (mask := (info or {}).get("action_mask")) is not None:
                # In a state that training never saw, the table has no preference and knew no mask.
                allowed = checked_mask(mask, self._spaces[1].space)
                choice = choice if allowed[choice] else int(allowed.argmax())
            return self._spaces[1].action(choice)
        named = self.named(state, self.option)
        code = self.stored["codes"][self.stored["named"][state, self.option]]
        return int(code) if isinstance(named, str) else np.array(named, ndmin=1)

    def named(self, state: int, option: int) -> Any:
        """The action, as a label or as numbers, that an option takes in the state with this index."""
        if self._spaces and self._spaces[1].space.points is not None:
            return self._spaces[1].action(self.choice[state, option]).squeeze().tolist()
        if self._spaces:
            return label(self._spaces[1].digits(int(self.choice[state, option])))
        action = self.stored["actions"][self.stored["named"][state, option]]
        return tuple(action) if isinstance(action, list) else action

    @cached_property
    def index(self) -> dict[str, int]:
        """The states that have an action, by label."""
        live = np.flatnonzero(self.choice[:, 0] != NO_ACTION).tolist()
        name = self._spaces[0].digits if self._spaces else self.stored["states"].__getitem__
        return {label(name(state)): state for state in live}


class TablePolicy(_Table, Mapping[Hashable, Any]):
    """`policy[state]` is an action by name. `policy.act(observation)` is one for the environment."""

    def act(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        return self._env_action(self._state(observation), info)

    __call__ = act

    def __getitem__(self, state: Hashable) -> Any:
        return self.named(self.index[label(state)], 0)

    def __iter__(self) -> Iterator[str]:
        return iter(self.index)

    def __len__(self) -> int:
        return len(self.index)


class OptionPolicy(_Table):
    """Follows an option until it ends, then starts the best. `option` is the one in force."""

    def __init__(self, stored: Checkpoint) -> None:
        super().__init__(stored)
        self.termination, self.first_option = stored["termination"], stored["first_option"]
        self._rng, self._started = np.random.default_rng(0), False

    @cached_property
    def options(self) -> list[Option]:
        """As they were trained. Each is kept to the states where it may go on, or is the one to start."""
        options = []
        for k, ending in enumerate(self.termination.T.tolist()):
            kept = {
                name: i
                for name, i in self.index.items()
                if ending[i] < 1 or self.first_option[i] == k
            }
            policy = {name: self.named(i, k) for name, i in kept.items()}
            options.append(
                Option(f"option {k + 1}", policy, {name: ending[i] for name, i in kept.items()})
            )
        return options

    def reset(self, seed: int | None = None) -> None:
        """Call at the start of each episode."""
        self._started = False
        if seed is not None:
            self._rng = np.random.default_rng(seed)

    def act(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        state = self._state(observation)
        if not self._started or self._rng.random() < self.termination[state, self.option]:
            self.option, self._started = int(self.first_option[state]), True
        return self._env_action(state, info)

    __call__ = act
