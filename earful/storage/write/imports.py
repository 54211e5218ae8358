"""The files that were imported: when, how they were read, and which comments each one added."""

from collections.abc import Collection
from datetime import datetime, timedelta
from itertools import starmap
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import Connection, Engine, text

from earful.errors import EarfulError
from earful.storage.write.locks import lock_sources
from earful.storage.write.plan import execute
from earful.storage.write.store import delete_comments
from earful.storage.write.surveys import pass_on_ratings
from earful.storage.write.versions import HASH_LENGTH, TextOf
from earful.types import storable


class Import(NamedTuple):
    id: int
    sha256: str
    # As JSON. Only the code that reads files knows what is in it.
    layout: str
    time_zone: str
    # The time of revision that its rows take, unless they state one.
    stamp: datetime
    imported_at: datetime
    removed: bool


class ImportSummary(Struct):
    id: int
    source: str
    name: str
    imported_at: datetime
    added: int


class StoredComment(NamedTuple):
    digest: str
    scored: bool

    @property
    def text_hash(self) -> str:
        return self.digest[:HASH_LENGTH]


# An id may be an address with its author's name in it, and this list outlives an erasure.
_ID_HASH = "left(encode(sha256(convert_to(id, 'UTF8')), 'hex'), 24)"
REMOVED_AT_ONCE = 2000
_COLUMNS = "id, sha256, layout, time_zone, first_at, imported_at, removed"


def imports_of(connection: Connection, source: str) -> list[Import]:
    """The latest first."""
    statement = f"SELECT {_COLUMNS} FROM earful.imports WHERE source = :source ORDER BY id DESC"
    return list(starmap(Import, connection.execute(text(statement), {"source": source})))


def begin_import(
    connection: Connection,
    source: str,
    name: str,
    sha256: str,
    layout: str,
    time_zone: str,
    same_file: list[Import],
) -> Import:
    """Records an import. `same_file` are the earlier imports of this very file, the latest first.

    A file keeps the stamp of its first import. Read another way it is a moment later, so that it
    outranks itself, but no newer export.
    """
    values = {"source": source, "name": storable(name), "sha256": sha256, "layout": layout}
    if same_file and (same_file[0].layout, same_file[0].time_zone) == (layout, time_zone):
        statement = f"""
            UPDATE earful.imports SET imported_at = now(), removed = false, name = :name
            WHERE id = :id RETURNING {_COLUMNS}
        """
        return Import(*connection.execute(text(statement), values | {"id": same_file[0].id}).one())
    stamp = max((known.stamp + timedelta(microseconds=1) for known in same_file), default=None)
    statement = f"""
        INSERT INTO earful.imports (source, name, sha256, layout, time_zone, first_at)
        VALUES (:source, :name, :sha256, :layout, :zone, coalesce(:stamp, clock_timestamp()))
        RETURNING {_COLUMNS}
    """
    more = {"zone": time_zone, "stamp": stamp}
    return Import(*connection.execute(text(statement), {**values, **more}).one())


def stored_comments(
    connection: Connection, source: str, ids: Collection[str]
) -> dict[str, StoredComment]:
    # The LIMIT keeps this an index lookup per id, even while statistics lag a growing table.
    statement = text("""
        SELECT asked, digest, scored FROM unnest(CAST(:ids AS text[])) AS asked, LATERAL (
            SELECT digest, scored FROM earful.comments WHERE source = :source AND id = asked LIMIT 1
        ) AS found
    """)
    found = connection.execute(statement, {"source": source, "ids": list(ids)})
    return {id: StoredComment(digest, scored) for id, digest, scored in found}


def has_labels(connection: Connection, source: str) -> bool:
    statement = text("SELECT EXISTS (SELECT FROM earful.labels WHERE source = :source)")
    return bool(connection.scalar(statement, {"source": source}))


def labelled_of(connection: Connection, texts: Collection[TextOf]) -> set[TextOf]:
    """Those of `texts` to which a label applies."""
    statement = """
        SELECT key->>0, key->>1, key->>2 FROM json_array_elements(:rows) AS key WHERE (
            SELECT true FROM earful.labels WHERE source = key->>0 AND text_hash = key->>2
            AND comment_id IN (key->>1, '') LIMIT 1
        )
    """
    return set(starmap(TextOf, execute(connection, statement, list(texts))))


def clear_stamps(connection: Connection, source: str, ids: list[str], at: list[datetime]) -> None:
    """Makes the comments that were stamped `at` one of these times yield to any stated revision."""
    lock_sources(connection, {source})
    statement = text("""
        UPDATE earful.comments SET revised_at = NULL
        WHERE source = :source AND id = ANY(:ids) AND revised_at = ANY(:at)
    """)
    connection.execute(statement, {"source": source, "ids": ids, "at": at})


def note_additions(connection: Connection, import_id: int, source: str, ids: list[str]) -> None:
    """Called before the comments are sent, so that a crash leaves none unaccounted for."""
    statement = text(f"""
        INSERT INTO earful.import_additions
        SELECT :import_id, :source, array_agg({_ID_HASH}) FROM unnest(CAST(:ids AS text[])) AS id
    """)
    connection.execute(statement, {"import_id": import_id, "source": source, "ids": ids})


def count_additions(connection: Connection, import_id: int, count: int) -> None:
    statement = text("UPDATE earful.imports SET added = added + :count WHERE id = :id")
    connection.execute(statement, {"id": import_id, "count": count})


def list_imports(connection: Connection, source: str | None = None) -> list[ImportSummary]:
    """Those that can be removed, the latest first."""
    statement = text("""
        SELECT id, source, name, imported_at, added FROM earful.imports
        WHERE (source = :source OR :source IS NULL)
        AND EXISTS (SELECT FROM earful.import_additions WHERE import_id = imports.id)
        ORDER BY imported_at DESC, id DESC
    """)
    return list(starmap(ImportSummary, connection.execute(statement, {"source": source})))


def remove_import(engine: Engine, import_id: int) -> int:
    """Deletes the comments that an import added, and counts them.

    Labels stay, and nothing is barred, so the file can be imported again.
    """
    with engine.connect() as connection:
        found = [known for known in list_imports(connection) if known.id == import_id]
    if not found:
        raise EarfulError(f"There is no import {import_id} with comments to remove.")
    values, removed = {"id": import_id, "source": found[0].source}, 0
    added = text(f"""
        SELECT source, id FROM earful.comments WHERE source = :source AND {_ID_HASH} IN (
            SELECT unnest(id_hashes) FROM earful.import_additions WHERE import_id = :id
        )
    """).execution_options(yield_per=REMOVED_AT_ONCE)
    # If the file is imported again, its tags must replace those that `pass_on_ratings` wrote.
    give_way = text(f"""
        UPDATE earful.comments SET digest = left(digest, {HASH_LENGTH})
        WHERE source = :source AND id = ANY(:ids)
    """)
    with engine.connect() as reading:
        for batch in reading.execute(added, values).partitions():
            keys = [(source, id) for source, id in batch]
            # In short transactions, so that the source's other writers get their turn.
            with engine.begin() as connection:
                lock_sources(connection, {found[0].source})
                delete_comments(connection, keys)
                if changed := pass_on_ratings(connection, keys):
                    connection.execute(give_way, values | {"ids": changed})
            removed += len(keys)
    finish = text("""
        WITH forgotten AS (DELETE FROM earful.import_additions WHERE import_id = :id)
        UPDATE earful.imports SET removed = true, added = 0 WHERE id = :id
    """)
    with engine.begin() as connection:
        connection.execute(finish, values)
    return removed
