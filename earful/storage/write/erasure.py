"""Removing what people have a right to have removed: at once on request, or text as it ages."""

import json
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, Engine, text

from earful.errors import EarfulError
from earful.storage.feeds.items import forget_items
from earful.storage.write.plan import Arrivals, make_plan
from earful.storage.write.rejects import forget_rejects, kept_rejects
from earful.storage.write.store import apply_plan, lock_sources
from earful.storage.write.versions import OLDEST
from earful.types import Deletion

BLANKED_AT_ONCE = 5000

# A label's text is kept while a comment shows it. Otherwise it goes with the text of the comment
# that has or had it or, where none is stored, by the label's own age.
BLANK_LABELS = """
    UPDATE earful.labels SET text = NULL WHERE ctid = ANY(ARRAY(
        SELECT labels.ctid FROM earful.labels, LATERAL (
            SELECT bool_or(current AND blanked_at IS NULL) AS shown, count(blanked_at) AS blanked
            FROM (
                SELECT source, comment_id, text_hash, true AS current FROM earful.overruled
                UNION ALL SELECT *, false FROM earful.other_texts
            ) AS had JOIN earful.comments ON (comments.source, id) = (had.source, comment_id)
            WHERE (had.source, text_hash) = (labels.source, labels.text_hash)
            AND labels.comment_id IN (id, '')
        ) AS its
        WHERE text IS NOT NULL AND shown IS NOT TRUE AND (blanked > 0 OR labelled_at < :before)
        FOR UPDATE OF labels SKIP LOCKED
    ))
"""


class Amount(NamedTuple):
    comments: int
    labels: int


def _amount_in(connection: Connection, source: str) -> Amount:
    statement = text("""
        SELECT (SELECT count(*) FROM earful.comments WHERE source = :source),
            (SELECT count(*) FROM earful.labels WHERE source = :source)
    """)
    return Amount(*connection.execute(statement, {"source": source}).one())


def _forget_rejects_of(connection: Connection, fields: dict[str, str]) -> None:
    def belongs(payload: str) -> bool:
        try:
            kept = json.loads(payload)
        except (ValueError, RecursionError):
            kept = None
        if isinstance(kept, dict):
            # One that lacks its source may still be this comment or this author.
            kept = {"source": fields["source"]} | kept if len(fields) > 1 else kept
            return all(str(kept.get(name)) == value for name, value in fields.items())
        return all(json.dumps(value, ensure_ascii=False) in payload for value in fields.values())

    ids = [reject.id for reject in kept_rejects(connection) if belongs(reject.payload)]
    forget_rejects(connection, ids)


def erase(connection: Connection, source: str, id: str | None, author: str | None) -> Amount:
    """Erases a comment, a hashed author or, given neither, the source. Counts what went."""
    lock_sources(connection, {source})
    before = _amount_in(connection, source)
    if id or author:
        plan = make_plan(connection, Arrivals([Deletion(source, True, id, author)]))
        apply_plan(connection, plan, {})
        forget_items(connection, source, [id] if id else [], [author] if author else [])
    else:
        _erase_source(connection, source)
    named = {"source": source, "id": id, "author": author}
    _forget_rejects_of(connection, {name: value for name, value in named.items() if value})
    after = _amount_in(connection, source)
    return Amount(before.comments - after.comments, before.labels - after.labels)


def at_stake(engine: Engine, source: str, id: str | None, author: str | None) -> Amount:
    """What `erase` would remove. The trial is never committed."""
    with engine.connect() as connection:
        if id or author:
            return erase(connection, source, id, author)
        return _amount_in(connection, source)


def _erase_source(connection: Connection, source: str) -> None:
    # Aspects and comments first: their triggers write to the totals, which are among the rest.
    tables = connection.scalars(
        text("""
            SELECT tablename FROM pg_tables JOIN information_schema.columns
            ON (table_schema, table_name, column_name) = (schemaname, tablename, 'source')
            WHERE schemaname = 'earful' ORDER BY tablename NOT IN ('aspects', 'comments'), tablename
        """)
    ).all()
    for table in tables:
        connection.execute(
            text(f"DELETE FROM earful.{table} WHERE source = :source"), {"source": source}
        )
    statement = text("INSERT INTO earful.tombstones VALUES (:source, 'source', '')")
    connection.execute(statement, {"source": source})


def refuse_if_erased(connection: Connection, source: str) -> None:
    statement = text(
        "SELECT true FROM earful.tombstones WHERE source = :source AND kind = 'source'"
    )
    if connection.scalar(statement, {"source": source}):
        raise EarfulError(
            f"The source {source!r} was erased, and takes no more comments. Choose another name."
        )


def blank_old_text(engine: Engine, days: int) -> int:
    """Keeps the rows and their counts. Short transactions, which never wait for a writer."""
    blank = text("""
        UPDATE earful.comments SET text = '', blanked_at = now() WHERE ctid = ANY(ARRAY(
            SELECT ctid FROM earful.comments
            WHERE created_at >= :after AND created_at < :before AND blanked_at IS NULL
            ORDER BY created_at LIMIT :most FOR UPDATE SKIP LOCKED
        )) RETURNING created_at
    """)
    before = datetime.now(UTC) - timedelta(days)
    after, total = OLDEST, 0
    while True:
        with engine.begin() as connection:
            bounds = {"after": after, "before": before, "most": BLANKED_AT_ONCE}
            if not (moments := connection.scalars(blank, bounds).all()):
                connection.execute(
                    text("DELETE FROM earful.rejects WHERE rejected_at < :before"), bounds
                )
                connection.execute(text(BLANK_LABELS), bounds)
                return total
        after, total = max(moments), total + len(moments)
