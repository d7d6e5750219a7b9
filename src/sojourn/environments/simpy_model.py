"""A SimPy model whose processes yield decisions, as a Gymnasium environment."""

import math
import random
from collections.abc import Callable, Generator, Hashable, Iterable
from itertools import islice
from typing import TYPE_CHECKING

import gymnasium as gym
import numpy as np

from sojourn.core.criterion import Objective
from sojourn.core.errors import InputError, did_you_mean
from sojourn.core.extras import require
from sojourn.core.labels import label
from sojourn.environments.seeds import python_seed
from sojourn.environments.task import ONLY_RATE
from sojourn.model.listing import MAX_STATES
from sojourn.spaces.description import Action, Info, Observation

if TYPE_CHECKING:
    from sojourn.environments.simpy_clock import Clock, Decision


class SimPyModel:
    """A SimPy model as a problem. Any of its processes may ask `action = yield env.decide(state)`.

    Args:
        setup: Given a new SimPy environment, it makes the resources and starts the processes. It may be a
            process itself. That environment also has `decide`, `pay`, `earn`, `count`, `cost_rate`,
            `reward_rate`, `measure_rates` and `rng`.
        states: Every state in which a decision may be asked for, or for a network a Gymnasium space.
        actions: Every action, by any names.
        until: The time at which an episode ends. By default the model runs for as long as it has events.
        objective: Whether scores are shown as costs or as rewards.
    """

    def __init__(
        self,
        setup: "Callable[[Clock], object]",
        *,
        states: Iterable[Hashable] | gym.Space[Observation],
        actions: Iterable[Hashable],
        until: float = math.inf,
        objective: Objective = "cost",
    ) -> None:
        require("simpy", "A SimPy model")
        if not (callable(setup) and until > 0 and objective in ("cost", "reward")):
            raise InputError(
                "A SimPy model needs a function of the environment, an `until` above 0, and 'cost' "
                "or 'reward' as its objective."
            )
        self.setup, self.until, self.objective = setup, until, objective
        self.space = states if isinstance(states, gym.Space) else None
        self.states = [] if isinstance(states, gym.Space) else _listed(states, "states")
        self.actions = _listed(actions, "actions")
        self.state_index = {state: i for i, state in enumerate(self.states)}
        self.action_index = {action: k for k, action in enumerate(self.actions)}

    def to_env(self, discount_rate: float = 0.0) -> "SimPyEnv":
        """A Gymnasium environment, whose observations and actions index `states` and `actions`.

        Args:
            discount_rate: The one at which its steps may be valued, since amounts fall within them.
        """
        return SimPyEnv(self, discount_rate)

    def code_of(self, action: Hashable) -> int:
        """Its index, given itself or its label."""
        if (code := self.action_index.get(action)) is not None:
            return code
        names = list(map(label, self.actions))
        if (name := label(action)) in names:
            return names.index(name)
        raise InputError(f"The SimPy model has no action {name!r}.{did_you_mean(name, names)}")


def _listed(given: Iterable[Hashable], what: str) -> list[Hashable]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    listed = list(dict.fromkeys(islice(given, MAX_STATES + 1))) if is_list else []
    if not 0 < len(listed) <= MAX_STATES or len(set(map(label, listed))) < len(listed):
        raise InputError(
            f"The {what} are {given!r:.80}. Give from 1 to {MAX_STATES:,} that are spelt apart, as a "
            "list or a range."
        )
    return listed


class SimPyEnv(gym.Env[Observation, Action]):
    def __init__(self, model: SimPyModel, discount_rate: float = 0.0) -> None:
        self.model, self.discount_rate = model, discount_rate
        self.observation_space = (
            gym.spaces.Discrete(len(model.states)) if model.space is None else model.space
        )
        self.action_space = gym.spaces.Discrete(len(model.actions))
        self.metadata = {"render_modes": [], "episodic": model.until < math.inf}

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        from sojourn.environments.simpy_clock import Clock

        super().reset(seed=python_seed(seed))
        self.clock = Clock(self.np_random, self.discount_rate)
        self._seed_the_shared_generators()
        if isinstance(started := self.model.setup(self.clock), Generator):
            self.clock.process(started)
        if (decision := self.clock.next_decision(self.model.until)) is None:
            raise InputError("The SimPy model ended before any process yielded env.decide(state).")
        self._seed_the_shared_generators()  # again, or a seed of the model's own would make all runs alike
        self.clock.close_the_ledger()
        return self._arrive(decision)

    def _seed_the_shared_generators(self) -> None:
        python, numpy = self.np_random.integers(2**32, size=2).tolist()
        random.seed(python)
        np.random.seed(numpy)  # noqa: NPY002

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, Info]:
        if not self.mask[code := self._code(action)]:
            raise InputError(
                f"The action {label(self.model.actions[code])!r} is not allowed in state {self.state!r}."
            )
        self.decision.take(self.model.actions[code])
        decision = self.clock.next_decision(self.model.until)
        account = self.clock.close_the_ledger()
        observation, info = self._arrive(decision) if decision else (self._observe(), {})
        info |= {"duration": account.duration, "end_reward": -account.end_cost}
        info[ONLY_RATE] = self.discount_rate
        if account.measures:
            info |= {"measures": account.measures, "end_measures": account.end_measures}
        return observation, -account.cost, decision is None, False, info

    def _arrive(self, decision: "Decision") -> tuple[Observation, Info]:
        self.decision, (self.state, allowed) = decision, decision.as_it_stands()
        self.mask = np.full(len(self.model.actions), allowed is None, np.int8)
        if allowed is not None:
            self.mask[[self.model.code_of(action) for action in allowed]] = 1
            if not self.mask.any():
                raise InputError(f"The SimPy model allows no action in state {self.state!r}.")
        return self._observe(), {"action_mask": self.mask}

    def _observe(self) -> Observation:
        if (space := self.model.space) is not None:
            return (
                np.array(self.state, space.dtype).reshape(space.shape)
                if space.shape
                else self.state
            )
        if not isinstance(self.state, Hashable) or self.state not in self.model.state_index:
            raise InputError(
                f"The SimPy model asked for a decision in state {self.state!r}, which is not among its "
                "states. Add it, or cap what grows, as with min(len(queue), 30)."
            )
        return self.model.state_index[self.state]

    def _code(self, action: Action) -> int:
        return int(action)


class SimPyInOwnTerms(SimPyEnv):
    """Shows the model's own states and takes its own actions, for a policy written in those terms."""

    def _observe(self) -> Observation:
        return self.state

    def _code(self, action: Action) -> int:
        if action is not None:
            return self.model.code_of(action)
        if self.mask.sum() > 1:
            raise InputError(f"The policy gives no action for state {self.state!r}.")
        return int(self.mask.argmax())
