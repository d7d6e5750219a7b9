"""Where the networks run, and in what arithmetic."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import psutil
import torch

from sojourn.core.errors import InputError

_SEEDING = threading.Lock()


class NotEnoughMemory(InputError, MemoryError):
    """The settings need more memory than this machine has free."""


def device_named(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("The device is cuda, but PyTorch finds no GPU. Use --device cpu or auto.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware supports bfloat16. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def total_memory() -> int:
    return psutil.virtual_memory().total


def require_memory(size: int, what: str, remedy: str) -> None:
    if size > (free := psutil.virtual_memory().available):
        raise NotEnoughMemory(
            f"{what} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {remedy}"
        )


def keep_freed_memory() -> None:
    """Else glibc hands each batch of images back to the system, and must fault it in again.

    It keeps up to twice the largest block that it has freed, counting those under 32 MB: see mallopt(3).
    """
    np.empty(31_000_000, np.uint8)


@contextmanager
def computing(threads: int) -> Iterator[None]:
    """Set PyTorch's number of threads inside the block, and round denormal numbers to zero.

    The optimiser's averages for a dead unit decay into denormals, on which a CPU is slow.
    """
    before, was_flushing = torch.get_num_threads(), sys.float_info.min / 2 == 0
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """For making a network: its weights come from `seed`, and the user's random numbers are left alone."""
    with _SEEDING, computing(1), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(seed))
        yield
