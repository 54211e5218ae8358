"""Comments that arrive around one noon, and the alerts that they raise."""

from datetime import UTC, datetime, timedelta
from itertools import count

from earful.insights.alerts.messages import recent_alerts
from earful.insights.alerts.rules import check_alerts
from earful.storage.queries.counts import snapshot
from earful.storage.write.store import store
from earful.types import Comment
from earful.workers.alerting import Notifier
from tests.support.database import read_marks

NOON = datetime(2026, 3, 18, 12, tzinfo=UTC)
HOUR, MINUTE = timedelta(hours=1), timedelta(minutes=1)
_ids = count()


def read_topics(items):
    return (reading._replace(points=None) for reading in read_marks(items))


def say(engine, text, times, low, high, source="shop", read=read_marks, **fields):
    """Spread evenly between two hours, which count from NOON."""
    moments = (NOON + (low + (high - low) * (n + 0.5) / times) * HOUR for n in range(times))
    said = [Comment(source, str(n := next(_ids)), f"{text} {n}", at, **fields) for at in moments]
    store(engine, said, read)


def alerts_at(engine, hour, destinations=()):
    with engine.begin() as connection:
        check_alerts(connection, NOON + hour * HOUR, destinations)
    with snapshot(engine) as connection:
        return recent_alerts(connection, NOON + hour * HOUR)


def restart(engine, service, hour):
    """Checks and sends, as a process that knows nothing of the earlier ones."""
    notifier = Notifier(engine, service.settings)
    alerts_at(engine, hour, list(notifier.services))
    while notifier.send_one(NOON + hour * HOUR):
        pass
    return [message["title"] for message in service.messages]
