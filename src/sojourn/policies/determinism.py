"""A function's action in each state, if it has just one. An exact price is not that of one draw.

Asking again catches a function that often differs, whatever its source of chance. Watching the
random generators, and the making of new ones, catches one that seldom does, such as a rule
that explores once in a million.
"""

import gc
import os
import random
import sys
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from types import FrameType

import numpy as np
import pandas as pd

from sojourn.core.errors import InputError
from sojourn.core.labels import label

_FEWEST_REPEATS = 2
_FURTHER_CALLS, _FURTHER_SECONDS = 20_000, 0.25
_REMEDY = (
    "To price it exactly, return {action: probability}. To simulate it, give steps=. "
    "If it is not random after all, give its actions as a mapping."
)


def decisions_of(rule: Callable[[Hashable], object], states: Sequence[Hashable]) -> list[object]:
    actions = [_kept(rule(state)) for state in states]
    pairs = list(zip(states, actions, strict=True))
    generators = _live_generators()
    positions = [_positions(generators)]
    for _ in range(_FEWEST_REPEATS):
        _ask_again(rule, pairs)
        positions.append(_positions(generators))
    # One that is seeded afresh at each call ends every pass at the same place.
    moving = any(len(set(places)) == len(positions) for places in zip(*positions, strict=True))
    if moving or _takes_entropy(rule, pairs[:: 1 + len(pairs) // _FURTHER_CALLS]):
        raise InputError(f"The policy draws random numbers, so it has no one action. {_REMEDY}")
    deadline = time.monotonic() + _FURTHER_SECONDS
    for _ in range(_FURTHER_CALLS // len(states)):
        pairs.reverse()  # shows up a rule that remembers the state before
        _ask_again(rule, pairs)
        if time.monotonic() > deadline:
            break
    return actions


def decisions_on_arrays(rule: Callable[[np.ndarray], np.ndarray], states: np.ndarray) -> np.ndarray:
    """The same for a function of all the states at once."""
    generators = _live_generators()
    before, actions = _positions(generators), rule(states)
    if (rule(states[::-1])[::-1] != actions).any() or _positions(generators) != before:
        raise InputError(
            "The policy draws random numbers, or looks at more than each row's own state, so it has no "
            "one action. To simulate it, give steps=."
        )
    return actions


def _ask_again(rule: Callable[[Hashable], object], pairs: list[tuple[Hashable, object]]) -> None:
    for state, action in pairs:
        if (again := _kept(rule(state))) != action and repr(again) != repr(action):
            raise InputError(
                f"The policy acts at random, or remembers: in state {label(state)!r} it gave "
                f"{action!r} and then {again!r}. {_REMEDY}"
            )


def _takes_entropy(
    rule: Callable[[Hashable], object], pairs: list[tuple[Hashable, object]]
) -> bool:
    """Whether it asks the system for random bytes, as a new generator without a seed does."""
    if sys.getprofile() is not None:  # a profiler is at work, and could not be put back
        return False
    taken = False

    def watch(frame: FrameType, event: str, called: object) -> None:
        nonlocal taken
        unseeded = frame.f_code is random.Random.seed.__code__ and event == "call"
        taken |= called is os.urandom or (unseeded and frame.f_locals["a"] is None)

    sys.setprofile(watch)
    try:
        for state, _ in pairs:
            rule(state)
    finally:
        sys.setprofile(None)
    return taken


def as_shares(action: object) -> object:
    """`{action: probability}` as a dict of its own, even if it is a Series. Anything else as it is."""
    return dict(action.items()) if isinstance(action, Mapping | pd.Series) else action


def _kept(action: object) -> object:
    """A copy that compares with ==, and that the rule cannot change afterwards."""
    if isinstance(action, np.ndarray | list):
        return tuple(action) if np.ndim(action) else np.asarray(action).item()
    return as_shares(action)


def _live_generators() -> list[random.Random | np.random.BitGenerator]:
    objects, kinds = gc.get_objects(), (random.Random, np.random.BitGenerator)
    found = {kind for kind in set(map(type, objects)) if issubclass(kind, kinds)}
    found.discard(random.SystemRandom)  # it has no state
    return [each for each in objects if type(each) in found]


def _positions(generators: list[random.Random | np.random.BitGenerator]) -> list[Hashable]:
    return [
        each.getstate() if isinstance(each, random.Random) else repr(each.state)
        for each in generators
    ]
