"""Records that were set aside, each kept once with its reason."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import starmap

from msgspec import Struct
from sqlalchemy import Connection, text

from earful.storage.write.plan import execute
from earful.types import Reject, storable

LONGEST_PAYLOAD = 1_000_000


def set_aside(connection: Connection, rejects: Iterable[Reject]) -> None:
    rows = [
        storable({"origin": r.origin, "reason": r.reason, "payload": r.payload[:LONGEST_PAYLOAD]})
        for r in rejects
    ]
    for row in rows:
        row["digest"] = hashlib.sha256(f"{row['origin']}\n{row['payload']}".encode()).hexdigest()
    statement = """
        INSERT INTO earful.rejects (digest, origin, reason, payload)
        SELECT digest, origin, reason, payload
        FROM json_populate_recordset(NULL::earful.rejects, :rows) ORDER BY digest
        ON CONFLICT (digest) DO NOTHING
    """
    if rows:
        execute(connection, statement, rows)


class KeptReject(Struct):
    id: int
    rejected_at: datetime
    origin: str
    reason: str
    payload: str


def kept_rejects(connection: Connection) -> Iterator[KeptReject]:
    """The oldest first, read a few at a time."""
    statement = text(
        "SELECT id, rejected_at, origin, reason, payload FROM earful.rejects ORDER BY id"
    )
    return starmap(KeptReject, connection.execute(statement.execution_options(yield_per=200)))


def forget_rejects(connection: Connection, ids: list[int] | None) -> int:
    """Those with these ids, or all for None."""
    statement = text("DELETE FROM earful.rejects WHERE :every OR id = ANY(:ids)")
    return connection.execute(statement, {"every": ids is None, "ids": ids or []}).rowcount
