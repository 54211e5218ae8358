"""What each connector has published. Unlike `comments`, it does not wait for a worker."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from itertools import starmap

from msgspec import Struct
from sqlalchemy import Connection, text

from earful.storage.write.plan import execute
from earful.types import storable


class FeedItem(Struct):
    source: str
    id: str
    # A keyed hash of the text and the rating, to tell an edit from a repeat.
    digest: str
    # The key by which the service can be asked whether it still exists.
    ref: str | None
    subject: str | None
    created_at: datetime | None
    # Hashed.
    author: str | None


_COLUMNS = ", ".join(FeedItem.__struct_fields__)
_ASKED = "json_array_elements(:rows) AS asked"


def _keys(source: str, keys: Iterable[str]) -> list[tuple[str, str]]:
    return [(source, storable(key)) for key in keys]


def find_items(connection: Connection, source: str, ids: Iterable[str]) -> dict[str, FeedItem]:
    # The LIMIT keeps this an index lookup per key, even while statistics lag a growing table.
    statement = f"""
        SELECT found.* FROM {_ASKED}, LATERAL (
            SELECT {_COLUMNS} FROM earful.feed_items
            WHERE source = asked->>0 AND id = asked->>1 LIMIT 1
        ) AS found
    """
    found = starmap(FeedItem, execute(connection, statement, _keys(source, ids)))
    return {item.id: item for item in found}


def find_authors(connection: Connection, source: str, hashes: Iterable[str]) -> set[str]:
    statement = f"""
        SELECT found.author FROM {_ASKED}, LATERAL (
            SELECT author FROM earful.feed_items
            WHERE source = asked->>0 AND author = asked->>1 LIMIT 1
        ) AS found
    """
    return set(execute(connection, statement, _keys(source, hashes)).scalars())


def due_items(connection: Connection, source: str, before: datetime, most: int) -> list[FeedItem]:
    """Those that have a `ref` and were last checked before `before`, longest ago first."""
    statement = f"""
        SELECT {_COLUMNS} FROM earful.feed_items AS item
        WHERE source = :source AND ref IS NOT NULL AND checked_at < :before AND NOT EXISTS (
            SELECT FROM earful.tombstones
            WHERE (source, kind, key) = (item.source, 'comment', earful.tombstone_key(item.id))
        )
        ORDER BY checked_at LIMIT :most
    """
    values = {"source": source, "before": before, "most": most}
    return list(starmap(FeedItem, connection.execute(text(statement), values)))


def remember_items(connection: Connection, items: Collection[FeedItem]) -> None:
    statement = f"""
        INSERT INTO earful.feed_items ({_COLUMNS})
        SELECT {_COLUMNS} FROM json_populate_recordset(NULL::earful.feed_items, :rows)
        ON CONFLICT (source, id) DO UPDATE SET
            digest = excluded.digest, ref = excluded.ref, subject = excluded.subject,
            author = coalesce(excluded.author, feed_items.author)
    """
    if items:
        execute(connection, statement, items)


def mark_checked(connection: Connection, source: str, ids: list[str]) -> None:
    statement = """
        UPDATE earful.feed_items SET checked_at = :now WHERE source = :source AND id = ANY(:ids)
    """
    # By this machine's clock, which also decides what is due. Otherwise a post could be due again
    # at once, and be paid for twice.
    if ids:
        connection.execute(
            text(statement), {"source": source, "ids": ids, "now": datetime.now(UTC)}
        )


def expect_again(connection: Connection, source: str, author: str, since: datetime) -> None:
    """Makes an author's items due. One that is published again gets its own `ref` back."""
    statement = text("""
        UPDATE earful.feed_items SET ref = 'expected again', checked_at = :since
        WHERE source = :source AND author = :author
    """)
    connection.execute(statement, {"source": source, "author": author, "since": since})


def forget_items(connection: Connection, source: str, ids: list[str], authors: list[str]) -> None:
    for column, keys in (("id", ids), ("author", authors)):
        statement = (
            f"DELETE FROM earful.feed_items WHERE source = :source AND {column} = ANY(:keys)"
        )
        if keys:
            connection.execute(text(statement), {"source": source, "keys": keys})
