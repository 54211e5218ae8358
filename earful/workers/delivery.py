"""Takes a connector's batches to the broker, and keeps its cursor, its memory and its health."""

import hmac
import json
import logging
import threading
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from math import isinf

from earful.authors import hash_author, identities
from earful.broker.messages import Lane
from earful.broker.publisher import Publisher
from earful.errors import BadRecord, Stopped
from earful.ingest.connector import Batch, Cursor, Feed, Item
from earful.ingest.registry import Source
from earful.ingest.trouble import Silent, Trouble
from earful.storage.database import retry
from earful.storage.feeds import health as feeds
from earful.storage.feeds import items as feed_items
from earful.storage.feeds.items import FeedItem
from earful.storage.feeds.leases import Lease
from earful.storage.state import read_state
from earful.storage.write.plan import Tombstone, standing_of
from earful.storage.write.rejects import set_aside
from earful.types import (
    Comment,
    Deletion,
    Record,
    Reject,
    parse_record,
    private_json,
    storable,
)

log = logging.getLogger(__name__)

SHORTEST_REPORTED_PAUSE = 5


def with_source(source: Source, item: Item) -> Item:
    subject = {"subject": source.options.subject} if source.options.subject else {}
    return {**item, **subject, "source": source.name}


class _Deduplicated:
    """A batch without its repeats, and what to remember once it is published."""

    def __init__(self) -> None:
        self.comments: list[Comment] = []
        self.deletions: list[Deletion] = []
        self.rejects: list[Reject] = []
        self.remembered: dict[str, FeedItem] = {}


class LiveFeed(Feed):
    def __init__(self, source: Source, lease: Lease, publisher: Publisher) -> None:
        super().__init__(source.name)
        self._source = source
        self._lease = lease
        self._publisher = publisher
        self._ended = threading.Event()
        self._delivering = threading.Lock()
        self._problem: str | None = None
        self._logged: set[str] = set()
        with lease.begin() as connection:
            self._state = read_state(connection)

    def end(self) -> None:
        """Lets a delivery that is under way finish. None starts after this."""
        self._ended.set()
        with self._delivering:
            pass

    def cursor(self) -> Cursor:
        with self._lease.begin() as connection:
            return dict(json.loads(feeds.read_cursor(connection, self.source)))

    def deliver(self, batch: Batch, cursor: Cursor) -> None:
        with self._delivering:
            if self._ended.is_set():
                raise Stopped
            position, news = json.dumps(cursor), self._deduplicate(batch.items)
            # 1. The broker. A crash after this repeats the batch, which changes nothing.
            records: list[Record] = [*news.comments, *news.deletions]
            lane: Lane = "bulk" if batch.history else "live"
            if records:
                retry(partial(self._publisher.publish, records, lane), self._ended)
            # 2. The cursor and the record of what was published, in one transaction. If they were
            # saved before step 1, a crash between the two would lose the batch.
            ids = [deletion.id for deletion in news.deletions if deletion.id]
            authors = [self._hash(d.author) for d in news.deletions if d.author and not d.id]
            with self._lease.begin() as connection:
                set_aside(connection, news.rejects)
                feed_items.remember_items(connection, list(news.remembered.values()))
                feed_items.mark_checked(connection, self.source, list(batch.checked))
                if batch.resending:
                    author, since = batch.resending
                    feed_items.expect_again(connection, self.source, self._hash(author), since)
                feed_items.forget_items(connection, self.source, ids, authors)
                feeds.save_cursor(connection, self.source, position)
        if news.rejects:
            self._log_once(f"Set aside a record: {news.rejects[0].reason}.")
        if self._problem:
            log.info("%s: It works again.", self.source)
            self._problem = None

    def _deduplicate(self, items: Sequence[Item]) -> _Deduplicated:
        news, now = _Deduplicated(), datetime.now(UTC)
        arrived: list[tuple[Comment, object]] = []
        for item in items:
            fields = with_source(self._source, item)
            try:
                record = parse_record(fields, self._state.zone)
            except BadRecord as error:
                payload = private_json(fields, self._state.author_key)
                news.rejects.append(Reject(f"source {self.source}", str(error), payload))
                continue
            if isinstance(record, Comment):
                arrived.append((record, item.get("ref")))
            else:
                news.deletions.append(record)
        known = self._find(comment.id for comment, _ in arrived)
        erased = self._erased([comment for comment, _ in arrived if comment.id not in known])
        for comment, ref in arrived:
            if comment.id in erased:
                continue
            content = f"{comment.rating} {comment.text}".encode()
            digest = hmac.digest(self._state.author_key, content, "sha256")[:12].hex()
            if earlier := known.get(comment.id):
                # The same text under a new ref is still passed on: an edit may have been undone.
                if (earlier.digest, earlier.ref) == (digest, _ref(ref)):
                    continue
                comment.created_at = earlier.created_at or comment.created_at
                comment.subject = comment.subject or earlier.subject
            comment.revised_at = comment.revised_at or now
            author = comment.author and self._hash(comment.author)
            known[comment.id] = news.remembered[comment.id] = FeedItem(
                self.source,
                comment.id,
                digest,
                _ref(ref),
                comment.subject,
                comment.created_at,
                author,
            )
            news.comments.append(comment)
        return news

    def _find(self, ids: Iterable[str]) -> dict[str, FeedItem]:
        if not (asked := set(ids)):
            return {}
        with self._lease.begin() as connection:
            return feed_items.find_items(connection, self.source, asked)

    def _erased(self, comments: list[Comment]) -> set[str]:
        """The ids of those that must reach neither the broker nor the record of published ones."""
        marks = {Tombstone(c.source, "comment", c.id): {c.id} for c in comments}
        for comment in comments:
            hashed = hash_author(comment.author, self._state.author_key) if comment.author else ""
            for author in identities(hashed):
                marks.setdefault(Tombstone(comment.source, "author", author), set()).add(comment.id)
        if not marks:
            return set()
        with self._lease.begin() as connection:
            return {id for mark in standing_of(connection, set(marks)) for id in marks[mark]}

    def _hash(self, author: str) -> str:
        return identities(hash_author(author, self._state.author_key))[0]

    def _log_once(self, message: str) -> None:
        if message not in self._logged:
            log.warning("%s: %s", self.source, self._source.describe(message))
            self._logged.add(message)

    def sleep(self, seconds: float) -> None:
        if seconds >= SHORTEST_REPORTED_PAUSE:
            with self._lease.begin() as connection:
                feeds.report_pause(connection, self.source, None if isinf(seconds) else seconds)
        self._wait(seconds)

    def _wait(self, seconds: float) -> None:
        if self._ended.wait(min(seconds, threading.TIMEOUT_MAX)):
            raise Stopped

    def wait_out(self, trouble: Trouble, failures: int, at_least: float = 0) -> None:
        pause = trouble.pause(failures)
        if trouble.wait is None:
            pause = max(pause, at_least)
        # A connection that closes and is made again at once is routine.
        if pause or isinstance(trouble, Silent):
            problem = self._source.describe(trouble)
            with self._lease.begin() as connection:
                feeds.report_problem(connection, self.source, problem)
            if problem != self._problem:
                log.warning("%s: %s", self.source, problem)
            self._problem = problem
        self.sleep(pause)

    def notice(self, message: str) -> None:
        with self._lease.begin() as connection:
            feeds.report_notice(connection, self.source, self._source.describe(message))
        self._log_once(message)

    def clear_notice(self, beginning: str) -> None:
        with self._lease.begin() as connection:
            feeds.clear_notice(connection, self.source, self._source.describe(beginning))

    def kept(self, ids: Iterable[str]) -> set[str]:
        return set(self._find(ids))

    def kept_authors(self, authors: Iterable[str]) -> set[str]:
        if not (names := {self._hash(author): author for author in authors}):
            return set()
        with self._lease.begin() as connection:
            return {
                names[found] for found in feed_items.find_authors(connection, self.source, names)
            }

    def has_news(self, items: Sequence[Item]) -> bool:
        return bool(self._deduplicate(items).comments)

    def due(self, before: datetime, most: int) -> Sequence[FeedItem]:
        with self._lease.begin() as connection:
            return feed_items.due_items(connection, self.source, before, most)

    def spend(self, purpose: str, posts: int) -> None:
        if posts:
            with self._lease.begin() as connection:
                feeds.spend(connection, self.source, purpose, posts)

    def spent(self) -> Mapping[str, int]:
        with self._lease.begin() as connection:
            return feeds.spent_today(connection, self.source)


def _ref(ref: object) -> str | None:
    return None if ref is None else str(storable(str(ref)))
