"""The rows of an export, as the reporting views have them."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, get_args

from msgspec.structs import astuple
from sqlalchemy import Connection, exists, select, text

from earful.storage.queries.counts import TopicCount, topic_counts
from earful.storage.queries.filters import Filter
from earful.storage.state import read_state
from earful.storage.tables import define
from earful.storage.topics.merges import Rules
from earful.types import Polarity

Content = Literal["comments", "aspects", "topics"]
CONTENTS: tuple[Content, ...] = get_args(Content)

# The text comes last: where a spreadsheet's cell cannot hold it, it runs on into the next.
COMMENTS = define(
    "comments",
    "source id subject created_at url language rating tags scored model_version text",
    "reporting",
)
ASPECTS = define(
    "aspects",
    "source comment_id subject created_at topic term start_char end_char polarity confidence "
    "corrected model_version",
    "reporting",
)


def export_rows(
    connection: Connection,
    content: Content,
    chosen: Filter,
    polarity: Polarity | None = None,
) -> tuple[Sequence[str], Iterable[Sequence[Any]]]:
    """The column names, and the rows as they arrive. Times are in the configured zone."""
    if content == "topics":
        return TopicCount.__struct_fields__, map(astuple, topic_counts(connection, chosen))
    comment, aspect = COMMENTS.c, ASPECTS.c
    opinion = [aspect.polarity == polarity] if polarity else []
    if chosen.topic:
        opinion.append(aspect.topic == Rules(connection).shown(chosen.topic))
    its_own = (aspect.source == comment.source) & (aspect.comment_id == comment.id)
    statement = select(COMMENTS).where(chosen.where(COMMENTS))
    order = [comment.created_at, comment.source, comment.id]
    if content == "aspects":
        statement = statement.with_only_columns(*aspect, comment.text).where(its_own, *opinion)
        order.append(aspect.start_char)
    elif opinion:
        statement = statement.where(exists().where(its_own, *opinion))
    zone = {"zone": read_state(connection).zone.key}
    connection.execute(text("SELECT set_config('TimeZone', :zone, true)"), zone)
    rows = connection.execute(statement.order_by(*order), execution_options={"yield_per": 1000})
    return list(rows.keys()), rows
