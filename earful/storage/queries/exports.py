"""The rows of an export, as the reporting views have them."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, get_args

from msgspec.structs import astuple
from sqlalchemy import Connection, text

from earful.storage.queries.counts import TopicCount, topic_counts
from earful.storage.queries.filters import Filter
from earful.storage.state import read_state
from earful.storage.topics.merges import Rules
from earful.types import Polarity

Content = Literal["comments", "aspects", "topics"]
CONTENTS: tuple[Content, ...] = get_args(Content)

# The text comes last: where a spreadsheet's cell cannot hold it, it runs on into the next.
COMMENTS = """
    SELECT source, id, subject, created_at, url, language, rating, tags, scored, model_version, text
    FROM reporting.comments WHERE {comments} AND {having} ORDER BY created_at, source, id
"""
HAVING = "(source, id) IN (SELECT source, comment_id FROM reporting.aspects WHERE {} AND {})"
ASPECTS = """
    SELECT source, comment_id, subject, created_at, topic, term, start_char, end_char, polarity,
        confidence, corrected, model_version, text
    FROM (SELECT * FROM reporting.aspects WHERE {aspects} AND {opinion}) AS aspects
    JOIN (SELECT source, id AS comment_id, text FROM reporting.comments) AS comments
        USING (source, comment_id)
    ORDER BY created_at, source, comment_id, start_char
"""


def export_rows(
    connection: Connection,
    content: Content,
    chosen: Filter,
    polarity: Polarity | None = None,
) -> tuple[Sequence[str], Iterable[Sequence[Any]]]:
    """The column names, and the rows as they arrive. Times are in the configured zone."""
    if content == "topics":
        return TopicCount.__struct_fields__, map(astuple, topic_counts(connection, chosen))
    (comments, parameters), (aspects, _) = chosen.where(), chosen.where("comment_id")
    given = {
        "topic": chosen.topic and Rules(connection).shown(chosen.topic),
        "polarity": polarity,
    }
    opinion = " AND ".join(f"{name} = :{name}" for name in given if given[name])
    statement = (COMMENTS if content == "comments" else ASPECTS).format(
        comments=comments,
        aspects=aspects,
        opinion=opinion or "true",
        having=HAVING.format(aspects, opinion) if opinion else "true",
    )
    zone = {"zone": read_state(connection).zone.key}
    connection.execute(text("SELECT set_config('TimeZone', :zone, true)"), zone)
    rows = connection.execute(
        text(statement), parameters | given, execution_options={"yield_per": 1000}
    )
    return list(rows.keys()), rows
