"""Messages that Kafka lost before they were stored."""

from datetime import datetime
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection, text

SHOWN_DAYS = 14

Cause = Literal["expired", "cut", "recreated"]


class Loss(Struct):
    topic: str
    cause: Cause
    messages: int
    noticed_at: datetime
    # The same in words, for people.
    summary: str


def describe_loss(topic: str, cause: Cause, messages: int) -> str:
    count = f"{messages:,} message{'' if messages == 1 else 's'}"
    if cause == "expired":
        return (
            f"{count} in the Kafka topic {topic} expired before being stored. "
            "Send the comments again, and keep the retention above the longest outage."
        )
    event = "lost its last writes" if cause == "cut" else "was deleted and created again"
    size = (
        f"At least {count} had not been stored: send the comments again."
        if messages
        else "No message is known to be lost, but check what was published just before."
    )
    return f"The Kafka topic {topic} {event}. {size}"


def recent_losses(connection: Connection) -> list[Loss]:
    """One for each topic and cause, the latest first."""
    statement = text("""
        SELECT topic, cause, sum(messages)::bigint, max(noticed_at) FROM earful.kafka_losses
        WHERE noticed_at > now() - make_interval(days => :days) GROUP BY 1, 2 ORDER BY 4 DESC
    """)
    return [
        Loss(topic, cause, messages, noticed_at, describe_loss(topic, cause, messages))
        for topic, cause, messages, noticed_at in connection.execute(
            statement, {"days": SHOWN_DAYS}
        )
    ]


def loss_totals(connection: Connection) -> tuple[int, int]:
    """The messages ever lost, and the number of times that a partition lost any or went back."""
    statement = text("SELECT coalesce(sum(messages), 0), count(*) FROM earful.kafka_losses")
    messages, events = connection.execute(statement).one()
    return int(messages), events
