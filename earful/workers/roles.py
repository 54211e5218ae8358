"""Runs several loops in one process, and ends them together."""

import logging
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from earful.errors import Stopped
from earful.storage.database import retry

log = logging.getLogger(__name__)

# Supervisors usually send SIGKILL 30 seconds after SIGTERM.
STOP_SECONDS = 25

# A role runs until the event is set. One that has done its work may return sooner.
Role = Callable[[threading.Event], None]


def repeat(work: Callable[[], object], seconds: float, stop: threading.Event) -> None:
    """A role that does `work` now and then every so often, waiting out any outage."""
    while not stop.is_set():
        retry(work, stop)
        stop.wait(seconds)


def abort(reason: str) -> None:
    """Ends the process though threads hang. Nothing is lost: it is as safe as `kill -9`."""
    log.error(reason)
    os._exit(1)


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

    def enforce_deadline() -> None:
        stop.wait()
        if not ended.wait(STOP_SECONDS):
            abort(f"Still not stopped after {STOP_SECONDS} s. Exiting.")

    ended = threading.Event()
    threading.Thread(target=enforce_deadline, daemon=True).start()
    with ThreadPoolExecutor(len(roles)) as pool:
        running = [pool.submit(run, role) for role in roles]
    ended.set()
    for role in running:
        role.result()
