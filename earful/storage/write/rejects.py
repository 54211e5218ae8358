"""Records that were set aside, each kept once with its reason."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import starmap

from msgspec import Struct
from sqlalchemy import Connection, text

from earful.authors import plain_name
from earful.raw_json import names_in
from earful.storage.write.locks import FROZEN_SECONDS
from earful.storage.write.plan import Tombstone, execute
from earful.types import MAX_ID, Reject, storable

LONGEST_PAYLOAD = 1_000_000

# Without this lock, a reject and its tombstone could be written at once, neither seeing the other.
_LOCK = "hashtext('earful rejects')"


def erasure_keys(payload: str) -> dict[str, list[str]]:
    """The columns by which a reject is erased. Each key is a tombstone's kind and key."""
    names = storable(names_in(payload))
    keys = [f"comment {id}" for id in names["id"] if len(id) <= MAX_ID]
    keys += [f"author {one[:MAX_ID]}" for hashed in names["author"] for one in hashed.split()]
    sources = [name for source in names["source"] if (name := plain_name(source))]
    return {"sources": sources, "keys": keys + ["source "] * bool(sources)}


def set_aside(connection: Connection, rejects: Iterable[Reject]) -> None:
    """Keeps those that are new, unless their comment, author or source has been erased.

    In a transaction that also stores comments, call it after `lock_sources`.
    """
    rows = []
    for reject in rejects:
        payload = reject.payload[:LONGEST_PAYLOAD]
        row = storable({"origin": reject.origin, "reason": reject.reason, "payload": payload})
        row["digest"] = hashlib.sha256(f"{row['origin']}\n{row['payload']}".encode()).hexdigest()
        rows.append(row | erasure_keys(reject.payload))
    # A record that names no source may belong to any, so each source's tombstones are searched.
    statement = f"""
        SET LOCAL idle_in_transaction_session_timeout = '{FROZEN_SECONDS}s';
        SELECT pg_advisory_xact_lock({_LOCK});
        WITH RECURSIVE erasing (source) AS (
            SELECT min(source) FROM earful.tombstones
            UNION ALL
            SELECT (SELECT min(source) FROM earful.tombstones WHERE source > erasing.source)
            FROM erasing WHERE source IS NOT NULL
        )
        INSERT INTO earful.rejects (digest, origin, reason, payload, sources, keys)
        SELECT digest, origin, reason, payload, sources, keys
        FROM json_populate_recordset(NULL::earful.rejects, :rows) AS reject
        WHERE NOT EXISTS (
            SELECT FROM erasing, unnest(keys) AS named, LATERAL (
                SELECT FROM earful.tombstones WHERE source = erasing.source
                AND kind = split_part(named, ' ', 1)
                AND key = earful.tombstone_key(substr(named, strpos(named, ' ') + 1)) LIMIT 1
            ) AS found
            WHERE sources = '{{}}' OR erasing.source = ANY(sources)
        )
        ORDER BY digest ON CONFLICT (digest) DO NOTHING
    """
    if rows:
        execute(connection, statement, rows)


def erase_rejects(connection: Connection, tombstones: Iterable[Tombstone]) -> None:
    """Removes the rejects that these new tombstones cover."""
    statement = f"""
        SELECT pg_advisory_xact_lock_shared({_LOCK});
        DELETE FROM earful.rejects USING (
            SELECT source, array_agg(kind || ' ' || key) AS named
            FROM json_populate_recordset(NULL::earful.tombstones, :rows) GROUP BY source
        ) AS erased
        WHERE keys && named AND (sources = '{{}}' OR source = ANY(sources))
    """
    execute(connection, statement, list(tombstones))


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
