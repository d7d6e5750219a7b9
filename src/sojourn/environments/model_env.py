"""A model as a Gymnasium environment, which shows only samples of it."""

import hashlib
import json
from collections.abc import Hashable, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np

from sojourn.core.arrays import Bools
from sojourn.core.errors import InputError
from sojourn.core.labels import label
from sojourn.core.storage import Checkpoint, as_literal, from_literal
from sojourn.environments.seeds import python_seed
from sojourn.model.actions import Actions, Box
from sojourn.model.choices import Combinations
from sojourn.model.durations import draw
from sojourn.model.dynamics import Dynamics
from sojourn.model.following import point_in
from sojourn.model.outcome import Event, PlainEvent
from sojourn.model.outline import action_at, feature_table, features_of, outline
from sojourn.model.rows import ROUNDING
from sojourn.model.sampling import draw_outcome
from sojourn.model.smdp import SMDP
from sojourn.spaces.description import Action, Info, Observation

Parts = tuple[float, float, float]
"""An amount at the start, per unit time, and at the end."""
Stay = tuple[Hashable, float, Parts, dict[str, Parts]]
"""The next state, the time, the reward, and the measures."""


class Layout(NamedTuple):
    """What a policy's numbers stand for, so that it is not taken to another model by mistake."""

    listed: bool
    features: bool
    labels: str
    """A digest of the model's states and actions, in their order."""


class Acts(Protocol):
    def act(self, observation: Observation, info: Info | None = None) -> Action: ...


class _AllowedActions(gym.spaces.Discrete[np.int64]):
    """`sample()` draws from the actions that are allowed now, so that random play is legal."""

    now: Bools | None = None
    at_reset: Bools | None = None

    def seed(self, seed: int | None = None) -> int:
        self.now = self.at_reset  # Gymnasium's checker seeds, samples, and only then resets
        return super().seed(python_seed(seed))

    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        if mask is None and probability is None and self.now is not None:
            mask = self.now.view(np.int8)
        return super().sample(mask, probability)


class _AllowedOptions(gym.spaces.MultiDiscrete):
    """Likewise for `Choices`."""

    now: tuple[np.ndarray, ...] | None = None
    at_reset: tuple[np.ndarray, ...] | None = None

    def seed(self, seed: int | None = None) -> int:
        self.now = self.at_reset
        return super().seed(python_seed(seed))

    def sample(self, mask: Any = None, probability: Any = None) -> np.ndarray:
        return super().sample(
            self.now if mask is None and probability is None else mask, probability
        )


class ModelEnv(gym.Env[Any, Any]):
    """Observations index `model.states`, or are features. Actions index `actions`, lie in a box, or have
    an option for each of the `Choices`.

    A reward is all that the step pays, and a cost is a negative one. An action that the mask rules
    out is refused.
    """

    def __init__(self, model: SMDP | Dynamics, *, features: bool = False) -> None:
        self.model, self.outline = model, outline(model)
        self.actions, self.features = self.outline.actions, features
        listed = isinstance(model, SMDP)
        self.starts = _starts(model)
        self.state = self.starts[0]
        if isinstance(model, SMDP):
            model.posed()  # refuses next states that have no actions
        self.observation_space = (
            gym.spaces.Discrete(len(model.states))  # type: ignore[union-attr]
            if listed and not features
            else gym.spaces.Box(-3e38, 3e38, self.observe(self.state).shape)
        )
        box = self.outline.box
        if box:
            self.action_space = gym.spaces.Box(box.low, box.high, dtype=np.float64)
        elif self.outline.choices:
            self.action_space = _AllowedOptions(self.outline.choices.sizes)
        else:
            self.action_space = _AllowedActions(len(self.actions))
        self.metadata = {"render_modes": [], "episodic": self.outline.ends}
        self._arrive(self.state, resetting=True)

    def observe(self, state: Hashable) -> Any:
        if isinstance(self.model, Dynamics):
            return features_of(self.model, [state])[0]
        index = self.model.index[state]
        return feature_table(self.model)[index].copy() if self.features else index

    def choices(self, state: Hashable) -> Actions:
        model = self.model
        if isinstance(model, Dynamics):
            return model.actions(state)
        return model.actions_in(model.index[state])

    def info(self, choices: Any) -> dict[str, Any]:
        if side_by_side := self.outline.choices:
            masks = zip(side_by_side.sizes, choices.options, strict=True)
            return {"action_mask": tuple(np.int8(np.bincount(own, None, n)) for n, own in masks)}
        return {} if self.outline.box else {"action_mask": self.outline.mask(choices).view(np.int8)}

    def named(self, choices: Any, action: Any) -> Hashable:
        """The model's action that one of the environment's stands for."""
        if box := self.outline.box:
            return action_at(
                choices, (np.ravel(action) - box.low) / np.maximum(box.high - box.low, 1e-300)
            )
        if self.outline.choices:
            return _combination(choices, action, self.state)
        # A range finds a Python integer at once, but compares NumPy's with each member.
        known = (int(action) if isinstance(action, np.integer) else action) in range(
            len(self.actions)
        )
        if not (known and self.actions[action] in choices):
            named = f" ({label(self.actions[action])!r})" if known else ""
            raise InputError(
                f"The action {action}{named} is not allowed in this state, whose actions are "
                f"{self.outline.codes(choices)}. Choose by info['action_mask'], or pass info to act()."
            )
        return self.actions[action]

    def decide(self, policy: Acts, state: Hashable) -> Hashable:
        """The model's action that a policy for this environment takes in one of the model's states."""
        if isinstance(self.model, SMDP):
            state = self.model.states[self.model.find(state)]
        choices = self.choices(state)
        return self.named_in(state, choices, policy.act(self.observe(state), self.info(choices)))

    def named_in(self, state: Hashable, choices: Actions, action: Action) -> Hashable:
        """`named`, with this state in any refusal."""
        now, self.state = self.state, state
        try:
            return self.named(choices, action)
        finally:
            self.state = now

    def layout(self) -> Layout:
        states = self.model.states if isinstance(self.model, SMDP) else ()
        actions = [self.outline.choices] if self.outline.choices else self.actions
        labels = [list(map(label, each)) for each in (states, actions)]
        digest = hashlib.sha256(json.dumps(labels).encode()).hexdigest()
        return Layout(isinstance(self.model, SMDP), self.features, digest)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=python_seed(seed))
        return self._arrive(self.starts[self.np_random.integers(len(self.starts))], resetting=True)

    def _arrive(self, state: Hashable, *, resetting: bool = False) -> tuple[Any, dict[str, Any]]:
        self.state, self._choices = state, self.choices(state)
        self.outline.refuse_unmet_ends(bool(self._choices))
        info, space = self.info(self._choices), self.action_space
        if isinstance(space, _AllowedActions | _AllowedOptions):
            space.now = (
                deepcopy(info["action_mask"]) if self.outline.choices else info["action_mask"] > 0
            )
            space.at_reset = space.now if resetting else space.at_reset
        return self.observe(state), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self.take(self.named(self._choices, action) if self._choices else None)

    def take(self, action: Hashable) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """`step`, with one of the model's own actions."""
        stay = self._stay(action) if self._choices else (self.state, 0.0, (0.0, 0.0, 0.0), {})
        state, duration, (lump, rate, end), measures = stay
        observation, info = self._arrive(state)
        info |= {"duration": duration, "reward_rate": rate, "end_reward": end}
        if measures:
            info["measures"] = {name: a + b * duration + c for name, (a, b, c) in measures.items()}
            info["measure_rates"] = {name: parts[1] for name, parts in measures.items()}
            info["end_measures"] = {name: parts[2] for name, parts in measures.items()}
        return observation, float(lump + rate * duration + end), not self._choices, False, info

    def _stay(self, action: Hashable) -> Stay:
        model, rng = self.model, self.np_random
        if isinstance(model, Dynamics) or model.boxes:
            dynamics: Any = model if isinstance(model, Dynamics) else model.dynamics
            return _draw_stay(dynamics.outcomes(self.state, action), self.state, rng)
        row = model.first_row[model.index[self.state]] + self._choices.index(action)  # type: ignore[union-attr]
        rows, outcome = model.rows, model.rows.draw(row, rng)
        stays, k = rows.stays, row if rows.stay_per_row else outcome
        amounts = -stays.cost[k], -stays.cost_rate[k], -stays.end_cost[k]
        measures = {name: (m.start[k], m.rate[k], m.end[k]) for name, m in stays.measures.items()}
        time = draw(stays.durations.law(k), rng)
        return model.states[rows.target[outcome]], time, amounts, measures

    def export(self) -> Checkpoint:
        state = self.state if isinstance(self.model, Dynamics) else self.model.index[self.state]
        return {"state": as_literal(state), "rng": self.np_random.bit_generator.state}

    def restore(self, saved: Checkpoint) -> tuple[Any, dict[str, Any]]:
        self.np_random.bit_generator.state = saved["rng"]
        if isinstance(self.model, SMDP):
            return self._arrive(self.model.states[int(saved["state"])])
        return self._arrive(from_literal(saved["state"], self.starts[0]))


class OwnTerms(ModelEnv):
    """Shows the model's own states and takes its own actions, for a policy written in those terms."""

    def __init__(self, model: SMDP | Dynamics) -> None:
        self.model, self.outline = model, outline(model)
        self.starts = _starts(model)
        self.state = self.starts[0]
        self.observation_space = self.action_space = gym.Space()

    def observe(self, state: Hashable) -> Any:
        return state

    def info(self, choices: Any) -> dict[str, Any]:
        return {}

    def named(self, choices: Any, action: Any) -> Hashable:
        if isinstance(choices, Box):
            return point_in(choices, action, "The policy", self.state)
        if isinstance(choices, Combinations):
            return _combination(choices, action, self.state)
        for choice in choices:
            if (
                choice == action
                or label(choice) == label(action)
                or (action is None and len(choices) == 1)
            ):
                return choice
        raise InputError(f"The policy: state {label(self.state)!r} has no action {action!r}.")


def _combination(allowed: Combinations, action: Action, state: Hashable) -> tuple[int, ...]:
    """From numbers in any container, a label such as `0,2`, or None where there is no choice."""
    if action is None and len(allowed) == 1:
        return allowed[0]
    with suppress(TypeError, ValueError):
        numbers = np.array(action.split(",") if isinstance(action, str) else action, float)
        if (options := tuple(numbers.ravel().tolist())) in allowed:
            return tuple(map(int, options))
    raise InputError(
        f"State {label(state)!r} has no action {action!r}. Its choices allow {allowed.options!r:.200}."
    )


def _starts(model: SMDP | Dynamics) -> Any:
    return (
        [model.states[i] for i in model.start]
        if isinstance(model, SMDP)
        else [state for state in model.start if model.actions(state)]
    )


def _draw_stay(outcomes: list[Any], state: Hashable, rng: np.random.Generator) -> Stay:
    if isinstance(outcomes[0], Event):
        return _first_event(outcomes, state, rng)
    chances = [each.probability for each in outcomes]
    if not abs((total := sum(chances)) - 1) <= ROUNDING:
        raise InputError(f"State {state!r}: the probabilities sum to {total:.10g}, not 1.")
    one = outcomes[draw_outcome(chances, 0, len(chances) - 1, rng.random() * total)]
    amounts = one.reward - one.cost, one.reward_rate - one.cost_rate, one.end_reward - one.end_cost
    return (
        one.next_state,
        draw(one.duration, rng),
        amounts,
        _by_name(one.measures, one.measure_rates, None),
    )


def _first_event(events: list[PlainEvent], state: Hashable, rng: np.random.Generator) -> Stay:
    rates = [each.rate for each in events]
    running = next((net for each in events if (net := each.reward_rate - each.cost_rate)), 0.0)
    counting = {
        name: rate
        for each in events
        if each.measure_rates
        for name, rate in each.measure_rates.items()
        if rate
    }
    if not (total := sum(rates)):
        return state, rng.exponential(), (0.0, running, 0.0), _by_name(None, counting, None)
    one = events[draw_outcome(rates, 0, len(rates) - 1, rng.random() * total)]
    amounts, measures = (
        (0.0, running, one.reward - one.cost),
        _by_name(None, counting, one.measures),
    )
    return one.next_state, rng.exponential(1 / total), amounts, measures


def _by_name(*parts: Mapping[str, float] | None) -> dict[str, Parts]:
    if not any(parts):
        return {}
    start, rate, end = (part or {} for part in parts)
    return {
        name: (start.get(name, 0), rate.get(name, 0), end.get(name, 0))
        for name in [*start, *rate, *end]
    }
