"""`collect`, `watch` and `sources test`, as a user runs them."""

import signal

from tests.connectors.mocks.base import SECRET
from tests.connectors.mocks.bluesky import Bluesky
from tests.connectors.mocks.x import XSearch
from tests.connectors.rig import Rig, fill
from tests.support.database import rows
from tests.support.machine import wait_for


def configure(earful, mock):
    earful.variables["X_TOKEN"] = SECRET
    lines = ['connector = "x"', 'token = "${X_TOKEN}"', 'query = "acme"', 'mode = "search"']
    lines += [f'base_url = "{mock.url}"', "posts_per_day = 1000"]
    earful.write("earful.toml", "\n".join(["[sources.feed]", *lines]))


def test_collect_survives_kill_9_and_status_says_what_is_wrong(within_one_day, earful, engine, rig):
    mock, own = rig.mock(XSearch), Rig(engine)
    configure(earful, mock)
    texts = fill(mock, 250)
    mock.faults = [None, "silent"]
    process = earful.start("collect")
    wait_for(lambda: len(mock.requests) == 2)
    process.kill()
    wait_for(lambda: not own.health().running)

    mock.faults = [None, None, 401]
    process = earful.start("collect")
    own.told("refused")
    status = earful("status")
    assert "failing: X refused" in status and "Put a valid bearer token" in status
    process.send_signal(signal.SIGTERM)
    assert SECRET not in status + process.communicate()[1] and process.returncode == 0

    earful.start("collect")
    own.expect(texts)
    assert mock.billed == own.health().spent_today == 250


def test_watch_follows_bluesky_and_no_configured_source(earful, engine, rig):
    bluesky, paid = rig.mock(Bluesky), rig.mock(XSearch)
    configure(earful, paid)
    bluesky.add("Some Brand: the battery is awful", age=600)
    bluesky.add("Some other brand: the screen is awful")
    options = "--jetstream", bluesky.url, "--port", 0, "--no-browser"
    process = earful.start("watch", "some brand", *options)
    assert process.stdout.readline().startswith("Dashboard: http://127.0.0.1:")
    query = "SELECT source, subject, polarity FROM reporting.aspects WHERE topic = 'battery'"
    assert wait_for(lambda: rows(engine, query)) == [
        ("bluesky-some-brand", "some brand", "negative")
    ]
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0 and paid.requests == []


def test_a_source_is_tried_without_a_database(embedded, rig):
    mock = rig.mock(XSearch)
    configure(embedded, mock)
    mock.add("The battery is awful, acme \x1b[2J")
    assert embedded("sources", "test", "feed") == "The [-battery] is awful, acme \ufffd[2J\n"
    mock.fault = 402
    assert "no credit left" in embedded.error("sources", "test", "feed")
    assert "Did you mean `feed`?" in embedded.error("sources", "test", "fed")
    assert not (embedded.folder / "home").exists()
