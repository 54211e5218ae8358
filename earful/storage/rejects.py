"""Records that were set aside, each kept once with its reason."""

import hashlib
from collections.abc import Iterable

from sqlalchemy import Connection

from earful.storage.plan import execute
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
