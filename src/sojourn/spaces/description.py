"""Gymnasium spaces as JSON."""

import math
from collections.abc import Iterator
from typing import Any

from gymnasium import spaces

Space = dict[str, Any]
"""A space's description, which a saved policy keeps so that it can act without the environment."""


def describe(space: spaces.Space[Any]) -> Space:
    match space:
        case spaces.Discrete():
            return {"kind": "discrete", "sizes": [int(space.n)], "starts": [int(space.start)]}
        case spaces.MultiDiscrete():
            sizes, starts = space.nvec.ravel().tolist(), space.start.ravel().tolist()
            return {
                "kind": "discrete",
                "sizes": sizes,
                "starts": starts,
                "shape": list(space.shape),
            }
        case spaces.MultiBinary():
            count = math.prod(space.shape)
            sizes, starts = [2] * count, [0] * count
            return {
                "kind": "discrete",
                "sizes": sizes,
                "starts": starts,
                "shape": list(space.shape),
            }
        case spaces.Box():
            return {"kind": "box", "shape": list(space.shape), "dtype": str(space.dtype)}
        case spaces.Tuple() | spaces.Dict():
            keyed = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
            return {"kind": "parts", "parts": [[key, describe(part)] for key, part in keyed]}
    return {"kind": "other", "name": type(space).__name__}


def describe_finite(actions: spaces.Space[Any]) -> Space | None:
    """Finite actions, with what is needed to hand them over and to read their mask."""
    description = describe(actions)
    if description["kind"] != "discrete":
        return None
    if "shape" in description:
        description |= {"dtype": str(actions.dtype)}
    return description | ({"binary": True} if isinstance(actions, spaces.MultiBinary) else {})


def leaves(space: Space, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Space]]:
    """The parts that hold no others, each with the keys that lead to it."""
    if space["kind"] != "parts":
        yield path, space
    for key, part in space.get("parts", ()):
        yield from leaves(part, (*path, key))


def part_at(value: Any, path: tuple[Any, ...]) -> Any:
    for key in path:
        value = value[key]
    return value


def is_finite(space: Space) -> bool:
    return all(leaf["kind"] == "discrete" for _, leaf in leaves(space))
