"""Storing without a model, and checking what was stored."""

import re

from sqlalchemy import text

from earful.storage.write.store import ScoredText, store
from earful.types import Aspect
from tests.support.themes import assert_theme_totals_equal_recount, marked_points

MARKS = {"+": "positive", "-": "negative", "~": "neutral"}


def create_database(server, name, template="template1"):
    """Returns its URL."""
    with server.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name} TEMPLATE {template}")
    return f"postgresql://earful@/{name}?host={server.url.query['host']}"


def drop_database(server, name):
    with server.connect() as connection:
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def read_marks(items, with_points=True):
    """Stands in for the model: "+screen -battery" is an aspect and a point of each side."""
    for _, comment in items:
        marked = re.finditer(r"(?<!\S)([-+~])(\w+)", comment)
        aspects = [Aspect(*m.span(2), m[2], MARKS[m[1]], 0.9) for m in marked]
        yield ScoredText(aspects, "marks", marked_points(comment) if with_points else None)


def put(engine, *records):
    return store(engine, records, read_marks)


def rows(engine, statement, **parameters):
    with engine.connect() as connection:
        return [tuple(row) for row in connection.execute(text(statement), parameters)]


def snapshot(engine):
    columns = dict.fromkeys(("comments", "aspects", "hourly", "daily"), "*")
    # A theme's id and kind depend on what the database held when it was made and last recounted.
    columns["points"] = "(to_jsonb(shown) - 'theme_id')::text"
    columns["themes_daily"] = "source, subject, theme, side, day, comments"
    return {
        view: sorted(rows(engine, f"SELECT {shown} FROM reporting.{view} AS shown"), key=repr)
        for view, shown in columns.items()
    }


def assert_totals_equal_recount(engine):
    assert_theme_totals_equal_recount(engine)
    zone = "(SELECT time_zone FROM earful.state)"
    for view, period, bucket in (
        ("hourly", "hour", f"date_trunc('hour', c.created_at, {zone})"),
        ("daily", "day", f"(c.created_at AT TIME ZONE {zone})::date"),
    ):
        totals = f"SELECT source, subject, topic, {period}, positive, negative, neutral"
        recount = f"""
            SELECT a.source, c.subject, topic, {bucket},
                count(DISTINCT comment_id) FILTER (WHERE polarity = 'positive'),
                count(DISTINCT comment_id) FILTER (WHERE polarity = 'negative'),
                count(DISTINCT comment_id) FILTER (WHERE polarity = 'neutral')
            FROM reporting.aspects a
            LEFT JOIN reporting.comments c ON (c.source, c.id) = (a.source, comment_id)
            GROUP BY 1, 2, 3, 4
        """
        stored = rows(engine, f"{totals} FROM reporting.{view}")
        assert sorted(stored, key=repr) == sorted(rows(engine, recount), key=repr)
