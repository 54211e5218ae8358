"""Finds the labels that override the model in a batch, and erases those of deleted comments."""

from collections.abc import Collection

import msgspec
from sqlalchemy import Connection

from earful.storage.write.plan import execute
from earful.storage.write.versions import HASH_LENGTH, Key, Version
from earful.types import Aspect


def labels_on(connection: Connection, versions: list[Version]) -> dict[Key, list[Aspect]]:
    """The aspects that people gave to those of `versions` that have a label."""
    any_label = """
        SELECT name FROM json_array_elements_text(:rows) AS name
        WHERE (SELECT true FROM earful.labels WHERE source = name ORDER BY text_hash LIMIT 1)
    """
    sources = set(execute(connection, any_label, {v.source for v in versions}).scalars())
    if not sources:
        return {}
    # A comment's own label comes before an imported one.
    statement = """
        SELECT source, key->>1 AS id, aspects FROM json_array_elements(:rows) AS key, LATERAL (
            SELECT * FROM earful.labels WHERE source = key->>0 AND text_hash = key->>2
            AND comment_id IN (key->>1, '') ORDER BY comment_id DESC LIMIT 1
        ) AS found
    """
    found = execute(connection, statement, [v.text_of for v in versions if v.source in sources])
    return {(row.source, row.id): msgspec.convert(row.aspects, list[Aspect]) for row in found}


def note_texts(connection: Connection, texts: Collection[tuple[str, str, str]]) -> None:
    statement = """
        INSERT INTO earful.other_texts SELECT key->>0, key->>1, key->>2
        FROM json_array_elements(:rows) AS key ON CONFLICT DO NOTHING
    """
    execute(connection, statement, texts)


def erase_labels(connection: Connection, keys: Collection[Key]) -> None:
    """Call before the comments go. An imported label stays while it applies to another comment."""
    statement = f"""
        WITH asked AS (
            SELECT key->>0 AS source, key->>1 AS id FROM json_array_elements(:rows) AS key
        ), others AS (
            DELETE FROM earful.other_texts USING asked
            WHERE (other_texts.source, comment_id) = (asked.source, id) RETURNING other_texts.*
        ), texts AS (
            SELECT * FROM others UNION ALL
            SELECT source, id, left(digest, {HASH_LENGTH}) FROM asked
            JOIN earful.comments USING (source, id)
        ), marked AS (
            INSERT INTO earful.erased_texts SELECT source, text_hash FROM texts
            ON CONFLICT DO NOTHING
        )
        DELETE FROM earful.labels USING texts
        WHERE (labels.source, labels.text_hash) = (texts.source, texts.text_hash)
        AND (labels.comment_id = texts.comment_id OR labels.comment_id = '' AND NOT EXISTS (
            SELECT FROM earful.overruled WHERE (source, text_hash) = (texts.source, texts.text_hash)
            AND (source, comment_id) NOT IN (SELECT * FROM asked)
        ))
    """
    execute(connection, statement, keys)
