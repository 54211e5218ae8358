"""Finds PostgreSQL's programs, fetching conda-forge's build where none are installed."""

import asyncio
import logging
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from earful.errors import EarfulError
from earful.storage.embedded.locks import locked

log = logging.getLogger(__name__)

OLDEST = 15
FETCHED = 17
# Where Debian, Red Hat and Homebrew keep them, off PATH.
PLACES = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql@*/bin")


def _installed() -> Iterator[Path]:
    for pattern in PLACES:
        yield from sorted(Path("/").glob(pattern), reverse=True)
    if on_path := shutil.which("postgres"):
        yield Path(on_path).resolve().parent


def _major_version(folder: Path) -> int:
    """0 where the folder holds no server, as when only a client is installed."""
    try:
        said = subprocess.run([folder / "postgres", "-V"], capture_output=True, text=True).stdout
    except OSError:
        return 0
    match = re.search(r"\(PostgreSQL\) (\d+)", said)
    return int(match[1]) if match and (folder / "initdb").exists() else 0


def find_programs(major: int | None) -> Path:
    """The folder of programs for data of version `major`, or for new data."""
    for folder in _installed():
        found = _major_version(folder)
        if found == major or (major is None and found >= OLDEST):
            return folder
    return _fetched(major or FETCHED)


def _fetched(major: int) -> Path:
    # Root runs the server as another user, who cannot read root's own cache.
    place = platformdirs.site_cache_path if os.geteuid() == 0 else platformdirs.user_cache_path
    cache = place("earful", ensure_exists=True)
    prefix = cache / f"postgresql-{major}"
    with locked(cache / "fetch.lock"):
        if not (prefix / "complete").exists():
            log.info("Fetching PostgreSQL %d from conda-forge, once, into %s.", major, prefix)
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(_install(major, prefix, cache / "packages"))
            except Exception as error:  # its error classes share no base
                raise EarfulError(
                    f"Could not fetch PostgreSQL {major} ({str(error).splitlines()[0]}). "
                    "Install it, or set EARFUL_DATABASE_URL."
                ) from None
            (prefix / "complete").touch()
    return prefix / "bin"


async def _install(major: int, prefix: Path, packages: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [f"postgresql {major}.*"],
        gateway=rattler.Gateway(cache_dir=packages),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=packages, show_progress=False)
