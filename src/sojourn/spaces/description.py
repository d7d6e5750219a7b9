"""A Gymnasium space as plain data, so that a saved policy can act without its environment."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from sojourn.core.storage import Checkpoint

Observation = Any
"""A member of any space: a number, an array, or a tuple or dict of those."""
Action = Any
Info = dict[str, Any]
"""What `reset` and `step` return beside the observation."""
Env = gym.Env[Observation, Action]
Keys = tuple[str | int, ...]
"""The keys that lead to one part of a Tuple or Dict."""


@dataclass(frozen=True, eq=False)
class Space:
    kind: Literal["discrete", "box", "parts", "other"]
    sizes: list[int] = field(default_factory=list)
    """Of a discrete space: the number of values of each digit."""
    starts: list[int] = field(default_factory=list)
    """The first value of each digit."""
    shape: list[int] | None = None
    """None if a member is a single integer."""
    dtype: str | None = None
    binary: bool = False
    """Whether these are MultiBinary actions, whose mask has a form of its own."""
    points: np.ndarray | None = None
    """Where a table stands in for a box of actions: the point that each number means."""
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    parts: Sequence[tuple[str | int, "Space"]] = field(default_factory=list)
    name: str | None = None
    """The class of a space that we do not know."""

    @property
    def is_finite(self) -> bool:
        return all(leaf.kind == "discrete" for _, leaf in self.leaves())

    def leaves(self, keys: Keys = ()) -> Iterator[tuple[Keys, "Space"]]:
        """The parts that hold no others."""
        if self.kind != "parts":
            yield keys, self
        for key, part in self.parts:
            yield from part.leaves((*keys, key))

    def matches(self, other: "Space") -> bool:
        """Whether one network fits both. Runs of 0.1.0 did not record the type of discrete actions."""
        mine, theirs = (
            replace(each, dtype=None, binary=False) if each.kind == "discrete" else each
            for each in (self, other)
        )
        return repr(mine) == repr(theirs)

    def fits_into(self, other: "Space") -> bool:
        """Whether each of its parts is also the other's, in the same shape. Types and bounds may differ."""
        mine, theirs = (
            {keys: (leaf.shape, leaf.sizes, leaf.starts) for keys, leaf in each.leaves()}
            for each in (self, other)
        )
        return mine.items() <= theirs.items()

    def in_words(self) -> str:
        if self.kind == "parts":
            return "(" + ", ".join(f"{key}: {part.in_words()}" for key, part in self.parts) + ")"
        if self.kind == "discrete":
            starts = f" from {', '.join(map(str, self.starts))}" if any(self.starts) else ""
            return f"{'×'.join(map(str, self.sizes))} values{starts}"
        return self.name or f"a Box of shape {tuple(self.shape or ())}"

    def export(self) -> Checkpoint:
        blank = vars(Space("other"))
        given = {name: value for name, value in vars(self).items() if value is not None}
        saved = {name: value for name, value in given.items() if blank[name] is None or value}
        if self.parts:
            saved["parts"] = [[key, part.export()] for key, part in self.parts]
        return saved

    @classmethod
    def restore(cls, saved: Checkpoint) -> Self:
        parts = [(key, cls.restore(part)) for key, part in saved.get("parts", ())]
        return replace(cls(**saved), parts=parts)


def describe(space: gym.Space[Any]) -> Space:
    match space:
        case spaces.Discrete():
            return Space("discrete", [int(space.n)], [int(space.start)])
        case spaces.MultiDiscrete():
            sizes, starts = space.nvec.ravel().tolist(), space.start.ravel().tolist()
            return Space("discrete", sizes, starts, list(space.shape))
        case spaces.MultiBinary():
            count = math.prod(space.shape)
            return Space("discrete", [2] * count, [0] * count, list(space.shape))
        case spaces.Box():
            return Space("box", shape=list(space.shape), dtype=str(space.dtype))
        case spaces.Tuple() | spaces.Dict():
            keyed = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
            return Space("parts", parts=[(key, describe(part)) for key, part in keyed])
    return Space("other", name=type(space).__name__)


def describe_finite(actions: gym.Space[Any]) -> Space | None:
    """Finite actions, with what is needed to hand them over and to read their mask."""
    space = describe(actions)
    if space.kind != "discrete":
        return None
    if space.shape is None:
        return space
    return replace(space, dtype=str(actions.dtype), binary=isinstance(actions, spaces.MultiBinary))


def part_at(member: Observation, keys: Keys) -> Observation:
    for key in keys:
        member = member[key]
    return member
