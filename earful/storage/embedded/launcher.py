"""Starts PostgreSQL's programs, which refuse to run as root."""

import os
import pwd
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

# PostgreSQL insists that its user has a name, and every system has this one.
NOBODY = pwd.getpwnam("nobody")
AS_USER = ["unshare", "--user", f"--map-user={NOBODY.pw_uid}", f"--map-group={NOBODY.pw_gid}"]


def _can_unshare() -> bool:
    try:
        return subprocess.run([*AS_USER, "true"], capture_output=True).returncode == 0
    except OSError:
        return False


def _is_nameless() -> bool:
    """As in a container that is started with a bare number for its user."""
    try:
        return not pwd.getpwuid(os.geteuid())
    except KeyError:
        return True


class Launcher(ExitStack):
    """Root poses as a user in a namespace or, where that is forbidden, becomes `nobody`."""

    def __init__(self, cluster: Path) -> None:
        super().__init__()
        self._prefix: list[str] = []
        self._identity: dict[str, Any] = {}
        self._descriptors: list[int] = []
        if os.geteuid() != 0:
            if _is_nameless() and _can_unshare():
                self._prefix = AS_USER
            return
        owner = cluster.stat()
        if owner.st_uid != 0:
            self._identity = {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
        elif _can_unshare():
            self._prefix = AS_USER
        else:
            self._identity = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []}

    def hand_over(self, folder: Path) -> str:
        """The name by which the programs can reach `folder`, which is earful's own."""
        if not self._identity:
            return str(folder)
        if folder.stat().st_uid == 0:
            for path in (*folder.rglob("*"), folder):
                os.lchown(path, self._identity["user"], self._identity["group"])
        if not Path("/proc/self/fd").is_dir():
            return str(folder)
        # The folders above may be closed to that user, and are not ours to open up.
        descriptor = os.open(folder, os.O_RDONLY)
        self.callback(os.close, descriptor)
        self._descriptors.append(descriptor)
        return f"/proc/self/fd/{descriptor}"

    def start(self, command: list[str], log: IO[str], lock: IO[str]) -> subprocess.Popen[bytes]:
        """The program and its children hold `lock` for as long as any of them lives."""
        return subprocess.Popen(
            [*self._prefix, *command],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            env={"PATH": os.getenv("PATH", os.defpath), "LC_ALL": "C"},  # PG* would redirect it
            pass_fds=(lock.fileno(), *self._descriptors),
            start_new_session=True,  # Ctrl+C in one terminal must not stop it for the others
            **self._identity,
        )
