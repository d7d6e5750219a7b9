"""The one place that says how kernels are compiled."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

import numba

_ITEMS_PER_THREAD = 30_000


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
    """Call `compiled(low, high, *arguments)` on slices of `range(count)`, side by side.

    Plain threads, because numba's own pool is unsafe under either threads or forks.
    """
    workers = min(numba.config.NUMBA_NUM_THREADS, 1 + count // _ITEMS_PER_THREAD)
    cuts = [count * part // workers for part in range(workers + 1)]
    others = [
        _threads(os.getpid()).submit(compiled, *ends, *arguments) for ends in pairwise(cuts[1:])
    ]
    compiled(cuts[0], cuts[1], *arguments)
    for other in others:
        other.result()


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """Cached, since starting a thread takes as long as a solver's sweep. A forked child gets its own."""
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS)
