"""The search for the smallest tree that loses little.

A policy loses Σ visits(s) regret(s, action in s), with its own visits and the regrets of the best policy.
So trees are fitted to those regrets under the visits of the tree before, as in VIPER (Bastani et al.,
2018), and then priced exactly. The best few of each size are grown by a leaf. Once one is good enough, its
nodes are taken out in turn for as long as it stays so. This is a search, so a smaller tree may exist.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sojourn.core.arrays import Floats, Ints
from sojourn.core.errors import InputError, SolveError
from sojourn.core.labels import label, parts_of
from sojourn.core.parts import parts_in
from sojourn.exact.solution import Solution
from sojourn.exact.solver import solve_posed
from sojourn.rules.fitting import Fitter
from sojourn.rules.tree import Leaf, Split, Tree, actions_of, leaves, nodes, with_node

MOST_LEAVES = 16
_MOST_ACTIONS, _MOST_ENTRIES = 60, 30_000_000
_SMALL_MODEL = 100_000
"""Up to so many outcomes, pricing is cheap enough for a wider search."""
_EVERYWHERE = 1e-9
"""The share of the weight that is spread evenly, so that a rule is sensible off the usual track too."""
_FORBIDDEN = 1e4


class Priced(NamedTuple):
    forbidden: int
    """The states in which the tree's action is not allowed."""
    loss: float
    tree: Tree
    visits: Floats | None


class Search:
    def __init__(self, best: Solution, choosing: Ints, goal: float) -> None:
        """`best` is of a model with finite actions. A tree for the `choosing` states may lose `goal`."""
        self.best, self.goal, self.model = best, goal, best.model
        model = self.model
        self.choosing = choosing
        labels = [label(model.states[i]) for i in self.choosing.tolist()]
        self.parts = parts_in(labels, parts_of(model.states))
        self.actions = self._likely_actions()
        self._rows = self._rows_by_state_and_action()
        self._states = np.arange(len(self.choosing))
        self._best_visits = self._shares(best)
        self._regrets = best.row_regrets()[self._rows]
        finite = np.isfinite(self._regrets) & (self._rows >= 0)
        self._worst = self._regrets[finite].max(initial=0) or 1.0
        self._regrets[~finite] = 10 * self._worst
        self._is_small = len(model.rows.target) <= _SMALL_MODEL
        self._priced: dict[Tree, Priced] = {}

    def smallest(self) -> Priced:
        """The smallest found that meets the goal, or else the one that loses least."""
        width = 4 if self._is_small else 2
        beam = self._ranked(map(Leaf, range(len(self.actions) if self._is_small else 1)))[:width]
        found = beam[0]
        while not self._meets(found) and (size := leaves(beam[0].tree) + 1) <= MOST_LEAVES:
            grown = (tree for each in beam for tree in self._grown(each, width))
            beam = self._ranked(tree for tree in grown if leaves(tree) == size)[:width]
            if not beam:
                break
            beam[0] = self._nudged(beam[0])
            found = min(found, beam[0], key=_rank)
        return self._pruned(found) if self._meets(found) else found

    def chain(self, tree: Tree) -> Solution:
        rows = self.model.first_row[:-1].copy()
        rows[self.choosing] = self._rows[self._states, actions_of(tree, self.parts, self._states)]
        chain = self.model.taking(rows[np.diff(self.model.first_row) > 0])
        return solve_posed(replace(chain, notes=()), self.best.criterion, may_be_infinite=True)

    def _meets(self, priced: Priced) -> bool:
        return not priced.forbidden and priced.loss <= self.goal

    def _grown(self, parent: Priced, most: int) -> Iterator[Tree]:
        fitter = self._fitter(parent)
        candidates = fitter.grown(parent.tree, 2 * most)
        tuned = sorted(dict.fromkeys(map(fitter.tuned, candidates)), key=fitter.loss)
        yield from candidates[:1]
        for tree in tuned[:most]:
            yield from self._refitted(tree)

    def _refitted(self, tree: Tree) -> Iterator[Tree]:
        """The tree, and the same tuned to the states that it visits itself."""
        yield tree
        yield self._fitter(self._price(tree)).tuned(tree)

    def _nudged(self, priced: Priced) -> Priced:
        """Moves one threshold at a time, by the exact loss, for as long as that helps."""
        while self._is_small:
            better = min(map(self._price, self._neighbours(priced.tree)), key=_rank, default=priced)
            if _rank(better) >= (priced.forbidden, priced.loss * (1 - 1e-3)):
                return min(priced, better, key=_rank)
            priced = better
        return priced

    def _neighbours(self, tree: Tree) -> Iterator[Tree]:
        for path, node, _ in nodes(tree, self.parts, self._states):
            if isinstance(node, Split) and node.below:
                count = len(self.parts[node.part].numbers)
                strides = {1, max(count // 100, 1), max(count // 10, 1)}
                for below in (node.below + sign * each for each in strides for sign in (-1, 1)):
                    moved = with_node(tree, path, node._replace(below=below))
                    if 0 < below <= count and self._uses_every_leaf(moved):
                        yield moved

    def _uses_every_leaf(self, tree: Tree) -> bool:
        return all(len(states) for _, _, states in nodes(tree, self.parts, self._states))

    def _pruned(self, priced: Priced) -> Priced:
        while isinstance(priced.tree, Split):
            fitter = self._fitter(priced)
            shorter = {
                fitter.tuned(with_node(priced.tree, path, child)): None
                for path, node, _ in nodes(priced.tree, self.parts, self._states)
                if isinstance(node, Split)
                for child in (node.left, node.right)
            }
            likeliest = sorted(shorter, key=fitter.loss)[: 6 if self._is_small else 2]
            best = self._ranked(tree for each in likeliest for tree in self._refitted(each))[0]
            if not self._meets(best := self._nudged(best)):
                break
            priced = best
        return priced

    def _ranked(self, trees: Iterable[Tree]) -> list[Priced]:
        """The best first, and only one of those that lose the same."""
        usable = filter(self._uses_every_leaf, trees)
        priced = sorted(map(self._price, usable), key=_rank)
        distinct = {(each.forbidden, f"{each.loss:.9g}"): each for each in reversed(priced)}
        return list(reversed(distinct.values()))

    def _price(self, tree: Tree) -> Priced:
        if tree not in self._priced:
            actions = actions_of(tree, self.parts, self._states)
            priced = Priced(int((self._rows[self._states, actions] < 0).sum()), np.inf, tree, None)
            try:
                if not priced.forbidden:
                    solution = self.chain(tree)
                    loss = max(solution.loss_against(self.best), 0.0)
                    visits = self._shares(solution) if np.isfinite(loss) else None
                    priced = priced._replace(loss=loss, visits=visits)
            except (InputError, SolveError):  # it loops while no time passes, or cannot be priced
                pass
            self._priced[tree] = priced
        return self._priced[tree]

    def _fitter(self, priced: Priced) -> Fitter:
        own = self._best_visits if priced.visits is None else priced.visits
        weights = (own + self._best_visits) / 2 + _EVERYWHERE / len(own)
        barred = _FORBIDDEN * self._worst / len(own)
        return Fitter(
            self.parts, np.where(self._rows < 0, barred, weights[:, None] * self._regrets)
        )

    def _shares(self, solution: Solution) -> Floats:
        visits = solution.visits[self.choosing]
        return (visits / (visits.sum() or 1)).astype(np.float32)

    def _likely_actions(self) -> list[int]:
        """The best policy's actions by how often it takes them, and then those that most states allow."""
        model, choosing = self.model, self.choosing
        rows = np.full(len(model.states), -1)
        rows[np.diff(model.first_row) > 0] = self.best.chosen_rows
        count = len(model.actions)
        taken = np.bincount(model.row_action[rows[choosing]], self.best.visits[choosing], count)
        allowed = np.bincount(model.row_action[np.isin(model.row_state, choosing)], minlength=count)
        most = min(_MOST_ACTIONS, max(_MOST_ENTRIES // len(choosing), 4))
        return [k for k in np.lexsort((-allowed, -taken)).tolist() if allowed[k]][:most]

    def _rows_by_state_and_action(self) -> np.ndarray:
        """-1 where the action is not allowed."""
        model = self.model
        state, action = np.full(len(model.states), -1), np.full(len(model.actions), -1)
        state[self.choosing], action[self.actions] = (
            range(len(self.choosing)),
            range(len(self.actions)),
        )
        state, action = state[model.row_state], action[model.row_action]
        rows = np.full((len(self.choosing), len(self.actions)), -1)
        listed = np.flatnonzero((state >= 0) & (action >= 0))
        rows[state[listed], action[listed]] = listed
        return rows


def _rank(priced: Priced) -> tuple[int, float]:
    return priced.forbidden, priced.loss
