"""Long work without a known end: a line that says what it is doing, and a prompt answer to Ctrl-C."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

_QUIET_SECONDS, _POLL_SECONDS = 2.0, 0.1
Result = TypeVar("Result")

_show: ContextVar[Callable[[str], None] | None] = ContextVar("show", default=None)
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def pause(doing: str | None = None) -> None:
    """Long work calls this between its steps. It ends work whose caller has been interrupted."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise KeyboardInterrupt
    if doing and (show := _show.get()):
        show(doing)


@contextmanager
def displayed(wanted: bool) -> Iterator[None]:
    """On a terminal, show what `pause` is told, once the work has taken a while."""
    due, update = time.monotonic() + _QUIET_SECONDS, None

    def show(doing: str) -> None:
        nonlocal update
        if update is None and time.monotonic() > due:
            from sojourn.core.progress_bar import activity_line  # slow to import

            update = stack.enter_context(activity_line())
        if update:
            update(doing)

    with ExitStack() as stack:
        stack.callback(_show.reset, _show.set(show if wanted else None))
        yield


def interruptibly(work: Callable[[], Result]) -> Result:
    """Python notices Ctrl-C only between compiled calls, so these run in another thread while it waits."""
    result, abandoned = Future[Result](), threading.Event()

    def run() -> None:
        _abandoned.set(abandoned)
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    try:
        threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
        while not wait(
            [result], _POLL_SECONDS
        ).done:  # on Windows an endless wait cannot be interrupted
            pass
        return result.result()
    finally:
        abandoned.set()
