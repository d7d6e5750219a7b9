"""Trees that lose little, by a table of what each action loses in each state.

`tuned` improves one node at a time with the others held (Carreira-Perpiñán and Tavallali, 2018).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.parts import Part
from sojourn.rules.tree import Leaf, Split, Tree, actions_of, nodes, with_node

_MOST_WORDS = 4
"""That one condition names. A longer list is no rule to remember."""
_MOST_PASSES = 10


@dataclass(frozen=True, eq=False)
class Fitter:
    parts: Sequence[Part]
    losses: Floats
    """By state and action."""

    @property
    def states(self) -> Ints:
        return np.arange(len(self.losses))

    def loss(self, tree: Tree) -> float:
        return float(self._losses_under(tree, self.states).sum())

    def grown(self, tree: Tree, most: int) -> list[Tree]:
        """The most promising trees with one more leaf, which may be split off above any node."""
        found: list[tuple[float, Tree]] = []
        for path, node, states in nodes(tree, self.parts, self.states):
            changes = self.losses[states] - self._losses_under(node, states)[:, None]
            for action in np.flatnonzero((changes < 0).any(axis=0)).tolist():
                splits = self._splits(states, changes[:, action], Leaf(action), node)
                found += [(change, with_node(tree, path, split)) for change, split in splits]
        found.sort(key=lambda each: each[0])
        return list(dict.fromkeys(each for _, each in found))[:most]

    def tuned(self, tree: Tree) -> Tree:
        """It may have fewer leaves, if some turn out to be needless."""
        for _ in range(_MOST_PASSES):
            if tree == (tree := self._tuned_once(tree, self.states)):
                break
        return tree

    def _tuned_once(self, node: Tree, states: Ints) -> Tree:
        if isinstance(node, Leaf):
            return Leaf(int(self.losses[states].sum(axis=0).argmin()))
        left, right = node.divide(self.parts, states)
        if not (len(left) and len(right)):
            return self._tuned_once(node.left if len(left) else node.right, states)
        first, second = self._tuned_once(node.left, left), self._tuned_once(node.right, right)
        if first == second:
            return first
        change = self._losses_under(first, states) - self._losses_under(second, states)
        as_it_is = (
            change[np.searchsorted(states, left)].sum(),
            node._replace(left=first, right=second),
        )
        least, split = min(self._splits(states, change, first, second), key=lambda each: each[0])
        return split if least < as_it_is[0] - 1e-9 * abs(as_it_is[0]) else as_it_is[1]

    def _losses_under(self, tree: Tree, states: Ints) -> Floats:
        return self.losses[states, actions_of(tree, self.parts, states)]

    def _splits(
        self, states: Ints, change: Floats, new: Tree, old: Tree
    ) -> Iterator[tuple[float, Split]]:
        """The best way of each kind to give some of the states to `new`, with the sum of their `change`."""
        for k, part in enumerate(self.parts):
            codes, count = part.codes[states], len(part.numbers)
            present = np.flatnonzero(np.bincount(codes))
            sums = np.bincount(codes, change)[present].astype(float)
            if len(present) < 2:
                continue
            if cuts := int((present[:-1] < count).sum()):
                below, above = np.cumsum(sums)[:cuts], np.cumsum(sums[::-1])[::-1][1 : cuts + 1]
                for moved, sides in ((below, (new, old)), (above, (old, new))):
                    best = int(moved.argmin())
                    yield moved[best], Split(k, int(present[best]) + 1, (), *sides)
            if present[-1] >= count:
                for sign, sides in ((1, (new, old)), (-1, (old, new))):
                    named = np.isin(present, words := _words_to_name(present, sign * sums, count))
                    yield sums[named == (sign > 0)].sum(), Split(k, 0, words, *sides)


def _words_to_name(codes: Ints, changes: Floats, first_word: int) -> tuple[int, ...]:
    """Those with the most negative changes: at least one, and not all of the values."""
    order = np.argsort(changes)
    order = order[codes[order] >= first_word][: min(_MOST_WORDS, len(codes) - 1)]
    return tuple(sorted(codes[order[: max((changes[order] < 0).sum(), 1)]].tolist()))
