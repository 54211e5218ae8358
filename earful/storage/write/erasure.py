"""Removing what people have a right to have removed: at once on request, or text as it ages."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, Engine, text

from earful.errors import EarfulError
from earful.storage.feeds.items import forget_items
from earful.storage.write.locks import lock_sources
from earful.storage.write.plan import Arrivals, Tombstone, make_plan, standing_of
from earful.storage.write.rejects import erase_rejects
from earful.storage.write.store import apply_plan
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
    rejects: int


def _amount_in(connection: Connection, source: str, sourceless: bool = False) -> Amount:
    """With `sourceless`, the rejects that name no source count too."""
    statement = text("""
        SELECT (SELECT count(*) FROM earful.comments WHERE source = :source),
            (SELECT count(*) FROM earful.labels WHERE source = :source),
            (
                SELECT count(*) FROM earful.rejects
                WHERE :source = ANY(sources) OR (:sourceless AND sources = '{}')
            )
    """)
    values = {"source": source, "sourceless": sourceless}
    return Amount(*connection.execute(statement, values).one())


def _tombstones(source: str, id: str | None, author: str | None) -> set[Tombstone]:
    if id or author:
        return Arrivals([Deletion(source, True, id, author)]).tombstones
    return {Tombstone(source, "source", "")}


def was_erased(connection: Connection, source: str, id: str | None, author: str | None) -> bool:
    return bool(standing_of(connection, _tombstones(source, id, author)))


def erase(connection: Connection, source: str, id: str | None, author: str | None) -> Amount:
    """Erases a comment or a survey's row, a hashed author or, given neither, the source."""
    lock_sources(connection, {source})
    before = _amount_in(connection, source, sourceless=True)
    if id or author:
        arrivals = Arrivals([Deletion(source, True, id, author)])
        apply_plan(connection, make_plan(connection, arrivals), {})
        forget_items(connection, source, [id] if id else [], (author or "").split())
    else:
        _erase_source(connection, source)
    after = _amount_in(connection, source, sourceless=True)
    return Amount(*(max(0, was - now) for was, now in zip(before, after, strict=True)))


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
    erase_rejects(connection, _tombstones(source, None, None))


def refuse_if_erased(connection: Connection, source: str) -> None:
    if was_erased(connection, source, None, None):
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
