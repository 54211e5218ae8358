"""What is known of each connector's feed."""

from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection


class FeedHealth(Struct):
    source: str
    connector: str
    # Whether a collector holds it now.
    running: bool
    # The last answer from the service, with comments or without.
    checked_at: datetime | None
    # What is wrong and what to do about it. None while all is well.
    problem: str | None


def feed_health(connection: Connection) -> list[FeedHealth]:
    return []
