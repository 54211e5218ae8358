"""Checks the alert rules, and sends what they raise."""

import hmac
import logging
import re
import threading
import time
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from sqlalchemy import Connection, Engine

from earful.config import Settings
from earful.errors import EarfulError
from earful.insights.alerts.messages import describe
from earful.insights.alerts.rules import check_alerts
from earful.storage import alerts
from earful.storage.state import read_state
from earful.workers.jobs import Job

if TYPE_CHECKING:
    from apprise import NotifyBase

log = logging.getLogger(__name__)

CHECK_SECONDS, SEND_SECONDS = 5, 2
# Checks are skipped so that they take this share of the time, but never for more seconds than this.
CPU_SHARE, LONGEST_PAUSE = 0.02, 120
# After a start or a sleep, collectors get this long to catch up before a source counts as silent.
WAKING = timedelta(minutes=10)
LONGEST_RETRY = timedelta(minutes=15)
# About a day's worth.
ATTEMPTS = 100


def _inert(text: str) -> str:
    """A zero-width space keeps a commenter's words from calling a channel or dressing up a link."""
    return re.sub(r"[@<]|\](?=\()", "\\g<0>\u200b", " ".join(text.split()))


class Notifier:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        self._engine = engine
        self._address = (settings.web_url or f"http://127.0.0.1:{settings.web_port}").rstrip("/")
        self.services: dict[str, NotifyBase] = {}
        if not settings.alerts.notify:
            return
        import apprise

        # Its lines may quote a URL, or a service's answer.
        logging.getLogger("apprise").setLevel(logging.CRITICAL + 1)
        with engine.connect() as connection:
            key = read_state(connection).author_key
        for number, url in enumerate(settings.alerts.notify, 1):
            if not (service := apprise.Apprise.instantiate(url)):
                raise EarfulError(
                    f"Entry {number} of `alerts.notify` is not a URL that Apprise knows."
                )
            self.services[hmac.digest(key, url.encode(), "sha256").hex()] = service

    def _send(self, connection: Connection, delivery: alerts.Delivery) -> bool:
        import apprise

        found = alerts.incident(connection, delivery.alert)
        alert = describe(connection, found, quoted=not delivery.is_end)
        if delivery.is_end:
            title, kind = f"Over: {alert.title}", apprise.NotifyType.SUCCESS
            lines = ["Comments are arriving again." if found.source else "It is back to the usual."]
        else:
            title, kind = alert.title, apprise.NotifyType.WARNING
            lines = [alert.detail] + [
                f"“{quote.excerpt(alert.topic)}” ({quote.source})" for quote in alert.quotes
            ]
        body = "\n\n".join([*map(_inert, lines), f"{self._address}/{alert.link}"])
        sender = apprise.Apprise([self.services[delivery.destination]])
        return bool(sender.notify(body, _inert(title), kind, body_format=apprise.NotifyFormat.TEXT))

    def send_one(self, now: datetime) -> bool:
        """False if nothing is due. A message is forgotten only once its service has taken it."""
        with self._engine.begin() as connection:
            if not (delivery := alerts.take_delivery(connection, list(self.services), now)):
                return False
            again_at, name = None, self.services[delivery.destination].service_name
            if not self._send(connection, delivery):
                if delivery.attempts + 1 >= ATTEMPTS:
                    log.error("Gave up sending an alert to %s.", name)
                else:
                    pause = timedelta(seconds=5 * 2 ** min(delivery.attempts, 10))
                    again_at = now + min(pause, LONGEST_RETRY)
                if not delivery.attempts:
                    log.warning("Could not send an alert to %s. It will be tried again.", name)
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
        self._not_before = started + min((time.monotonic() - started) / CPU_SHARE, LONGEST_PAUSE)


def alert_jobs(engine: Engine, settings: Settings) -> list[Job]:
    if not settings.alerts.enabled:
        return []
    notifier = Notifier(engine, settings)
    checker = Checker(engine, list(notifier.services))
    jobs = [Job("check for alerts", checker.check, CHECK_SECONDS, locks_itself=True)]
    if notifier.services:
        jobs.append(Job("send alerts", notifier.send_due, SEND_SECONDS, locks_itself=True))
    return jobs
