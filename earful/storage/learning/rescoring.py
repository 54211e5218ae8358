"""Finds the comments that another model scored, and stores their new scores.

Each row names its model, so the rows themselves are the record of what is left to do.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import starmap
from typing import NamedTuple

from sqlalchemy import Connection, text, tuple_

from earful.storage import tables
from earful.storage.queries.filters import Filter
from earful.storage.tables import compose
from earful.storage.themes.assigning import write_points
from earful.storage.themes.tables import LACKS_POINTS
from earful.storage.write.locks import lock_sources
from earful.storage.write.plan import execute, stored_versions
from earful.storage.write.store import ScoredText, SourceText, replace_readings
from earful.storage.write.versions import hash_text

# Rows are read up to this much text, and one more, so that long comments do not fill the memory.
MOST_BYTES = 1_000_000
STALE = f"(model_version <> :version OR {LACKS_POINTS})"


class OutdatedComment(NamedTuple):
    created_at: datetime
    source: str
    id: str
    text: str


class Backlog(NamedTuple):
    """Comments that another model read: those that can be rescored, and those that cannot."""

    stale: int
    blanked: int


def backlog(connection: Connection, chosen: Filter, version: str) -> Backlog:
    statement = f"""
        SELECT count(*) FILTER (WHERE blanked_at IS NULL), count(blanked_at)
        FROM earful.comments WHERE {{where}} AND {STALE}
    """
    counted = connection.execute(compose(statement, where=chosen.where()), {"version": version})
    return Backlog(*counted.one())


def stale_comments(
    connection: Connection, chosen: Filter, version: str, after: OutdatedComment | None, most: int
) -> list[OutdatedComment]:
    """Comments that `version` did not score, the newest first, continuing from `after`."""
    where, one = chosen.where(), tables.comments.c
    if after:
        where &= tuple_(one.created_at, one.source, one.id) < after[:3]
    order = "ORDER BY created_at DESC, source DESC, id DESC"
    # Statistics from before the change of model say that no row is stale. On them the planner
    # would read and sort the whole table for each batch.
    statement = f"""
        SET LOCAL enable_sort = off; SET LOCAL enable_incremental_sort = off; SET LOCAL jit = off;
        SELECT created_at, source, id, text FROM (
            SELECT *, sum(octet_length(text)) OVER ({order}) - octet_length(text) AS before FROM (
                SELECT created_at, source, id, text FROM earful.comments
                WHERE {{where}} AND {STALE} AND blanked_at IS NULL
                {order} LIMIT :most
            ) AS newest
        ) AS sized WHERE before < {MOST_BYTES} {order}
    """
    rows = connection.execute(compose(statement, where=where), {"version": version, "most": most})
    return list(starmap(OutdatedComment, rows))


def inbox_is_late(connection: Connection, seconds: float) -> bool:
    """Whether a live message has waited that long."""
    statement = """
        SELECT published_at < now() - make_interval(secs => :seconds) FROM earful.inbox
        WHERE lane = 'live' ORDER BY id LIMIT 1
    """
    return bool(connection.scalar(text(statement), {"seconds": seconds}))


def store_readings(
    connection: Connection,
    batch: Sequence[OutdatedComment],
    readings: Mapping[SourceText, ScoredText],
) -> int:
    """Skips comments that were edited, deleted or blanked meanwhile. Counts those stored."""
    lock_sources(connection, {comment.source for comment in batch})
    texts = {(comment.source, comment.id): comment.text for comment in batch}
    read = {key: readings[key[0], words] for key, words in texts.items()}
    lacking = f"""
        SELECT found.* FROM json_array_elements(:rows) AS key, LATERAL (
            SELECT source, id FROM earful.comments
            WHERE source = key->>0 AND id = key->>1 AND {LACKS_POINTS} LIMIT 1
        ) AS found
    """
    without_points = set(map(tuple, execute(connection, lacking, list(texts))))
    versions = [
        held
        for key, held in stored_versions(connection, texts).items()
        if held.text_of.text_hash == hash_text(texts[key])
        and (held.model_version != read[key].model_version or key in without_points)
        and not held.blanked_at
    ]
    replace_readings(connection, versions, read)
    write_points(connection, {v.key: read[v.key].points for v in versions}, replace=True)
    return len(versions)
