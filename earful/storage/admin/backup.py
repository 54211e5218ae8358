"""Backup and restore, with PostgreSQL's own programs."""

import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import IO

from psycopg2.extensions import make_dsn
from sqlalchemy import Engine, text

from earful.errors import EarfulError
from earful.storage.admin.migrate import migrate
from earful.storage.embedded.programs import find_programs

SCHEMAS = ("earful", "reporting")


def _run(
    engine: Engine,
    program: str,
    *options: str,
    stdin: IO[bytes] | None = None,
    stdout: IO[bytes] | int = subprocess.DEVNULL,
) -> None:
    assert engine.dialect.server_version_info
    folder = find_programs(int(engine.dialect.server_version_info[0]))
    url = engine.url
    # In a variable, since any user can read a command line.
    password = url.password or url.query.get("password")
    variables = os.environ | ({"PGPASSWORD": str(password)} if password else {})
    _, target = engine.dialect.create_connect_args(url)
    target = {name: value for name, value in target.items() if name != "password"}
    command = [
        str(folder / program),
        f"--dbname={make_dsn(**target)}",
        "--no-owner",
        "--no-acl",
        *options,
    ]
    done = subprocess.run(
        command,
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.PIPE,
        env=variables,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise EarfulError(done.stderr.strip().partition("\n")[0] or f"{program} failed.")


def back_up(engine: Engine, path: Path) -> None:
    """One consistent moment of a running database. The file appears whole or not at all."""
    if path.exists():
        raise EarfulError(f"{path} exists already.")
    with tempfile.NamedTemporaryFile(
        dir=path.parent, prefix=f"{path.name}.", suffix=".partial", delete=False
    ) as file:
        try:
            _run(
                engine,
                "pg_dump",
                "--format=custom",
                *(f"--schema={name}" for name in SCHEMAS),
                stdout=file,
            )
            os.fsync(file.fileno())
            Path(file.name).rename(path)
        finally:
            Path(file.name).unlink(missing_ok=True)


def made_at(engine: Engine, backup: IO[bytes]) -> str | None:
    """When the backup was made, by the clock of its machine. None for one that came by a pipe."""
    if not backup.seekable():
        return None
    os.lseek(backup.fileno(), 0, os.SEEK_SET)
    with tempfile.TemporaryFile() as contents:
        _run(engine, "pg_restore", "--list", stdin=backup, stdout=contents)
        contents.seek(0)
        found = re.search(rb"Archive created at (\S+ \d\d:\d\d)", contents.read())
    return found[1].decode() if found else None


def refuse_unless_empty(engine: Engine) -> None:
    tables = ("comments", "tombstones", "inbox", "labels", "model_files", "topic_rules", "rejects")
    used = " OR ".join(f"EXISTS (SELECT FROM earful.{table})" for table in tables)
    with engine.connect() as connection:
        if connection.scalar(text(f"SELECT {used}")):
            raise EarfulError(
                "This database is in use. Restore into a new one, or into a new EARFUL_HOME."
            )


def restore(engine: Engine, backup: IO[bytes]) -> None:
    refuse_unless_empty(engine)
    with engine.begin() as connection:
        connection.execute(text(f"DROP SCHEMA {', '.join(SCHEMAS)} CASCADE"))
    try:
        _run(engine, "pg_restore", "--single-transaction", stdin=backup)
    finally:
        with engine.begin() as connection:
            migrate(connection)
            connection.execute(text("DELETE FROM earful.workers; ANALYZE"))
