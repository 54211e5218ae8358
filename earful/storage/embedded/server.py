"""One server for every process that uses a data folder. The last to leave stops it."""

import fcntl
import hashlib
import logging
import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from earful.errors import EarfulError
from earful.storage.embedded.launcher import Launcher
from earful.storage.embedded.locks import is_held, locked
from earful.storage.embedded.programs import find_programs

log = logging.getLogger(__name__)

USER = "earful"
PORT = 5432
SOCKET = f".s.PGSQL.{PORT}"
# Only the folder's permissions guard earful's own user. Any other login needs its password.
ACCESS = f"local all {USER} trust\nlocal all all scram-sha-256\n"
LONGEST_SOCKET_PATH = 100
WAIT_SECONDS = 600  # recovery after a crash can be long
LARGEST_LOG = 5_000_000
SETTINGS = {
    "listen_addresses": "",
    "port": PORT,
    "shared_buffers": "256MB",
    "work_mem": "32MB",
    "max_wal_size": "2GB",
    "jit": "off",
    # A failed statement would put comments in the log, where no deletion reaches them.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}


def _private_folder(path: Path) -> Path:
    path.mkdir(0o700, parents=True, exist_ok=True)
    if path.lstat().st_uid != os.geteuid():
        raise EarfulError(f"{path} belongs to another user. Run as that user, or set EARFUL_HOME.")
    path.chmod(0o700)
    return path


class EmbeddedServer(ExitStack):
    def __init__(self, home: Path) -> None:
        super().__init__()
        self._folder = _private_folder(home.expanduser().resolve() / "postgres")
        self._cluster = self._folder / "cluster"
        self._data = self._cluster / "data"
        self._log = self._folder / "server.log"
        # Three locks: to start or stop the server, to use it, and one that it holds itself.
        self._control, self._users, self._alive = (
            self._folder / f"{name}.lock" for name in ("control", "users", "alive")
        )
        self._process: subprocess.Popen[bytes] | None = None
        self.sockets = self._folder / "socket"
        # Clients take a comma in the path for a list of hosts.
        if len(bytes(self.sockets / SOCKET)) > LONGEST_SOCKET_PATH or {*',"'} & {
            *str(self.sockets)
        }:
            name = hashlib.sha256(bytes(self._folder)).hexdigest()[:16]
            self.sockets = _private_folder(Path("/tmp", f"earful-{name}")) / "socket"

    def __enter__(self) -> "EmbeddedServer":
        self.callback(self._stop_if_unused)
        with locked(self._control):
            self.enter_context(locked(self._users, fcntl.LOCK_SH))
        return self

    def ensure_running(self) -> None:
        with locked(self._control):
            deadline, started = time.monotonic() + WAIT_SECONDS, False
            while not (is_held(self._alive) and self._is_ready()):
                if not is_held(self._alive) and not started:
                    self._start()
                    started = True
                elif not is_held(self._alive) or time.monotonic() > deadline:
                    raise self._failure()
                time.sleep(0.01)

    def demand_passwords(self) -> None:
        """Takes effect when the server next reloads its settings."""
        (self._data / "pg_hba.conf").write_text(ACCESS)

    def _state(self) -> list[str]:
        try:
            return (self._data / "postmaster.pid").read_text(errors="replace").splitlines()
        except FileNotFoundError:
            return []

    def _is_ready(self) -> bool:
        return [line.strip() for line in self._state()[7:8]] == ["ready"]

    def _failure(self) -> EarfulError:
        lines = self._log.read_text(errors="replace").splitlines()[-8:]
        errors = [line for line in lines if "FATAL" in line or "error" in line]
        cause = (errors or lines or ["it gave no reason"])[-1]
        return EarfulError(f"The embedded PostgreSQL did not start: {cause} (see {self._log})")

    def _start(self) -> None:
        version = self._data / "PG_VERSION"
        programs = find_programs(int(version.read_text()) if version.exists() else None)
        for folder in (self._cluster, self.sockets):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        # No server is running, though another process may now have the id in these files.
        (self._data / "postmaster.pid").unlink(missing_ok=True)
        (self.sockets / f"{SOCKET}.lock").unlink(missing_ok=True)
        if self._log.exists() and self._log.stat().st_size > LARGEST_LOG:
            self._log.unlink()

        with (
            Launcher(self._cluster) as launcher,
            self._log.open("a") as output,
            locked(self._alive) as alive,
        ):
            cluster, sockets = launcher.hand_over(self._cluster), launcher.hand_over(self.sockets)
            if not version.exists():
                log.info("Creating a database in %s.", self._folder)
                draft = self._cluster / "draft"
                shutil.rmtree(draft, ignore_errors=True)
                options = [f"--username={USER}", "--auth=trust", "--encoding=UTF8", "--locale=C"]
                command = [str(programs / "initdb"), *options, f"{cluster}/draft"]
                if launcher.start(command, output, alive).wait():
                    raise self._failure()
                draft.rename(self._data)
            settings = SETTINGS | {"unix_socket_directories": f'"{sockets}"'}
            options = [f"--{name}={value}" for name, value in settings.items()]
            command = [str(programs / "postgres"), "-D", f"{cluster}/data", *options]
            self._process = launcher.start(command, output, alive)

    def _stop_if_unused(self) -> None:
        with locked(self._control):
            if is_held(self._users) or not is_held(self._alive) or not (state := self._state()):
                return
            with suppress(ProcessLookupError):
                os.kill(int(state[0]), signal.SIGINT)
            deadline = time.monotonic() + WAIT_SECONDS
            while is_held(self._alive) and time.monotonic() < deadline:
                time.sleep(0.01)
            if self._process:
                self._process.poll()
