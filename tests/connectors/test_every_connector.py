"""The suite that each connector must pass."""

import itertools

import pytest

from earful.config import Settings
from earful.ingest.registry import BUILT_IN, read_source
from earful.tasks.try_source import try_source
from tests.connectors.mocks.base import AUTHOR, SECRET
from tests.connectors.mocks.bluesky import Bluesky
from tests.connectors.mocks.open_web import Mastodon, Rss
from tests.connectors.mocks.stores import AppStoreConnect, AppStorePublic, GooglePlay, Steam
from tests.connectors.mocks.x import XSearch, XStream
from tests.connectors.rig import fill, source
from tests.support.database import assert_totals_equal_recount, rows
from tests.support.machine import wait_for

MOCKS = [
    XSearch,
    XStream,
    Bluesky,
    Mastodon,
    AppStorePublic,
    AppStoreConnect,
    GooglePlay,
    Steam,
    Rss,
]


@pytest.fixture(params=MOCKS, ids=lambda kind: kind.__name__)
def mock(request, rig):
    return rig.mock(request.param)


def pages(mock, count=2.5):
    return int(count * mock.page_size)


def test_no_connector_is_left_out():
    assert {kind.connector for kind in MOCKS} == set(BUILT_IN)


def test_pages_are_read_once_whatever_fields_they_gain(rig, mock):
    mock.generous = True
    texts = fill(mock, pages(mock))
    first = rig.start(mock)
    rig.expect(texts)
    rig.settle()
    first.stop()
    assert not rig.health().running and rig.health().stopped

    texts += fill(mock, pages(mock, 1.5), start=len(texts))
    rig.start(mock)
    rig.expect(texts)
    assert len(rig.published) == len(texts)
    assert rig.health().running and rig.health().problem is None
    assert all(
        comment.author and comment.created_at and comment.revised_at for comment in rig.published
    )
    assert_totals_equal_recount(rig.engine)
    own = rows(rig.engine, "SELECT digest, ref, subject, author FROM earful.feed_items")
    own += rows(rig.engine, "SELECT * FROM earful.feeds")
    assert not any(word in str(own) for word in (AUTHOR, SECRET, "screen"))


def test_empty_replies_lose_nothing(rig, mock):
    rig.start(mock)
    wait_for(lambda: rig.health().checked_at or rig.health().problem)
    assert rig.stored() == []
    rig.expect(fill(mock, 1))
    wait_for(lambda: rig.health().problem is None)


def test_each_failure_is_explained_and_waited_out(rig, mock, caplog):
    texts = fill(mock, 3)
    mock.fault = 429
    rig.start(mock)
    assert SECRET not in rig.told("limits the rate")
    rig.waited(61, 79)  # as the service asked
    mock.fault = 503
    assert SECRET not in rig.told("is failing (503")
    rig.waited(5, 320)
    mock.fault = mock.refusal
    assert SECRET not in rig.told("refused")
    rig.waited(900, 900)
    assert rig.published == []
    mock.fault = None
    rig.expect(texts)
    wait_for(lambda: rig.health().problem is None)
    assert "limits the rate" in caplog.text and SECRET not in caplog.text


def test_failures_between_pages_lose_nothing(rig, mock):
    texts = fill(mock, pages(mock))
    faults = ["drop", None, "silent", None, 503, "garbage", None, "drop", 429, None, mock.refusal]
    mock.faults, mock.cut_after = faults, 60
    rig.start(mock, timeout_seconds=0.3)
    rig.expect(texts)
    texts += fill(mock, 2, start=len(texts))
    rig.expect(texts)
    assert len(rig.published) == len(texts)


@pytest.mark.parametrize("moment", ["before_publishing", "after_publishing"])
def test_a_crash_in_mid_page_loses_and_doubles_nothing(rig, mock, moment):
    texts = fill(mock, 3)
    collector = rig.start(mock)
    rig.expect(texts)
    rig.settle()
    collector.stop()

    texts += fill(mock, pages(mock, 3.5), start=len(texts))
    mock.cut_after = 60
    # With the second page in hand, or the only one where there is no paging.
    calls, fatal = itertools.count(1), 1 if isinstance(mock, Rss) else 2
    setattr(rig, moment, lambda collector: next(calls) == fatal and collector.crash())
    collector = rig.start(mock)
    wait_for(collector.stopping.is_set)
    collector.stop()

    # A whole page, so that a known page now lies between new ones and those still unread.
    texts += fill(mock, mock.page_size, start=len(texts))
    rig.start(mock)
    rig.expect(texts)
    assert rows(rig.engine, "SELECT sum(positive) FROM reporting.daily") == [(len(texts),)]


def test_a_bad_item_is_set_aside_once_and_stops_nothing(rig, mock):
    mock.add("acme " * 20_001)
    odd = "acme \u2028 👨‍👩‍👧 <b> & &amp;" + ("" if isinstance(mock, Rss) else " \0 \ud83d")
    mock.add(odd)
    rig.start(mock)
    rig.expect([odd.replace("\0", "\ufffd").replace("\ud83d", "\ufffd")])
    rig.settle()
    [(reason, payload)] = rows(rig.engine, "SELECT reason, payload FROM earful.rejects")
    assert reason == "`text` is longer than 100,000 characters"
    assert '"author": "hash:' in payload


def test_a_trial_gives_a_few_comments(mock):
    texts = fill(mock, 30)
    tried = read_source(Settings(sources={"feed": source(mock)}), "feed")
    comments = try_source(tried, 5, 60, print)
    assert len(comments) == 5 and {comment.text for comment in comments} <= set(texts)
    assert len(mock.requests) <= 2 and not getattr(mock, "rules", None)
