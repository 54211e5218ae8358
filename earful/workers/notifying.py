"""Sends messages through Apprise, whose URLs are secrets that are never logged or stored."""

import hmac
import logging
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from sqlalchemy import Engine

from earful.config import Settings
from earful.errors import EarfulError
from earful.storage.state import read_state

if TYPE_CHECKING:
    from apprise import NotifyBase

log = logging.getLogger(__name__)

LONGEST_RETRY = timedelta(minutes=15)
# About a day's worth.
ATTEMPTS = 100


def dashboard_address(settings: Settings) -> str:
    return (settings.web_url or f"http://127.0.0.1:{settings.web_port}").rstrip("/")


def open_services(engine: Engine, urls: Sequence[str], setting: str) -> dict[str, "NotifyBase"]:
    """Each service under a keyed hash of its URL, by which the database knows it."""
    if not urls:
        return {}
    import apprise

    # Apprise's own log lines may quote a URL, or a service's answer.
    logging.getLogger("apprise").setLevel(logging.CRITICAL + 1)
    with engine.connect() as connection:
        key = read_state(connection).author_key
    services = {}
    for number, url in enumerate(urls, 1):
        if not (service := apprise.Apprise.instantiate(url)):
            raise EarfulError(f"Entry {number} of `{setting}` is not a URL that Apprise knows.")
        # A service would refuse a message that is too long, however often it was sent.
        if "overflow=" not in url:
            service.overflow_mode = apprise.OverflowMode.TRUNCATE
        services[hmac.digest(key, url.encode(), "sha256").hex()] = service
    return services


def send(
    service: "NotifyBase",
    title: str,
    body: str,
    kind: str = "info",
    page: tuple[str, str] | None = None,
) -> bool:
    """`body` is plain text. `page` is the name and HTML of a file, for services that take files."""
    import apprise
    from apprise.attachment.memory import AttachMemory

    attached = None
    if page and service.attachment_support:
        attached = AttachMemory(page[1], name=page[0], mimetype="text/html")
    sender, text = apprise.Apprise([service]), apprise.NotifyFormat.TEXT
    return bool(sender.notify(body, title, apprise.NotifyType(kind), text, attach=attached))


def next_attempt(service: "NotifyBase", what: str, attempts: int, now: datetime) -> datetime | None:
    """When to send a message again that has just failed after `attempts` others. None gives up."""
    if attempts + 1 >= ATTEMPTS:
        log.error("Gave up sending %s to %s.", what, service.service_name)
        return None
    if not attempts:
        log.warning("Could not send %s to %s. It will be tried again.", what, service.service_name)
    return now + min(timedelta(seconds=5 * 2 ** min(attempts, 10)), LONGEST_RETRY)
