"""The one place that says how kernels are compiled."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numba

_ITEMS_PER_THREAD = 30_000
Result = TypeVar("Result")


def kernel(function: Callable[..., Any], **flags: Any) -> Any:
    """Compile with numba, releasing the GIL and caching on disk."""
    flags = {"nogil": True, "error_model": "numpy"} | flags
    try:
        return numba.njit(cache=True, **flags)(function)
    except RuntimeError:  # no writable cache folder: compile in each process instead
        return numba.njit(**flags)(function)


def lean_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing, and so can skip numba's costly counting of references."""
    return kernel(function, _nrt=False)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a small function into each kernel that calls it."""
    return numba.njit(inline="always", error_model="numpy")(function)


def on_all_cores(compiled: Callable[..., Any], count: int, *arguments: Any) -> None:
    """Call `compiled(low, high, *arguments)` on slices of `range(count)`, side by side."""
    workers = min(numba.config.NUMBA_NUM_THREADS, 1 + count // _ITEMS_PER_THREAD)
    on_slices(compiled, [count * part // workers for part in range(workers + 1)], *arguments)


def on_slices(compiled: Callable[..., Result], cuts: list[int], *arguments: Any) -> list[Result]:
    """The same between given cuts.

    Plain threads, because numba's own pool is unsafe under either threads or forks.
    """
    if len(cuts) == 2:
        return [compiled(cuts[0], cuts[1], *arguments)]
    if numba.config.NUMBA_NUM_THREADS == 1:
        return [compiled(low, high, *arguments) for low, high in pairwise(cuts)]
    others = [
        _threads(os.getpid()).submit(compiled, *ends, *arguments) for ends in pairwise(cuts[1:])
    ]
    return [compiled(cuts[0], cuts[1], *arguments), *(other.result() for other in others)]


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """Cached, since starting a thread takes as long as a solver's sweep. A forked child gets its own."""
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS)
