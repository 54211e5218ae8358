"""Comments that nobody has labelled, drawn at random in a time that does not grow with them."""

from typing import NamedTuple

from sqlalchemy import Connection, text

from earful.storage.write.versions import HASH_LENGTH

# Up to this many comments are all read. Beyond that, pages of the table are sampled.
READ_WHOLE = 50_000
# Enough of a text to judge it by.
HEAD = 1000


class Candidate(NamedTuple):
    source: str
    id: str
    text: str
    terms: list[str]
    # The mean over its aspects, if it has any.
    confidence: float | None


def draw_candidates(connection: Connection, source: str | None, count: int) -> list[Candidate]:
    """Random comments whose text has no label."""
    chosen = "source = :source" if source else "true"
    total = connection.scalar(
        text(f"SELECT coalesce(sum(comments), 0) FROM earful.volume WHERE {chosen}"),
        {"source": source},
    )
    # Where retention has left little text, a sample finds too few, and a larger one is drawn.
    share = 3 * count / total if total > READ_WHOLE else 1.0
    while len(found := _draw(connection, chosen, source, share, count)) < count / 3 and share < 1:
        share *= 8
    return found


def _draw(
    connection: Connection, chosen: str, source: str | None, share: float, count: int
) -> list[Candidate]:
    sample = "TABLESAMPLE SYSTEM (:percent)" if share < 1 else ""
    statement = text(f"""
        SELECT source, id, left(text, {HEAD}), coalesce(terms, '{{}}'), confidence FROM (
            SELECT source, id, text, digest FROM earful.comments {sample}
            WHERE {chosen} AND scored AND NOT labelled AND text <> ''
            ORDER BY random() LIMIT :count
        ) AS drawn, LATERAL (
            SELECT array_agg(term) AS terms, avg(confidence) AS confidence FROM earful.aspects
            WHERE (source, comment_id) = (drawn.source, id)
        ) AS found
        WHERE (
            SELECT true FROM earful.labels
            WHERE source = drawn.source AND text_hash = left(digest, {HASH_LENGTH}) LIMIT 1
        ) IS NULL
    """)
    connection.execute(text("SET LOCAL jit TO off"))
    rows = connection.execute(statement, {"source": source, "percent": 100 * share, "count": count})
    return [Candidate(*row) for row in rows]


def latest_labels(connection: Connection, source: str | None, count: int) -> list[Candidate]:
    statement = text(f"""
        SELECT source, comment_id, left(text, {HEAD}),
            jsonb_path_query_array(aspects, '$[*].term'), NULL
        FROM (
            SELECT * FROM earful.labels
            WHERE text IS NOT NULL AND source = coalesce(:source, source)
            ORDER BY labelled_at DESC LIMIT :count
        ) AS latest
    """)
    rows = connection.execute(statement, {"source": source, "count": count})
    return [Candidate(*row) for row in rows]
