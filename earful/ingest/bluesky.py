"""Bluesky, through Jetstream v2. Every post of the network arrives, and is filtered here."""

import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any
from urllib.parse import urlencode

from msgspec import Meta
from websockets.exceptions import InvalidStatus, InvalidURI, WebSocketException
from websockets.sync.client import ClientConnection, connect

from earful.ingest.connector import Batch, Connector, Cursor, Feed, Item, Options, Subject
from earful.ingest.fields import as_time, dig, listed
from earful.ingest.http import USER_AGENT, asked_wait
from earful.ingest.keywords import Keywords
from earful.ingest.trouble import Dropped, Limited, Refused, Silent, Trouble

PATH = "/xrpc/network.bsky.jetstream.subscribeEvents"
POSTS = "app.bsky.feed.post"
BATCH_SECONDS = 0.5
# Instances see an event at slightly different times, so resuming by time starts this early.
OVERLAP_SECONDS = 5
# A batch that is this far behind counts as history, and is scored after live comments.
LIVE_SECONDS = 300
# How many recently reloaded accounts are remembered.
MOST_SYNCS = 10_000
# A `#sync` event voids an account's posts, and those that still exist follow at once. A post that
# has not come again after this much of the stream's own time is deleted.
RESEND_TIME = timedelta(minutes=10)
MOST_VOIDED = 1000

Phrases = Annotated[list[Subject], Meta(min_length=1)]


class BlueskyOptions(Options, kw_only=True):
    # A list in which each keyword is its own subject, or lists of keywords by subject.
    keywords: Phrases | Annotated[dict[Subject, Phrases], Meta(min_length=1)]
    exclude: list[Subject] = []  # noqa: RUF012
    languages: list[str] = []  # noqa: RUF012
    history_minutes: Annotated[float, Meta(ge=0, le=36 * 60)] = 30
    base_url: Annotated[str, Meta(pattern=r"^wss?://[^\s/@]\S*\Z")] = (
        "wss://jetstream.us-east.bsky.network"
    )

    def __post_init__(self) -> None:
        self.filters()

    def filters(self) -> tuple[Keywords, Keywords]:
        named = (
            self.keywords if isinstance(self.keywords, dict) else {k: [k] for k in self.keywords}
        )
        wanted = Keywords((phrase, name) for name, phrases in named.items() for phrase in phrases)
        return wanted, Keywords((phrase, phrase) for phrase in self.exclude)


def _base_language(tag: object) -> str:
    return str(tag).partition("-")[0].lower()


class EventFilter:
    """Picks out of the stream the posts that match, and the changes to posts that were kept."""

    def __init__(self, options: BlueskyOptions, feed: Feed) -> None:
        self._feed = feed
        self._wanted, self._unwanted = options.filters()
        self._languages = set(map(_base_language, options.languages))
        self._matches: list[Item] = []
        # Deletions, and edits that do not match: these matter only for posts that were kept.
        self._if_kept: list[Item] = []
        self._synced: dict[str, None] = {}

    def add(self, kind: str, event: dict[str, Any]) -> None:
        did = str(event.get("did"))
        if kind == "commit" and event.get("collection") == POSTS:
            self._commit(did, event)
        elif kind == "account":
            account = event.get("account")
            # Other states, such as a suspension, can be undone, but a deletion in earful cannot.
            if not dig(account, "active") and dig(account, "status") == "deleted":
                self._if_kept.append({"author": did, "deleted": True})
        elif kind == "sync":
            self._synced[did] = None
            if len(self._synced) > MOST_SYNCS:
                del self._synced[next(iter(self._synced))]

    def _commit(self, did: str, event: dict[str, Any]) -> None:
        key = f"at://{did}/{POSTS}/{event.get('rkey')}"
        operation, record = event.get("operation"), event.get("record")
        if operation == "delete":
            self._if_kept.append({"id": key, "deleted": True})
        elif isinstance(text := dig(record, "text"), str):
            subject = self._wanted.find(text)
            if subject and not self._unwanted.find(text) and self._in_language(record):
                self._matches.append(self._post(key, did, event, subject))
            elif operation == "update" or did in self._synced:
                self._if_kept.append(self._post(key, did, event, None))

    def _in_language(self, record: Any) -> bool:
        stated = set(map(_base_language, listed(record.get("langs"))))
        return not self._languages or not stated or bool(stated & self._languages)

    def _post(self, key: str, did: str, event: dict[str, Any], subject: str | None) -> Item:
        # A client may claim any date, so its date is used only for an old post that is sent again.
        created = seen = as_time(event.get("time"))
        if seen and (did in self._synced or event.get("operation") == "update"):
            claimed = as_time(event["record"].get("createdAt"))
            if claimed and claimed.year >= 2022 and claimed < seen - timedelta(hours=1):
                created = claimed
        return {
            "id": key,
            "text": event["record"]["text"],
            "created_at": created,
            "revised_at": seen,
            "url": f"https://bsky.app/profile/{did}/post/{event.get('rkey')}",
            "author": did,
            "language": next(map(str, listed(event["record"].get("langs"))), None),
            "subject": subject,
        }

    def take(self) -> list[Item]:
        matches, others = self._matches, self._if_kept
        self._matches, self._if_kept = [], []
        ids = self._feed.kept(item["id"] for item in others if "id" in item)
        authors = self._feed.kept_authors(item["author"] for item in others if "id" not in item)
        ids.update(item["id"] for item in matches)
        authors.update(item["author"] for item in matches)
        return matches + [
            item
            for item in others
            if (item["id"] in ids if "id" in item else item["author"] in authors)
        ]


class _BadSequence(Exception):
    """The instance does not know the cursor's sequence number."""


class Bluesky(Connector[BlueskyOptions]):
    options_type = BlueskyOptions

    def interval(self) -> float:
        return 0

    def read(self, cursor: Cursor) -> Iterator[Batch]:
        if not cursor:
            cursor["time"] = time.time() - 60 * self.options.history_minutes
        # Each instance has its own sequence numbers.
        if cursor.get("host") != self.options.base_url:
            cursor.update(host=self.options.base_url, seq=None)
        try:
            yield from self._follow(cursor)
        except _BadSequence:
            cursor["seq"] = None
            yield from self._follow(cursor)

    def _follow(self, cursor: Cursor) -> Iterator[Batch]:
        position = cursor["seq"] or int((cursor["time"] - OVERLAP_SECONDS) * 1e6)
        query = urlencode({"collections": POSTS, "cursor": position})
        try:
            with connect(
                f"{self.options.base_url.rstrip('/')}{PATH}?{query}",
                open_timeout=self.options.timeout_seconds,
                close_timeout=1,
                ping_interval=None,  # events never stop, so silence shows a dead connection
                max_size=10_000_000,
                max_queue=1024,
                user_agent_header=USER_AGENT,
            ) as socket:
                yield Batch()
                yield from self._batches(socket, cursor)
        except InvalidStatus as error:
            if cursor["seq"] and b"CursorTooOld" in (error.response.body or b""):
                raise _BadSequence from None
            raise _refusal(error) from None
        except InvalidURI:
            raise Refused("`base_url` is not a WebSocket address.") from None
        except (WebSocketException, OSError) as error:
            raise _dropped(error) from None

    def _batches(self, socket: ClientConnection, cursor: Cursor) -> Iterator[Batch]:
        events, silent = EventFilter(self.options, self.feed), 0.0
        resumed_at = cursor["seq"]
        while True:
            last, heard, ending, synced = None, False, None, None
            deadline = time.monotonic() + BATCH_SECONDS
            try:
                while (left := deadline - time.monotonic()) > 0:
                    kind, event = _parse(socket.recv(left, decode=False))
                    heard = True
                    if isinstance(seq := event.get("seq"), int):
                        # A rebuilt instance that has not reached our number starts live instead.
                        if resumed_at and seq < resumed_at:
                            raise _BadSequence
                        last, resumed_at = event, None
                    elif kind == "info" and event.get("name") == "OutdatedCursor":
                        self._report_gap(cursor)
                    events.add(kind, event)
                    if kind == "sync":  # the batch ends here, before the posts come again
                        synced = str(event.get("did"))
                        break
            except TimeoutError:
                silent = 0.0 if heard else silent + BATCH_SECONDS
            except (WebSocketException, Trouble) as error:
                ending = error
            if last:
                silent = 0.0
                moment = as_time(last.get("time"))
                cursor.update(
                    seq=last["seq"], time=moment.timestamp() if moment else cursor["time"]
                )
                reached = datetime.fromtimestamp(cursor["time"], UTC)
                yield Batch(
                    events.take(),
                    history=cursor["time"] < time.time() - LIVE_SECONDS,
                    resending=(synced, reached) if synced else None,
                )
                if voided := self.feed.due(reached - RESEND_TIME, MOST_VOIDED):
                    yield Batch([{"id": post.id, "deleted": True} for post in voided])
            if ending:
                raise ending
            if silent >= self.options.timeout_seconds:
                raise Silent("Bluesky's Jetstream fell silent. Connecting again.")

    def _report_gap(self, cursor: Cursor) -> None:
        since = datetime.fromtimestamp(cursor["time"], UTC)
        self.feed.notice(
            f"Jetstream no longer reaches back to {since:%Y-%m-%d %H:%M} UTC, "
            "so some posts and deletions since then were missed."
        )


def _parse(frame: str | bytes) -> tuple[str, dict[str, Any]]:
    try:
        message = json.loads(frame)
    except (ValueError, RecursionError):
        return "", {}
    if isinstance(event := dig(message, "payload"), dict):
        return str(event.get("$type")).rpartition("#")[2], event
    if dig(message, "$type") == "error":
        raise Dropped(f"Jetstream ended the connection ({message.get('error')}). Connecting again.")
    return "", {}


def _refusal(error: InvalidStatus) -> Trouble:
    status = error.response.status_code
    wait = asked_wait({name.lower(): value for name, value in error.response.headers.raw_items()})
    if status == 429:
        return Limited("Bluesky's Jetstream limits the rate of connections (429). Waiting.", wait)
    if status >= 500:
        return Trouble(f"Bluesky's Jetstream is failing ({status}). Trying again.", wait)
    return Refused(f"Bluesky refused access ({status}). `base_url` must be a Jetstream v2 host.")


def _dropped(error: Exception) -> Trouble:
    kind = Silent if isinstance(error, TimeoutError) else Dropped
    return kind(f"The connection to Bluesky failed ({error}). If this lasts, check the network.")
