"""Which rows of `earful.comment_themes` a filter stands for."""

from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, DateTime, Select, cast, func, select, true, tuple_

from earful.storage.queries.filters import Condition, Filter, day_of
from earful.storage.state import read_state
from earful.storage.tables import aspects
from earful.storage.themes.tables import comment_themes, counts_for, id_of, theme_days
from earful.storage.topics.merges import Rules
from earful.types import storable

rows = comment_themes.c
NEWEST_FIRST = (rows.created_at.desc(), rows.source.desc(), rows.comment_id.desc())


def on_topic(connection: Connection, topic: str) -> Condition:
    return aspects.c.topic.in_(Rules(connection).members(topic))


def chosen_rows(connection: Connection, chosen: Filter) -> Condition:
    """With a topic, the comments that mention it."""
    if not chosen.topic:
        return chosen.where(comment_themes)
    mentions = select(aspects.c.source, aspects.c.comment_id).where(
        on_topic(connection, chosen.topic), chosen.place().where(aspects)
    )
    return chosen.where(comment_themes) & tuple_(rows.source, rows.comment_id).in_(mentions)


def newest_first(connection: Connection, chosen: Filter, theme: int) -> Select[Any]:
    """The comments of a theme or group. Only the days that the totals name for it are read."""
    zone, totals = read_state(connection).zone, theme_days.c
    days = select(totals.day).distinct().where(totals.theme == id_of(theme))
    if chosen.source:
        days = days.where(totals.source == storable(chosen.source))
    if chosen.since:
        days = days.where(totals.day >= day_of(chosen.since, zone))
    if chosen.until:
        days = days.where(totals.day <= day_of(chosen.until, zone))
    day = days.order_by(totals.day.desc()).subquery("days").c.day

    def start_of(day: Any) -> Any:
        return func.timezone(zone.key, cast(day, DateTime))

    of_the_day = (
        select(rows.created_at, rows.source, rows.comment_id, rows.assigned)
        .where(chosen_rows(connection, chosen), counts_for(rows.counted, theme), rows.day == day)
        # This range is for the index. It starts early, since a clock change may repeat midnight.
        .where(rows.created_at >= start_of(day) - timedelta(hours=2))
        .where(rows.created_at < start_of(day + 1))
        .order_by(*NEWEST_FIRST)
        .correlate(day.table)
    )
    found = of_the_day.lateral("of_the_day")
    return select(found).select_from(day.table.join(found, true()))
