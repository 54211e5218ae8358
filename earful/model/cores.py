"""How many cores the process has, and how its threads share them."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

_hurried = ContextVar("hurried", default=False)
_turn = threading.Condition()
_in_a_hurry = 0


@cache
def usable_cores() -> int:
    """Counts affinity and a container's quota, under cgroups v1 or v2."""
    import loky  # not above, since a single text never asks

    return int(loky.cpu_count())


def keep_idle_threads_quiet() -> None:
    """Call this before numpy or torch is imported.

    Their threads spin while they wait for work, which takes a core from the model and PostgreSQL.
    """
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@contextmanager
def hurry() -> Iterator[None]:
    """While this thread scores, the process's other calls pause after the windows in hand."""
    global _in_a_hurry
    with _turn:
        _in_a_hurry += 1
    mark = _hurried.set(True)
    try:
        yield
    finally:
        _hurried.reset(mark)
        with _turn:
            _in_a_hurry -= 1
            if _in_a_hurry:
                _turn.notify()
            else:
                _turn.notify_all()


def is_hurried() -> bool:
    return _hurried.get()


def give_way() -> None:
    """Each hurried call that ends lets a waiter go, so a run of them stops nobody for good."""
    with _turn:
        if _in_a_hurry:
            _turn.wait()
