"""Decisions that are made side by side. Nothing here lists their combinations unless asked to."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import pairwise, product
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from sojourn.core.arrays import Bools, Floats, Ints, offsets
from sojourn.core.errors import InputError

MAX_OPTIONS = 100_000


class Choices:
    """Decisions made side by side, as when each server picks a queue.

    An action is a tuple with a number for each choice, counted from 0.

    Args:
        sizes: How many options each choice has.
        allowed: A function of the state that gives a mask for each choice, true for the options that it
            may take. In a vectorized model it takes an array of states, and each mask has the shape
            (batch, size). By default every option is allowed.
    """

    def __init__(
        self,
        sizes: Iterable[int],
        *,
        allowed: Callable[[Any], Iterable[ArrayLike]] | None = None,
    ) -> None:
        given = list(sizes) if isinstance(sizes, Iterable) else []
        if not (given and all(isinstance(n, int | np.integer) and n > 0 for n in given)):
            raise InputError(
                f"Choices needs the number of options of each choice, such as [3, 3], not {sizes!r:.80}."
            )
        if sum(given) > MAX_OPTIONS:
            raise InputError(f"Choices has more than the limit of {MAX_OPTIONS:,} options in all.")
        self.sizes, self.allowed = list(map(int, given)), allowed
        self.first = offsets(self.sizes)
        """The options of all the choices lie end to end in one row. These are their offsets."""
        self.spans = [slice(*ends) for ends in pairwise(self.first.tolist())]

    def mask(self, state: Hashable) -> Bools:
        """Of one state, in a model that is not vectorized."""
        return self.masks(state, 1, lambda _: state)[0]

    def masks(self, shown: object, count: int, state_at: Callable[[int], Hashable]) -> Bools:
        """A row for each of the `count` states that `allowed` is to be `shown`."""
        masks = np.ones((count, self.first[-1]), bool)
        if self.allowed is None:
            return masks
        given = self.allowed(shown)
        if len(self.sizes) == 1 and isinstance(given, np.ndarray) and given.ndim < 3:
            given = [given]
        parts = list(map(np.array, given)) if isinstance(given, Iterable) else []
        shapes = [part.shape for part in parts]
        if len(parts) != len(self.sizes) or not all(
            shape in ((count, size), (size,))
            for shape, size in zip(shapes, self.sizes, strict=True)
        ):
            needed = [
                (count, size) if isinstance(shown, np.ndarray) else (size,) for size in self.sizes
            ]
            raise InputError(
                f"State {state_at(0)!r}: allowed gave masks of the shapes {shapes!s:.200}. It must give "
                f"one for each choice, of the shapes {needed!s:.200}."
            )
        for span, part in zip(self.spans, parts, strict=True):
            masks[:, span] = part
        if not (counts := self.counts(masks)).all():
            state, choice = np.argwhere(counts == 0)[0].tolist()
            raise InputError(
                f"State {state_at(state)!r}: the mask of choice {choice} allows nothing. Where there is "
                "nothing to do, allow one option, and let it have no effect."
            )
        return masks

    def counts(self, masks: Bools) -> Ints:
        """How many options each state allows in each choice."""
        return np.add.reduceat(masks, self.first[:-1], axis=1, dtype=np.int32)

    def best(self, scores: Floats) -> Ints:
        """The option with the highest score, for each row and each choice."""
        return np.column_stack([scores[:, span].argmax(axis=1) for span in self.spans])

    def all_combinations(self, masks: Bools) -> tuple[Ints, Ints]:
        """Every allowed action of every state, the last choice varying fastest: its state, and itself."""
        owner, actions = np.arange(len(masks)), np.zeros((len(masks), 0), np.int64)
        for span in self.spans:
            earlier, option = np.nonzero(masks[owner, span])
            owner, actions = owner[earlier], np.column_stack([actions[earlier], option])
        return owner, actions

    def combinations(self, mask: Bools) -> "Combinations":
        return Combinations([np.flatnonzero(mask[span]).tolist() for span in self.spans])

    def __repr__(self) -> str:
        return f"Choices({self.sizes})"


class Combinations(Sequence[tuple[int, ...]]):
    """One state's actions, given the options that each choice allows."""

    def __init__(self, options: list[list[int]]) -> None:
        self.options = options

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return math.prod(map(len, self.options))

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return product(*self.options)

    def __contains__(self, action: object) -> bool:
        fits = isinstance(action, tuple) and len(action) == len(self.options)
        return fits and all(map(list.__contains__, self.options, action))  # type: ignore[call-overload]

    @overload
    def __getitem__(self, index: int) -> tuple[int, ...]: ...
    @overload
    def __getitem__(self, index: slice) -> list[tuple[int, ...]]: ...
    def __getitem__(self, index: int | slice) -> tuple[int, ...] | list[tuple[int, ...]]:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        places = np.unravel_index(range(len(self))[index], list(map(len, self.options)))
        return tuple(own[place] for own, place in zip(self.options, places, strict=True))
