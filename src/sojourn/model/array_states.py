"""The states of a vectorized model. Inside, they are always integers of the shape (batch, parts)."""

import traceback
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import overload

import numpy as np

from sojourn.core.arrays import Ints
from sojourn.core.errors import InputError

_AT_A_TIME = 10_000
_PACKAGE = Path(__file__).parents[1]


class StateForm:
    """How the user's states, which are all whole numbers or all tuples of them, map to rows."""

    def __init__(self, example: Hashable) -> None:
        self.example = example
        self.shape = (len(example),) if isinstance(example, tuple) else ()
        self.parts = self.shape[0] if self.shape else 1

    def encode(self, states: Sequence[Hashable] | np.ndarray) -> Ints:
        if isinstance(states, StateArray):
            return states.rows
        try:
            given = np.asarray(states)
        except ValueError:  # of unequal lengths
            given = np.asarray(None)
        if given.shape == (0,):
            return np.zeros((0, self.parts), np.int64)
        if given.ndim == 0 or given.shape[1:] != self.shape or not is_whole(given).all():
            raise InputError(
                "The states of a vectorized model are whole numbers, or tuples of them that are all as "
                f"long as its first start state. Give a list of such, as in [{self.example!r}], and not "
                f"{states!r:.200}"
            )
        return given.astype(np.int64).reshape(len(given), self.parts)

    def shown(self, rows: Ints) -> Ints:
        """As the user's functions get them."""
        return read_only(rows if self.shape else rows[:, 0])

    def decode(self, rows: Ints) -> list[Hashable]:
        return list(map(tuple, rows.tolist())) if self.shape else rows[:, 0].tolist()

    def at(self, rows: Ints, index: int) -> Hashable:
        return self.decode(rows[index, None])[0]


class StateArray(Sequence[Hashable]):
    """A listed model's states, each made into a tuple only when it is asked for."""

    def __init__(self, rows: Ints, form: StateForm) -> None:
        self.rows, self.form = rows, form

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Hashable]:
        starts = range(1, len(self), _AT_A_TIME)
        rest = (self.form.decode(self.rows[low : low + _AT_A_TIME]) for low in starts)
        return chain([self[0]], chain.from_iterable(rest))

    @overload
    def __getitem__(self, index: int) -> Hashable: ...
    @overload
    def __getitem__(self, index: slice) -> list[Hashable]: ...
    def __getitem__(self, index: int | slice) -> Hashable | list[Hashable]:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        # The first may be a named tuple, which names the parts of all.
        return self.form.at(self.rows, index) if index else self.form.example


@contextmanager
def given_arrays(who: str, states: np.ndarray) -> Iterator[None]:
    """Explains the failure of a function that was written for one state, or that changes its argument."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, TypeError, AttributeError, IndexError, KeyError) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [each for each in frames if not Path(each.filename).is_relative_to(_PACKAGE)]
        line = f"{own[0].filename}, line {own[0].lineno}: " if own else ""
        raise InputError(
            f"{line}{type(error).__name__}: {str(error).rstrip('.')}. The model is vectorized, so {who} is "
            f"given a read-only array of many states, here of the shape {states.shape}."
        ) from error


def is_whole(numbers: np.ndarray) -> np.ndarray:
    if numbers.dtype.kind == "f":
        return (numbers == np.rint(numbers)) & (np.abs(numbers) < 2.0**62)
    return np.broadcast_to(numbers.dtype.kind in "iub", numbers.shape)


def read_only(array: np.ndarray) -> np.ndarray:
    """So that a function which changes its argument fails, and does not change the model."""
    view = array.view()
    view.flags.writeable = False
    return view
