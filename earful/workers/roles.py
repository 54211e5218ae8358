"""Runs several loops in one process, and ends them together."""

import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from earful.errors import Stopped

# A role runs until the event is set. One that has done its work may return sooner.
Role = Callable[[threading.Event], None]


def run_roles(*roles: Role) -> None:
    """Until Ctrl+C, SIGTERM or the failure of any role, which is raised when all have ended."""
    stop = threading.Event()

    def on_signal(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second one does not wait
        stop.set()

    def run(role: Role) -> None:
        try:
            role(stop)
        except Stopped:
            pass
        except BaseException:
            stop.set()
            raise

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, on_signal)
    with ThreadPoolExecutor(len(roles)) as pool:
        for running in [pool.submit(run, role) for role in roles]:
            running.result()
