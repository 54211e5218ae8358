"""The rows of an export, as the reporting views have them."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, Literal, get_args

from msgspec.structs import astuple
from sqlalchemy import Connection, exists, literal_column, select, text, true

from earful.storage.queries.counts import TopicCount, topic_counts
from earful.storage.queries.filters import Condition, Filter
from earful.storage.state import read_state
from earful.storage.tables import define
from earful.storage.themes.counts import ranked_themes
from earful.storage.themes.points import OF_GROUP
from earful.storage.themes.tables import id_of, number_in
from earful.storage.topics.merges import Rules
from earful.types import Polarity

Content = Literal["comments", "aspects", "topics", "points", "themes"]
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
POINTS = define(
    "points",
    "source comment_id subject created_at theme kind quote start_char end_char vague leaving "
    "model_version theme_id",
    "reporting",
)
THEME_COLUMNS = ("theme", "side", "kind", "comments", "share", "quote", "id")


def export_rows(
    connection: Connection,
    content: Content,
    chosen: Filter,
    polarity: Polarity | None = None,
) -> tuple[Sequence[str], Iterable[Sequence[Any]]]:
    """The column names, and the rows as they arrive. Times are in the configured zone."""
    if content == "topics":
        return TopicCount.__struct_fields__, map(astuple, topic_counts(connection, chosen))
    if content == "themes":
        ranking = ranked_themes(connection, chosen)
        themes = ranking.problems + ranking.requests + ranking.praise
        return THEME_COLUMNS, map(attrgetter(*THEME_COLUMNS), themes)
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
    if content == "points":
        point = POINTS.c
        statement = statement.with_only_columns(*point, comment.text).where(
            point.source == comment.source, point.comment_id == comment.id, _in_theme(chosen.theme)
        )
        order.append(point.start_char)
    zone = {"zone": read_state(connection).zone.key}
    connection.execute(text("SELECT set_config('TimeZone', :zone, true)"), zone)
    rows = connection.execute(statement.order_by(*order), execution_options={"yield_per": 1000})
    return list(rows.keys()), rows


def _in_theme(theme: str | None) -> Condition:
    """The points that put their comment in the theme or group."""
    if group := OF_GROUP.get(number_in(theme or "") or 0):
        return literal_column(f"({group})")
    return POINTS.c.theme_id == id_of(theme) if theme else true()
