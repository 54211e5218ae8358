"""The tags and ratings that there are to filter by."""

from sqlalchemy import Connection, select

from earful.storage import tables
from earful.storage.queries.filters import Filter
from earful.storage.queries.volume import all_days
from earful.storage.tables import compose

LATEST_COMMENTS = 10_000
VALUES_PER_KEY = 50
LONGEST_VALUE = 200


def tag_values(connection: Connection, chosen: Filter) -> dict[str, list[tuple[str, int]]]:
    """Each key's commonest values with their counts, among the latest comments of each source.

    Only the filter's source, subject and period are used. earful's own tags are left out, as are
    keys that have another value in every comment, such as an order number.
    """
    statement = """
        WITH counted AS (
            SELECT key, value, count(*) AS comments FROM (
                SELECT source, max(day) AS day FROM earful.volume WHERE {days} GROUP BY source
            ) AS last, earful.state, LATERAL (
                SELECT tags FROM earful.comments WHERE {where} AND source = last.source
                AND created_at < CAST(day + 1 AS timestamp) AT TIME ZONE time_zone
                AND created_at >= (
                    SELECT CAST(min(day) AS timestamp) AT TIME ZONE time_zone
                    FROM earful.volume WHERE source = last.source
                ) ORDER BY created_at DESC LIMIT :latest
            ) AS latest, jsonb_each_text(tags)
            WHERE NOT starts_with(key, 'earful:') AND length(value) BETWEEN 1 AND :longest
            GROUP BY key, value
        )
        SELECT key, value, comments FROM (
            SELECT *, row_number() OVER ranked AS place, max(comments) OVER whole AS most,
                count(*) OVER whole AS different
            FROM counted
            WINDOW whole AS (PARTITION BY key), ranked AS (whole ORDER BY comments DESC, value)
        ) AS found WHERE place <= :listed AND (most > 1 OR different <= :listed) ORDER BY key, place
    """
    place = chosen.place()
    days = all_days(chosen.source, chosen.subject)
    limits = {"latest": LATEST_COMMENTS, "longest": LONGEST_VALUE, "listed": VALUES_PER_KEY}
    found: dict[str, list[tuple[str, int]]] = {}
    for row in connection.execute(compose(statement, days=days, where=place.where()), limits):
        found.setdefault(row.key, []).append((row.value, row.comments))
    return found


def ratings_in_use(connection: Connection, source: str | None = None) -> list[int]:
    """In whole stars, from the lowest."""
    stars = tables.volume.c.stars
    statement = select(stars).where(all_days(source), stars.is_not(None))
    return [int(found) for found in connection.scalars(statement.distinct().order_by(stars))]
