"""What is written once for all connectors: settings, leases, outages, and the entry point."""

import time
from email.utils import formatdate

import pytest

from earful.config import Settings, SourceSettings
from earful.errors import EarfulError, Outage
from earful.ingest.http import asked_wait
from earful.ingest.registry import read_sources
from earful.ingest.trouble import Dropped
from earful.storage.feeds.health import feed_health, save_cursor
from earful.storage.feeds.leases import LeaseLost, Leases
from earful.storage.write.erasure import erase
from earful.workers.collect import collect_roles
from tests.connectors.mocks.base import SECRET, iso
from tests.connectors.mocks.open_web import Mastodon, Rss
from tests.connectors.mocks.stores import Steam
from tests.connectors.rig import fill, source
from tests.support.database import rows
from tests.support.machine import ROOT, wait_for

LEASES = "FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 AND classid = x'66656564'::int"
END_SESSIONS = f"SELECT pg_terminate_backend(pid, 10000) {LEASES}"


def test_without_connectors_there_is_nothing_to_run():
    assert collect_roles(None, Settings(sources={"file": SourceSettings("rest14")}), None) == []


@pytest.mark.parametrize(
    ("connector", "options", "words"),
    [
        ("blusky", {}, "no connector `blusky`. Did you mean `bluesky`?"),
        ("bluesky", {"keyword": ["a"]}, "unknown key `keyword`. Did you mean `keywords`?"),
        ("bluesky", {"keywords": ["?!"]}, "has no letter or digit"),
        ("bluesky", {"keywords": []}, "length >= 1 - at `keywords`"),
        ("rss", {"url": "file:///feed"}, "`url` is malformed"),
        ("steam", {"app": 1, "poll_seconds": 0}, "poll_seconds"),
        ("x", {"token": "t", "query": "a"}, "it needs `posts_per_day`"),
        ("x", {"token": "${NOT_SET}"}, "the variable NOT_SET is not set"),
        ("x", {"token": f"{SECRET}\n", "query": "a", "posts_per_day": 20}, "`token` is malformed"),
        ("x", {"token": "t", "query": "a" * 500, "posts_per_day": 20}, "2 characters too long"),
        ("app_store", {"app": 1, "key_id": "K"}, "needs `key_id`, `issuer_id` and"),
        ("google_play", {"package": "a.b"}, "needs a service account's JSON key"),
    ],
)
def test_a_mistake_in_the_settings_is_named_at_once(connector, options, words):
    settings = Settings(sources={"mine": SourceSettings(connector=connector, options=options)})
    with pytest.raises(EarfulError, match=r"^In \[sources.mine\], ") as raised:
        collect_roles(None, settings, None)
    assert words in str(raised.value) and SECRET not in str(raised.value)


def test_secrets_come_from_variables_and_stay_out_of_messages(monkeypatch):
    monkeypatch.setenv("FEED_KEY", f"{SECRET}\n")
    options = {"url": "http://127.0.0.1/feed?key=${FEED_KEY}"}
    [feed] = read_sources(Settings(sources={"a": SourceSettings(connector="rss", options=options)}))
    assert feed.options.url == f"http://127.0.0.1/feed?key={SECRET}"
    assert feed.describe(f"Bad\n{SECRET}\x1b[0m\0") == "Bad *** [0m\ufffd"


def test_a_wait_is_read_in_any_spelling():
    soon = time.time() + 1000
    for value in ("1000", str(int(soon)), iso(soon), formatdate(soon, usegmt=True)):
        assert asked_wait({"retry-after": value}) == pytest.approx(1000, abs=100)
    for value in ("soon", "nan", "-5", iso(0)):
        assert asked_wait({"retry-after": value}) is None
    assert asked_wait({"retry-after": "inf"}) == 86_400


def test_a_lost_connection_is_tried_at_once_and_then_less_often():
    assert [Dropped("").pause(failures) for failures in (1, 2, 3, 10**6)] == [0, 0.25, 0.5, 16]


def test_failing_sources_stop_no_other_and_none_holds_up_shutdown(rig):
    refused, silent, good = rig.mock(Mastodon), rig.mock(Steam), rig.mock(Rss)
    refused.fault, silent.fault = 401, "silent"
    sources = {"a": source(refused), "b": source(silent, timeout_seconds=3600), "c": source(good)}
    collector = rig.start_all(sources)
    rig.told("Set `token`", name="a")
    wait_for(lambda: silent.requests)
    rig.expect(fill(good, 3))
    assert rig.health("c").problem is None
    collector.stop()
    assert not any(rig.health(name).running for name in sources)


def test_a_feed_that_hangs_is_never_shown_as_collecting(rig):
    mock = rig.mock(Rss)
    mock.fault = "silent"
    collector = rig.start(mock, timeout_seconds=3600)
    wait_for(lambda: mock.requests)
    assert rig.health().state == "waiting"
    rig.sql("UPDATE earful.feeds SET checked_at = now(), next_try_at = now() - interval '11 s'")
    assert rig.health().state == "waiting"
    collector.stop()

    reported = []
    mock.fault, mock.faults, answer = None, ["silent"], mock.answer
    mock.answer = lambda request: reported.append(rig.health().problem) or answer(request)
    rig.start(mock, timeout_seconds=1)
    assert "is not answering" in wait_for(lambda: reported)[0]


def test_a_failed_poll_is_tried_again_soon_and_says_when(rig):
    mock = rig.mock(Rss)
    mock.fault = "drop"
    rig.start(mock)
    wait_for(lambda: 10 in rig.waits)
    assert rig.waits[:5] == [0, 0.25, 0.5, 0.75, 5]
    mock.fault = 403
    rig.told("refused")
    soon = wait_for(lambda: (at := rig.health().next_try_at) and at.timestamp() > time.time() + 800)
    assert soon and rig.health().state == "failing"


def test_a_feed_that_was_taken_out_of_the_settings_is_no_longer_listed(rig):
    def states(**settings):
        with rig.engine.connect() as connection:
            return [feed.state for feed in feed_health(connection, Settings(**settings))]

    mock = rig.mock(Rss)
    mock.fault = 403
    collector = rig.start(mock)
    rig.told("refused")
    assert states() == ["failing"]
    collector.stop()
    assert states(sources={"feed": source(mock)}) == ["stopped"]
    assert states() == states(kafka_servers="127.0.0.1:1") == []
    rig.sql("UPDATE earful.feeds SET stopped = false")
    assert (states(), states(kafka_servers="127.0.0.1:1")) == ([], ["died"])


def test_a_second_collector_stands_by_and_then_takes_over(rig, caplog):
    mock = rig.mock(Mastodon)
    first = rig.start(mock, token="first")
    rig.settle()
    rig.start(mock, token="second")
    wait_for(lambda: "Standing by" in caplog.text)
    texts = fill(mock, 3)
    rig.expect(texts)
    rig.settle()
    assert {request.headers["Authorization"] for request in mock.requests} == {"Bearer first"}
    first.stop()
    texts += fill(mock, 3, start=3)
    rig.expect(texts)
    assert len(rig.published) == 6


def test_a_collector_that_lost_its_lease_cannot_move_the_cursor(rig):
    lease, rival = Leases(rig.engine).take("feed", "rss"), Leases(rig.engine)
    assert rival.take("feed", "rss") is None
    rig.sql(END_SESSIONS)
    assert not rig.health().running and not rig.health().stopped
    taken = rival.take("feed", "rss")
    for _ in range(2):
        with pytest.raises(LeaseLost), lease.begin() as connection:
            save_cursor(connection, "feed", '{"stale": 1}')
    lease.release()
    assert rig.health().running
    taken.release()
    assert rows(rig.engine, "SELECT cursor FROM earful.feeds") == [("{}",)]


def test_outages_of_the_database_and_the_broker_are_waited_out(rig):
    mock, cursors = rig.mock(Mastodon), []
    texts = fill(mock, 100)

    def fail(_):
        cursors.extend(rows(rig.engine, "SELECT cursor FROM earful.feeds"))
        if len(cursors) <= 2:
            raise Outage("Kafka is down.")
        if len(cursors) == 4:
            rig.sql(END_SESSIONS)

    rig.before_publishing = fail
    rig.start(mock)
    rig.expect(texts)
    assert cursors[:3] == [("{}",)] * 3


def test_a_source_that_is_erased_stops_collecting(rig, caplog):
    mock = rig.mock(Rss)
    rig.start(mock)
    rig.expect(fill(mock, 3))
    rig.settle()
    with rig.engine.begin() as connection:
        erase(connection, "feed", None, None)
    wait_for(lambda: "was erased" in caplog.text)
    for table in ("feeds", "feed_items"):
        assert rows(rig.engine, f"SELECT * FROM earful.{table}") == []
    # The server frees a lock only a moment after its session closes.
    wait_for(lambda: not rows(rig.engine, f"SELECT pid {LEASES}"))


def test_the_documented_plugin_works_through_the_entry_point(rig, tmp_path, monkeypatch):
    page = (ROOT / "docs/connectors/your-own.md").read_text()
    (tmp_path / "earful_helpdesk.py").write_text(page.split("```python\n")[1].split("```")[0])
    (info := tmp_path / "earful_helpdesk-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: earful-helpdesk\nVersion: 1\n")
    points = "[earful.connectors]\nhelpdesk = earful_helpdesk:Helpdesk\nbroken = absent:Thing\n"
    (info / "entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(EarfulError, match="`broken` cannot be loaded"):
        read_sources(Settings(sources={"a": SourceSettings(connector="broken")}))

    mock = rig.mock(Rss)
    mock.fault = 200, [{"renamed": 1}]
    options = {"url": mock.url, "token": SECRET}
    rig.start_all({"feed": SourceSettings(connector="helpdesk", options=options)})
    rig.told("The helpdesk connector failed: KeyError")
    mock.faults, mock.fault = [(200, [{"number": 7, "body": "Slow reply"}])], (200, [])
    rig.expect([("7", "Slow reply")], "id, text")
    wait_for(lambda: mock.requests[-1].get("after") == "7")
