"""The models that the database keeps, and which of them is live."""

from collections.abc import Collection, Iterable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection, text

PART_BYTES = 1 << 20

Origin = Literal["bundled", "imported", "retrained"]
Cause = Literal["command", "retraining", "rollback", "setting", "upgrade"]

_FIRST = "SELECT version FROM earful.models WHERE origin = 'bundled' ORDER BY added_at LIMIT 1"
_LIVE = text(f"""
    SELECT coalesce(
        (SELECT version FROM earful.activations ORDER BY number DESC LIMIT 1), ({_FIRST})
    )
""")


class Model(Struct):
    version: str
    origin: Origin
    base: str | None
    checksum: str
    size: int
    added_at: datetime
    stored: bool
    named: bool


class Activation(Struct):
    at: datetime
    version: str
    cause: Cause


def lock_models(connection: Connection) -> None:
    """Whoever changes the models, or which is live, holds this until the transaction ends."""
    connection.execute(text("SELECT pg_advisory_xact_lock(hashtext('earful models'), 0)"))


def read_models(connection: Connection) -> dict[str, Model]:
    """By version, newest first."""
    columns = ", ".join(Model.__struct_fields__)
    rows = connection.execute(text(f"SELECT {columns} FROM earful.models ORDER BY added_at DESC"))
    return {row.version: Model(*row) for row in rows}


def record_model(
    connection: Connection, version: str, origin: Origin, base: str | None, checksum: str, size: int
) -> None:
    """A model that is known already keeps its history."""
    statement = text("""
        INSERT INTO earful.models (version, origin, base, checksum, size)
        VALUES (:version, :origin, :base, :checksum, :size)
        ON CONFLICT (version) DO UPDATE SET checksum = excluded.checksum, size = excluded.size
    """)
    values = {"version": version, "origin": origin, "base": base}
    connection.execute(statement, values | {"checksum": checksum, "size": size})


def mark_named(connection: Connection, version: str) -> None:
    statement = text("UPDATE earful.models SET named = (version = :version)")
    connection.execute(statement, {"version": version})


def _mark_stored(connection: Connection, version: str, stored: bool) -> None:
    statement = text("UPDATE earful.models SET stored = :stored WHERE version = :version")
    connection.execute(statement, {"version": version, "stored": stored})


def store_files(connection: Connection, version: str, paths: Iterable[Path]) -> None:
    drop_files(connection, version)
    insert = text("INSERT INTO earful.model_files VALUES (:version, :name, :part, :data)")
    for path in paths:
        with path.open("rb") as file:
            for part, data in enumerate(iter(partial(file.read, PART_BYTES), b"")):
                connection.execute(
                    insert, {"version": version, "name": path.name, "part": part, "data": data}
                )
    _mark_stored(connection, version, True)


def fetch_files(connection: Connection, version: str, names: Collection[str], into: Path) -> None:
    """Writes out the files in `names`. Any other name in the database is ignored."""
    statement = text("""
        SELECT name, data FROM earful.model_files
        WHERE version = :version AND name = ANY(:names) ORDER BY name, part
    """).execution_options(yield_per=1)
    with connection.execute(statement, {"version": version, "names": list(names)}) as parts:
        for name, data in parts:
            with (into / name).open("ab") as file:
                file.write(data)


def drop_files(connection: Connection, version: str) -> None:
    statement = text("DELETE FROM earful.model_files WHERE version = :version")
    connection.execute(statement, {"version": version})
    _mark_stored(connection, version, False)


def live_version(connection: Connection) -> str | None:
    """None only in a database that no worker has used yet."""
    version: str | None = connection.scalar(_LIVE)
    return version


def record_activation(connection: Connection, version: str, cause: Cause) -> None:
    statement = text("INSERT INTO earful.activations (version, cause) VALUES (:version, :cause)")
    connection.execute(statement, {"version": version, "cause": cause})


def read_activations(connection: Connection) -> list[Activation]:
    """Oldest first."""
    statement = text("SELECT at, version, cause FROM earful.activations ORDER BY number")
    return [Activation(*row) for row in connection.execute(statement)]


def lineage(connection: Connection) -> list[str]:
    """The live model, and then those that one rollback after another would lead to."""
    stack = list(connection.scalars(text(_FIRST)))
    for activation in read_activations(connection):
        if activation.cause != "rollback":
            stack.append(activation.version)
        while len(stack) > 1 and stack[-1] != activation.version:
            stack.pop()
    return list(dict.fromkeys(reversed(stack)))
