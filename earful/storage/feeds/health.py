"""What is known of each connector's feed."""

from datetime import UTC, date, datetime
from itertools import starmap
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection, text

from earful.config import Settings

# With a feed's number, the key of the advisory lock that its collector holds.
LOCK_CLASS = 0x66656564  # "feed"
# A feed is `waiting` once an answer is this late.
LATE_SECONDS = 10

# `stopped` is on purpose. `died` means that the collector ended without saying so.
FeedState = Literal["collecting", "waiting", "failing", "stopped", "died"]


class FeedHealth(Struct):
    source: str
    connector: str
    # Whether a collector holds it now.
    running: bool
    # The last answer from the service, with comments or without.
    checked_at: datetime | None
    # What is wrong and what to do about it. None while all is well.
    problem: str | None
    # Worth knowing though the feed works, such as a gap that could not be filled. Kept for a day.
    notice: str | None = None
    # Whether its last collector was stopped on purpose.
    stopped: bool = False
    # Posts paid for since midnight UTC.
    spent_today: int = 0
    # The next poll, or the next try after a failure. None while the service is being asked.
    next_try_at: datetime | None = None
    state: FeedState = "collecting"


def _today() -> date:
    """By this machine's clock, not the database's, since a connector waits for midnight by it."""
    return datetime.now(UTC).date()


def feed_health(connection: Connection, settings: Settings | None = None) -> list[FeedHealth]:
    """Every feed or, given the settings, all but those that were taken out of them."""
    statement = f"""
        SELECT source, connector, running, checked_at, problem,
            CASE WHEN noticed_at > now() - interval '1 day' THEN notice END,
            stopped,
            (
                SELECT coalesce(sum(posts), 0)::bigint FROM earful.feed_spending AS spending
                WHERE spending.source = feeds.source AND day = :day
            ),
            CASE WHEN running AND next_try_at > now() THEN next_try_at END,
            CASE
                WHEN NOT running THEN CASE WHEN stopped THEN 'stopped' ELSE 'died' END
                WHEN problem IS NOT NULL THEN 'failing'
                WHEN checked_at IS NULL OR next_try_at < now() - interval '{LATE_SECONDS} s'
                    THEN 'waiting'
                ELSE 'collecting'
            END
        FROM earful.feeds, LATERAL (
            SELECT number IN (
                SELECT objid::bigint FROM pg_locks JOIN pg_database ON pg_database.oid = database
                WHERE locktype = 'advisory' AND classid = {LOCK_CLASS} AND objsubid = 2
                AND granted AND datname = current_database()
            ) AS running
        ) AS lease
        ORDER BY source
    """
    feeds = starmap(FeedHealth, connection.execute(text(statement), {"day": _today()}))
    return [feed for feed in feeds if not (settings and _was_removed(feed, settings))]


def _was_removed(feed: FeedHealth, settings: Settings) -> bool:
    source = settings.sources.get(feed.source)
    if feed.running or (source and source.connector):
        return False
    # With Kafka, a collector that died may have had other settings than this machine has.
    return feed.stopped or not settings.kafka_servers


def _update(connection: Connection, source: str, changes: str, **values: object) -> None:
    statement = text(f"UPDATE earful.feeds SET {changes} WHERE source = :source")
    connection.execute(statement, {"source": source, **values})


def start_feed(connection: Connection, source: str, connector: str) -> None:
    """One connector's cursor means nothing to another, so a change of connector drops it."""
    changes = """
        cursor = CASE WHEN connector = :connector THEN cursor ELSE '{}' END,
        connector = :connector, stopped = false, problem = NULL, next_try_at = now()
    """
    _update(connection, source, changes, connector=connector)


def stop_feed(connection: Connection, source: str) -> None:
    _update(connection, source, "stopped = true")


def read_cursor(connection: Connection, source: str) -> str:
    statement = text("SELECT cursor FROM earful.feeds WHERE source = :source")
    return str(connection.execute(statement, {"source": source}).scalar_one())


def connector_and_cursor(connection: Connection, source: str) -> tuple[str, str] | None:
    """None for a source that no connector has fed."""
    statement = text("SELECT connector, cursor FROM earful.feeds WHERE source = :source")
    row = connection.execute(statement, {"source": source}).one_or_none()
    return (row.connector, row.cursor) if row else None


def save_cursor(connection: Connection, source: str, cursor: str) -> None:
    changes = "cursor = :cursor, checked_at = now(), problem = NULL, next_try_at = NULL"
    _update(connection, source, changes, cursor=cursor)


def report_problem(connection: Connection, source: str, problem: str) -> None:
    _update(connection, source, "problem = :problem", problem=problem)


def report_notice(connection: Connection, source: str, notice: str) -> None:
    _update(connection, source, "notice = :notice, noticed_at = now()", notice=notice)


def clear_notice(connection: Connection, source: str, beginning: str) -> None:
    statement = text("""
        UPDATE earful.feeds SET notice = NULL
        WHERE source = :source AND starts_with(notice, :beginning)
    """)
    connection.execute(statement, {"source": source, "beginning": beginning})


def report_pause(connection: Connection, source: str, seconds: float | None) -> None:
    """`seconds` is None if the service will not be asked again."""
    changes = "next_try_at = now() + make_interval(secs => :seconds)"
    _update(connection, source, changes, seconds=seconds)


def spend(connection: Connection, source: str, purpose: str, posts: int) -> None:
    statement = text("""
        INSERT INTO earful.feed_spending AS total VALUES (:source, :day, :purpose, :posts)
        ON CONFLICT (source, day, purpose) DO UPDATE SET posts = total.posts + excluded.posts
    """)
    values = {"source": source, "day": _today(), "purpose": purpose, "posts": posts}
    connection.execute(statement, values)


def spent_today(connection: Connection, source: str) -> dict[str, int]:
    statement = text(
        "SELECT purpose, posts FROM earful.feed_spending WHERE source = :source AND day = :day"
    )
    found = connection.execute(statement, {"source": source, "day": _today()})
    return {row.purpose: row.posts for row in found}
