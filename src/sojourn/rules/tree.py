"""A decision tree over the parts of a state, and its leaves in words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Bools, Ints
from sojourn.core.parts import Part


class Leaf(NamedTuple):
    action: int


class Split(NamedTuple):
    """States go `left` if that part is a number among its first `below`, or one of the `words`."""

    part: int
    below: int
    words: tuple[int, ...]
    left: "Tree"
    right: "Tree"

    def mask(self, part: Part) -> Bools:
        """By the part's values."""
        mask = np.arange(len(part.values)) < self.below
        mask[list(self.words)] = True
        return mask

    def divide(self, parts: Sequence[Part], states: Ints) -> tuple[Ints, Ints]:
        goes_left = self.mask(parts[self.part])[parts[self.part].codes[states]]
        return states[goes_left], states[~goes_left]


Tree = Leaf | Split
Path = tuple[bool, ...]
"""From the root to a node: whether each turn is to the left."""


def leaves(tree: Tree) -> int:
    return 1 if isinstance(tree, Leaf) else leaves(tree.left) + leaves(tree.right)


def nodes(
    tree: Tree, parts: Sequence[Part], states: Ints, path: Path = ()
) -> Iterator[tuple[Path, Tree, Ints]]:
    """Each with the states that reach it."""
    yield path, tree, states
    if isinstance(tree, Split):
        left, right = tree.divide(parts, states)
        yield from nodes(tree.left, parts, left, (*path, True))
        yield from nodes(tree.right, parts, right, (*path, False))


def with_node(tree: Tree, path: Path, node: Tree) -> Tree:
    if not path or isinstance(tree, Leaf):
        return node
    if path[0]:
        return tree._replace(left=with_node(tree.left, path[1:], node))
    return tree._replace(right=with_node(tree.right, path[1:], node))


def actions_of(tree: Tree, parts: Sequence[Part], states: Ints) -> Ints:
    """`states` are in ascending order."""
    actions = np.empty(states[-1] + 1, np.int64)
    for _, node, reached in nodes(tree, parts, states):
        if isinstance(node, Leaf):
            actions[reached] = node.action
    return actions[states]


def conditions(
    tree: Tree, parts: Sequence[Part], masks: dict[int, Bools] | None = None
) -> Iterator[tuple[int, str]]:
    """Each leaf's action, and where it applies, as in `wear ≥ 5 and load is high`."""
    masks = masks or {}
    if isinstance(tree, Leaf):
        yield tree.action, " and ".join(_in_words(parts[k], masks[k]) for k in sorted(masks))
        return
    mask, so_far = tree.mask(parts[tree.part]), masks.get(tree.part, np.True_)
    yield from conditions(tree.left, parts, masks | {tree.part: so_far & mask})
    yield from conditions(tree.right, parts, masks | {tree.part: so_far & ~mask})


def _in_words(part: Part, mask: Bools) -> str:
    name, values, count = part.name, np.array(part.values), len(part.numbers)
    numbers, words, others = (
        np.flatnonzero(mask[:count]),
        values[count:][mask[count:]],
        values[~mask],
    )
    if len(numbers) == count and (count or len(others) < len(words)):
        return f"{part.whole} is {'not' if len(others) == 1 else 'neither'} {' nor '.join(others)}"
    if not len(numbers):
        return f"{part.whole} is {' or '.join(words)}"
    low, high = values[numbers[[0, -1]]]
    if low == high:
        span = f"{name} = {low}"
    elif numbers[0] == 0:
        span = f"{name} ≤ {high}"
    else:
        span = f"{name} ≥ {low}" if numbers[-1] == count - 1 else f"{low} ≤ {name} ≤ {high}"
    return f"({span} or {part.whole} is {' or '.join(words)})" if len(words) else span
