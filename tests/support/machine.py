"""What the machine that runs the tests may lack."""

import itertools
import os
import random
import shutil
import socket
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.getenv("TEST_DATA", ROOT.parent / "shared" / "data"))
_WORKER = int(os.getenv("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_WORKERS = int(os.getenv("PYTEST_XDIST_WORKER_COUNT", "1"))
# Below those that the system hands out, and apart from those of pytest's other processes, so that
# no other socket takes one before its server binds it.
_START = random.SystemRandom().randrange(12_000, 30_000)
_PORTS = (port for port in itertools.count(_START) if port % _WORKERS == _WORKER % _WORKERS)


def public_data(name):
    if not (DATA / name).exists():
        pytest.skip(f"the public data file {name} is not in TEST_DATA")
    return DATA / name


def program(*names):
    """The first of `names` on PATH. Without one the test skips, or in CI fails."""
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    return (pytest.fail if os.getenv("CI") else pytest.skip)(f"{names[0]} is not installed")


def free_port():
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(_PORTS))):
            return port


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def answer(url, **options):
    """The response, or None while nothing listens there."""
    try:
        return httpx.get(url, timeout=60, **options)
    except httpx.ConnectError:
        return None
