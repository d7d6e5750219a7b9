"""What a network must know of a model before it starts: its actions, and its states as numbers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from sojourn.core.arrays import Bools, Floats
from sojourn.core.criterion import Objective
from sojourn.core.errors import InputError
from sojourn.core.labels import coordinates, label
from sojourn.model.actions import Actions, Box
from sojourn.model.amounts import objective_of
from sojourn.model.array_function import ArrayFunction
from sojourn.model.branch_rows import rows_of
from sojourn.model.choices import Choices
from sojourn.model.dynamics import Dynamics
from sojourn.model.row_writer import rows_ahead
from sojourn.model.smdp import SMDP
from sojourn.model.state_table import StateTable

PROBE_STEPS = 1000
_PROBE_WALKERS, _ARRAY_PROBE_STEPS = 61, 100
_MOST_ONE_HOT_STATES = 64
_MOST_FEATURE_ENTRIES = 100_000_000


@dataclass(frozen=True)
class Outline:
    actions: Sequence[Hashable]
    """Every finite action, if there is no `box`."""
    box: Box | None
    """The action box with the most dimensions. `action_at` maps its points to any state's actions."""
    ends: bool
    """Whether the model has a terminal state, as far as is known."""
    objective: Objective
    choices: Choices | None = None
    """In place of the `actions`, where their combinations are not listed."""

    @cached_property
    def _codes(self) -> dict[Hashable, int]:
        return {action: code for code, action in enumerate(self.actions)}

    def codes(self, actions: Sequence[Hashable]) -> list[int]:
        try:
            return [self._codes[action] for action in actions]
        except (KeyError, TypeError):
            raise InputError(
                f"The actions {actions!r:.200} were not all met in {PROBE_STEPS:,} random steps from "
                "the start. Add a state that has them to start."
            ) from None

    def refuse_unmet_ends(self, all_have_actions: bool) -> None:
        if not (all_have_actions or self.ends):
            raise InputError(
                f"The model has come to an end, which {PROBE_STEPS:,} random steps from the start did "
                "not. Add a terminal state to start."
            )

    def mask(self, actions: Sequence[Hashable]) -> Bools:
        allowed = np.zeros(len(self.actions), bool)
        allowed[self.codes(actions)] = True
        return allowed


def action_at(actions: Actions, shares: Floats) -> Hashable:
    """The action that a point of the unit box stands for. For a list, the first coordinate picks."""
    if isinstance(actions, Box):
        return actions.at(shares)
    return actions[int(np.clip(shares[0] * len(actions), 0, len(actions) - 1))]


def shares_at(actions: Actions, action: Hashable, sides: int) -> Floats:
    """The opposite of `action_at`."""
    shares = np.full(sides, 0.5)
    if isinstance(actions, Box):
        widths = np.maximum(actions.high - actions.low, 1e-300)
        shares[: len(widths)] = (np.array(action, float) - actions.low) / widths
    else:
        shares[0] = (actions.index(action) + 0.5) / len(actions)
    return shares


def outline(model: SMDP | Dynamics) -> Outline:
    if isinstance(model, Dynamics):
        return _probe_arrays(model.arrays, model.choices) if model.arrays else _probe(model)
    for box in model.boxes.values():
        box.require_bounds()
    widest = max(model.boxes.values(), key=lambda box: len(box.low), default=None)
    return Outline(
        [] if widest else model.actions, widest, bool(model.terminal.any()), model.objective
    )


@lru_cache(maxsize=4)
def _probe(dynamics: Dynamics) -> Outline:
    """Find the outline by two random walks, which also check what the model's function returns."""
    rng, names, boxes = np.random.default_rng(0), dict[Hashable, None](), []
    objectives, ends, states = set(), False, dynamics.start[:1000]
    for _ in range(PROBE_STEPS):
        pairs = []
        for state in states + dynamics.start[:1] * (2 - len(states)):
            if not (actions := dynamics.actions(state)):
                ends = True
                continue
            if isinstance(actions, Box):
                boxes.append(actions)
                sides = len(actions.low)
            else:
                names |= {} if dynamics.choices else dict.fromkeys(actions)
                sides = 1
            pairs.append((state, action_at(actions, rng.random(sides))))
        states = []
        if pairs:
            rows, seen, objective = rows_ahead(dynamics, pairs)
            states = [seen[rows.target[rows.draw(row, rng)]] for row in range(min(len(rows), 2))]
            objectives.add(objective)
    if not objectives:
        raise InputError("No start state has an action.")
    box = max(boxes, key=lambda box: len(box.low), default=None)
    objective = "reward" if "reward" in objectives else "cost"
    return Outline([] if box else list(names), box, ends, objective, dynamics.choices)


@lru_cache(maxsize=4)
def _probe_arrays(function: ArrayFunction, choices: Choices | None) -> Outline:
    """A short random walk checks what the function returns, and shows its objective."""
    rng, box = np.random.default_rng(0), function.box
    if box:
        box.require_bounds()
    states, amounts = np.resize(function.start, (_PROBE_WALKERS, function.states.parts)), set[str]()
    for _ in range(_ARRAY_PROBE_STEPS):
        actions: np.ndarray
        if box:
            actions = rng.uniform(box.low, box.high, (len(states), len(box.low)))
        else:
            masks = function.masks(states)
            actions = function.choices.best(masks + rng.random(masks.shape))
        branches = function.branches(states, actions)
        states, amounts = branches.draw(rng), amounts | branches.amounts_given()
        rows_of(branches, StateTable(function.states.parts))
    objective = objective_of(amounts or set(branches.amounts), "The model")
    return Outline(function.listed or [], box, False, objective, choices)


def features_of(dynamics: Dynamics, states: Sequence[Hashable] | np.ndarray) -> np.ndarray:
    try:
        numbers: object = states
        if dynamics.arrays and dynamics.features:
            form = dynamics.arrays.states
            numbers = np.asarray(dynamics.features(form.shown(form.encode(states))))
            if numbers.shape[:1] != (len(states),):
                raise InputError(
                    f"features gave the shape {numbers.shape} for {len(states)} states. In a vectorized "
                    "model it must give a row for each."
                )
        elif dynamics.features:
            numbers = list(map(dynamics.features, states))
        return np.array(numbers, np.float32).reshape(len(states), -1)
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(
            f"A network needs as many numbers for every state, and states such as {states[0]!r} are "
            "not that. Give Dynamics a features function."
        ) from None


def has_own_features(model: SMDP) -> bool:
    return bool(model.dynamics and model.dynamics.features)


@lru_cache(maxsize=1)
def feature_table(model: SMDP) -> np.ndarray:
    """Each state's features: the numbers in its label, its words one-hot, and if few, itself one-hot."""
    if model.dynamics and model.dynamics.features:
        return features_of(model.dynamics, model.states)
    labels = list(map(label, model.states))
    parts = [text.replace("_", ",").split(",") for text in labels]
    columns = list(zip(*parts, strict=True)) if len(set(map(len, parts))) == 1 else [tuple(labels)]
    blocks = [np.eye(len(labels))] if len(labels) <= _MOST_ONE_HOT_STATES else []
    for column in columns:
        if numbers := coordinates(column):
            blocks.append(np.array(numbers))
            continue
        words, which = np.unique(column, return_inverse=True)
        if len(words) * len(labels) > _MOST_FEATURE_ENTRIES:
            raise InputError(f"{model.source} has too many named states for a network. Use solve.")
        blocks.append(which[:, None] == np.arange(len(words)))
    return np.hstack(blocks, dtype=np.float32)
