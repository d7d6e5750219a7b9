"""The one place that says how kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any], **flags: Any) -> Any:
    """Compile with numba, releasing the GIL and caching on disk."""
    flags = {"nogil": True, "error_model": "numpy"} | flags
    try:
        return numba.njit(cache=True, **flags)(function)
    except RuntimeError:  # no writable cache folder: compile in each process instead
        return numba.njit(**flags)(function)
