"""Which files the user's code reads, as Python's audit events tell."""

import inspect
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from traceback import walk_stack
from types import FrameType
from typing import Any

from sojourn.usercode.imports import is_own


class Reads:
    def __init__(self) -> None:
        self.callers = {frame for frame, _ in walk_stack(inspect.currentframe())}
        self.readers: dict[Path, set[Path]] = defaultdict(set)
        """For each file that was read or run, the user's modules that were running."""
        self.written: set[Path] = set()

    def inputs(self) -> dict[Path, set[Path]]:
        """`readers` without logs, caches and the system's /proc and /sys, which change by themselves."""
        return {
            file: modules
            for file, modules in list(self.readers.items())
            if modules
            and file.is_file()
            and file not in self.written
            and "__pycache__" not in file.parts
            and not (file.is_relative_to("/proc") or file.is_relative_to("/sys"))
        }

    def record(self, file: Path, frame: FrameType | None, *, running: bool) -> None:
        """Count as readers of `file` the user's modules in the frames entered since recording began."""
        while frame and frame not in self.callers:
            importing = frame.f_code.co_filename.startswith("<frozen importlib")
            if importing and not (running or self.readers[file]):
                return  # a library reads its own settings as it is imported
            caller = frame.f_globals.get("__file__")  # pickled code has lost its own file name
            if isinstance(caller, str) and is_own(module := resolved(caller)):
                self.readers[file].add(module)
            frame = frame.f_back


_current: ContextVar[Reads | None] = ContextVar("reads", default=None)


@contextmanager
def recording() -> Iterator[Reads]:
    _install_hook()
    token = _current.set(reads := Reads())
    try:
        yield reads
    finally:
        _current.reset(token)
        reads.callers.clear()


@cache
def resolved(module_file: str) -> Path:
    return Path(module_file).resolve()


@cache
def _install_hook() -> None:
    """Cached so that it runs once, since an audit hook cannot be removed."""
    sys.addaudithook(_audit_hook)


def _audit_hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "exec") or (reads := _current.get()) is None:
        return
    name = arguments[0] if event == "open" else getattr(arguments[0], "co_filename", None)
    if not isinstance(name, str | bytes | os.PathLike):
        return
    file = Path(os.path.realpath(os.fsdecode(name)))
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        reads.written.add(file)
    elif is_own(file):
        reads.record(file, inspect.currentframe(), running=event == "exec")
