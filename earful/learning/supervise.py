"""Runs a training job in a subprocess, in a folder that a later run can tell was abandoned."""

import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

import msgspec

from earful.config import Settings
from earful.errors import EarfulError
from earful.learning.candidate import CandidateJob
from earful.storage.embedded.locks import is_held, locked

log = logging.getLogger(__name__)

MODULE = "earful.learning.candidate"
NICENESS = 10
LOOK_SECONDS = 1


class Killed(EarfulError):
    """Someone else killed the subprocess."""


def _root(settings: Settings) -> Path:
    return Path(settings.home).expanduser().absolute() / "retraining"


def clear_leftovers(settings: Settings) -> None:
    """The folders of runs that were killed. Another database's run may be using the same home."""
    if (root := _root(settings)).exists():
        with locked(root / "lock"):
            for folder in root.glob("*/"):
                if not is_held(folder / "lock"):
                    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def work_folder(settings: Settings) -> Iterator[Path]:
    (root := _root(settings)).mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with ExitStack() as stack:
            with locked(root / "lock"):
                folder = Path(tempfile.mkdtemp(dir=root))
                stack.enter_context(locked(folder / "lock"))
            yield folder
    finally:
        clear_leftovers(settings)


def _give_way(pid: int) -> None:
    """Scoring comes first for the processor, and for memory too."""
    with suppress(OSError):
        own = os.getpriority(os.PRIO_PROCESS, 0)
        os.setpriority(os.PRIO_PROCESS, pid, max(own, NICENESS))
        Path(f"/proc/{pid}/oom_score_adj").write_text("1000")


def _relay(lines: IO[bytes]) -> None:
    for line in lines:
        log.info("%s", line.decode(errors="replace").rstrip())


def run_job(job: CandidateJob, look: Callable[[], None]) -> None:
    """Calls `look` every so often. If that raises, the subprocess is killed."""
    # This very earful, wherever it was imported from, and temporary files that go with the run.
    variables = {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": job.folder}
    errors = Path(job.folder, "errors.log")
    with errors.open("wb") as stderr:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", MODULE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=os.environ | variables | {"TQDM_DISABLE": "1"},
            process_group=0,  # Ctrl+C is for the parent to deal with
        )
    assert child.stdin and child.stdout
    relay = threading.Thread(target=_relay, args=[child.stdout], daemon=True)
    with suppress(BrokenPipeError), child:
        try:
            _give_way(child.pid)
            relay.start()
            child.stdin.write(msgspec.json.encode(job) + b"\n")
            child.stdin.flush()
            while child.poll() is None:
                look()
                with suppress(subprocess.TimeoutExpired):
                    child.wait(LOOK_SECONDS)
            relay.join(LOOK_SECONDS)
        finally:
            child.kill()
    if child.returncode == -signal.SIGKILL:
        raise Killed("The training was killed, perhaps for want of memory.")
    if child.returncode:
        lines = errors.read_text(errors="replace").strip().splitlines()
        said = lines[-1][:300] if lines and child.returncode > 0 else None
        raise EarfulError(f"The training failed: {said or f'exit status {child.returncode}.'}")
