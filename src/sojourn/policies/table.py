"""Trained policies on finitely many states: one action in each, or one for each option."""

from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from typing import Self

import numpy as np

from sojourn.core.arrays import Floats, Ints, offsets, owners
from sojourn.core.errors import InputError
from sojourn.core.labels import label
from sojourn.core.storage import Checkpoint
from sojourn.environments.model_env import ModelEnv
from sojourn.environments.task import EnvMaker
from sojourn.model.dynamics import Dynamics
from sojourn.model.option import Option
from sojourn.model.rows import Rows
from sojourn.model.smdp import SMDP
from sojourn.policies.index import NO_ACTION, NamedAction, Names, TableIndex, restore_names
from sojourn.policies.policy import OTHER_MODEL, Policy
from sojourn.policies.rule import MappingRule
from sojourn.spaces.description import Action, Info, Observation


class _Table(Policy):
    def __init__(self, names: Names, choice: Ints) -> None:
        """`choice[state, option]` is the action's place among those of the state, or NO_ACTION."""
        self.names, self.choice = names, choice

    def stored(self) -> Checkpoint:
        return self.export()

    @property
    def needs_listed_states(self) -> bool:
        return self.names.model_states is not None

    @cached_property
    def index(self) -> dict[str, int]:
        """The number of each state that has an action, by its label."""
        live = np.flatnonzero(self.choice[:, 0] != NO_ACTION).tolist()
        return {self.names.state_label(state): state for state in live}

    def _named(self, state: int, option: int) -> NamedAction:
        return self.names.named_action(state, option, int(self.choice[state, option]))

    def _env_action(self, state: int, info: Info | None) -> Action:
        return self.names.env_action(state, self.option, int(self.choice[state, self.option]), info)


class TablePolicy(_Table, Mapping[Hashable, NamedAction]):
    """`policy[state]` is an action by name. `policy.act(observation)` is one for the environment."""

    deterministic = True

    @classmethod
    def taking(cls, index: TableIndex, rows: Ints) -> Self:
        """`rows` has the row of each state, or NO_ACTION."""
        return cls(index.names(rows[:, None]), index.choices(rows[:, None]))

    @classmethod
    def restore(cls, saved: Checkpoint) -> Self:
        return cls(restore_names(saved), saved["choice"])

    def export(self) -> Checkpoint:
        return {"kind": "table", "choice": self.choice} | self.names.export()

    @property
    def options(self) -> list[Option]:
        """The whole table as one option, which is what OC-SQO has when it keeps the flat agent."""
        return [Option("option 1", dict(self), dict.fromkeys(self, 1.0))]

    def act(self, observation: Observation, info: Info | None = None) -> Action:
        return self._env_action(self.names.state_of(observation), info)

    def __getitem__(self, state: Hashable) -> NamedAction:
        return self._named(self.index[label(state)], 0)

    def __iter__(self) -> Iterator[str]:
        return iter(self.index)

    def __len__(self) -> int:
        return len(self.index)

    def actions_by_label(self) -> dict[Hashable, object]:
        return dict(self)

    def chain(self, model: SMDP) -> SMDP | None:
        if self.needs_listed_states:
            return MappingRule(self).chain(model)
        return super().chain(model)

    def _actions_in(self, env: ModelEnv, states: list[Hashable]) -> list[object]:
        return [env.decide(self, state) for state in states]

    def on_model(
        self, model: SMDP | Dynamics, own_env: EnvMaker | None = None
    ) -> tuple[Policy, EnvMaker]:
        if self.needs_listed_states:
            return MappingRule(self).on_model(model)
        return super().on_model(model, own_env)


class OptionPolicy(_Table):
    """Follows an option until it ends, then starts the best one."""

    has_options = True

    def __init__(self, names: Names, choice: Ints, termination: Floats, first_option: Ints) -> None:
        """`termination` is by state and option. `first_option` is the one that starts in each state."""
        super().__init__(names, choice)
        self.termination, self.first_option = termination, first_option
        self._rng, self._started = np.random.default_rng(0), False

    @classmethod
    def restore(cls, saved: Checkpoint) -> Self:
        return cls(
            restore_names(saved), saved["choice"], saved["termination"], saved["first_option"]
        )

    def export(self) -> Checkpoint:
        return self.names.export() | {
            "kind": "options",
            "choice": self.choice,
            "termination": self.termination,
            "first_option": self.first_option,
        }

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
            policy = {name: self._named(i, k) for name, i in kept.items()}
            options.append(
                Option(f"option {k + 1}", policy, {name: ending[i] for name, i in kept.items()})
            )
        return options

    def reset(self, seed: int | None = None) -> None:
        self._started = False
        if seed is not None:
            self._rng = np.random.default_rng(seed)

    def act(self, observation: Observation, info: Info | None = None) -> Action:
        state = self.names.state_of(observation)
        self.option_is_new = not self._started or bool(
            self._rng.random() < self.termination[state, self.option]
        )
        if self.option_is_new:
            self.option, self._started = int(self.first_option[state]), True
        return self._env_action(state, info)

    def ending_chance(self, observation: Observation) -> float:
        return float(self.termination[self.names.state_of(observation), self.option])

    def env_of(self, model: SMDP | Dynamics) -> ModelEnv:
        trained_on = self.names.model_states
        if trained_on and isinstance(model, SMDP) and trained_on != list(map(label, model.states)):
            raise InputError(OTHER_MODEL)
        return super().env_of(model)

    def chain(self, model: SMDP) -> SMDP | None:
        """A Markov chain on pairs of a state and the option in force, for the model it was trained on."""
        if not self.needs_listed_states:
            return None
        count = self.choice.shape[1]
        terminal = model.terminal.repeat(count)
        pairs = np.flatnonzero(~terminal)
        rows = model.rows.take((model.first_row[:-1, None] + self.choice).ravel()[pairs])
        option, arrived = (pairs % count)[owners(rows.first)], rows.target
        ending = self.termination[arrived, option]
        # Each outcome splits in two: the option goes on, or it ends and the best one starts.
        target = arrived[:, None] * count + np.stack([option, self.first_option[arrived]], axis=1)
        probability = rows.probability[:, None] * np.stack([1 - ending, ending], axis=1)
        stays = rows.outcome_stays()[np.arange(len(arrived)).repeat(2)]
        split = Rows(2 * rows.first, target.ravel().astype(np.int32), probability.ravel(), stays)
        return SMDP(
            range(len(terminal)),
            offsets(~terminal),
            ["follow"],
            np.zeros(len(pairs), np.int32),
            split.checked(str),
            model.objective,
            terminal,
            start=tuple(int(state * count + self.first_option[state]) for state in model.start),
        )
