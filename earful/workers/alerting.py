"""Checks the alert rules, and sends what they raise."""

import threading
import time
from collections import deque
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, Engine

from earful.config import Settings
from earful.insights.alerts.messages import describe
from earful.insights.alerts.rules import check_alerts
from earful.insights.alerts.watch_words import check_watches
from earful.insights.words import inert
from earful.storage import alerts
from earful.workers.jobs import Job
from earful.workers.notifying import dashboard_address, next_attempt, open_services, send

CHECK_SECONDS, SEND_SECONDS = 5, 2
# Checks are skipped so that they take this share of the time, but never for more seconds than this.
CPU_SHARE, LONGEST_PAUSE = 0.02, 120
# After a start or a sleep, collectors get this long to catch up before a source counts as silent.
WAKING = timedelta(minutes=10)


class Notifier:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        self._engine, self._address = engine, dashboard_address(settings)
        self.services = open_services(engine, settings.alerts.notify, "alerts.notify")

    def _send(self, connection: Connection, delivery: alerts.Delivery) -> bool:
        found = alerts.incident(connection, delivery.alert)
        alert = describe(connection, found, quoted=not delivery.is_end or found.kind == "watch")
        quotes = zip(alert.excerpts, alert.quotes, strict=True)
        lines = [alert.detail, *(f"“{words}” ({comment.source})" for words, comment in quotes)]
        title, kind = alert.title, "warning"
        if delivery.is_end and found.kind == "watch":
            title = f"More within the hour: {title}"
        elif delivery.is_end:
            title, kind = f"Over: {title}", "success"
            lines = ["Comments are arriving again." if found.source else "It is back to the usual."]
        elif found.kind == "silent":
            lines.append("`earful status` shows its feed.")
        body = "\n\n".join([*map(inert, lines), f"{self._address}/{alert.link}"])
        return send(self.services[delivery.destination], inert(title), body, kind)

    def send_one(self, now: datetime) -> bool:
        """False if nothing is due. A message is forgotten only once its service has taken it."""
        with self._engine.begin() as connection:
            if not (delivery := alerts.take_delivery(connection, list(self.services), now)):
                return False
            again_at, service = None, self.services[delivery.destination]
            if not self._send(connection, delivery):
                again_at = next_attempt(service, "an alert", delivery.attempts, now)
            alerts.settle(connection, delivery, again_at)
        return True

    def send_due(self, stop: threading.Event) -> None:
        while not stop.is_set() and self.send_one(datetime.now(UTC)):
            pass


class Checker:
    """Applies the alert rules, less often when that is slow."""

    def __init__(self, engine: Engine, destinations: list[str]) -> None:
        self._engine, self._destinations = engine, destinations
        self._awake_since = self._last = datetime.now(UTC)
        self._not_before = 0.0
        self._durations = deque([0.0], maxlen=3)

    def check(self, _: threading.Event) -> None:
        now, started = datetime.now(UTC), time.monotonic()
        if started < self._not_before:
            return
        if now - self._last > WAKING:
            self._awake_since = now
        with self._engine.begin() as connection:
            silence = now - self._awake_since >= WAKING
            check_alerts(connection, now, self._destinations, silence)
        self._last = now
        # The quickest of the last few, so that one check that was held up delays no alert.
        self._durations.append(time.monotonic() - started)
        self._not_before = started + min(min(self._durations) / CPU_SHARE, LONGEST_PAUSE)

    def check_watches(self, stop: threading.Event) -> None:
        more = True
        while more and not stop.is_set():
            with self._engine.begin() as connection:
                more = check_watches(connection, datetime.now(UTC), self._destinations)


def alert_jobs(engine: Engine, settings: Settings) -> list[Job]:
    if not settings.alerts.enabled:
        return []
    notifier = Notifier(engine, settings)
    checker = Checker(engine, list(notifier.services))
    jobs = [
        Job("check for alerts", checker.check, CHECK_SECONDS, locks_itself=True),
        Job("check for watch words", checker.check_watches, CHECK_SECONDS, locks_itself=True),
    ]
    if notifier.services:
        jobs.append(Job("send alerts", notifier.send_due, SEND_SECONDS, locks_itself=True))
    return jobs
