"""Mastodon, RSS and Atom."""

import math
import time

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from earful.ingest import http, mastodon
from earful.ingest.fields import from_html
from tests.connectors.mocks.base import iso
from tests.connectors.mocks.open_web import Mastodon, Rss
from tests.connectors.rig import fill
from tests.support.machine import wait_for

ATOM = """<?xml version="1.0" encoding="iso-8859-1"?>
<feed xmlns="http://www.w3.org/2005/Atom"><title>Reviews</title>
<entry><id>1</id><title>A</title><summary>Short</summary><link href="/r/1"/>
  <updated>2026-12-01T10:00:00+02:00</updated>
  <content type="html">&lt;p&gt;Café&lt;/p&gt;&lt;script&gt;x&lt;/script&gt;Whole</content></entry>
<entry><id>2</id><title>B</title><summary type="text">1 &lt;b and &amp;amp;</summary></entry>
<entry><title>Only a title</title><link href="javascript:alert(1)"/></entry>
<entry><summary>One</summary><link href="https://shop.example/kettle"/></entry>
<entry><summary>Two</summary><link href="https://shop.example/kettle"/></entry>
</feed>""".encode("latin-1")


def test_markup_becomes_text():
    markup = (
        '<p>Fast &amp;amp; quiet <a href="x">#<span>acme</span></a><br/>a &lt;b&gt;</p><p>c</p>'
    )
    assert from_html(markup) == "Fast &amp; quiet #acme\na <b>\nc"


@given(st.lists(st.sampled_from([*'<>![]&#;/-?x "', "<p", "<![", "<!--", "&#x", "CDATA"])))
@example(["<![x]>"])
def test_no_markup_is_too_broken(parts):
    assert from_html("Kept<br>" + "".join(parts)).startswith("Kept")


@pytest.mark.parametrize("modern", [True, False])
def test_mastodon_edits_and_deletions_are_followed(rig, modern):
    mock = rig.mock(Mastodon)
    mock.modern = modern
    gone, edited, same = (mock.add(text, age=60) for text in ("Gone", "Before", "Same"))
    rig.start(mock)
    rig.expect(["Gone", "Before", "Same"])
    mock.posts.remove(gone)
    edited.extra["fields"] = {"edited_at": iso(time.time()), "spoiler_text": "Warning"}
    rig.age_checks()
    rig.expect([("Warning\nBefore", "acme"), (same.text, "acme")], "text, subject")


def test_a_post_that_mastodon_delivers_late_is_found(rig, monkeypatch):
    mock = rig.mock(Mastodon)
    mock.add("Too old", age=8 * 86400)
    mock.add("On time", tags=["acme", "bolt"])
    mock.add("Another tag", tags=["bolt"])
    rig.start(mock, hashtags=["acme", "bolt", "unused"])
    rig.expect([("On time", "acme"), ("Another tag", "bolt")], "text, subject")
    mock.add("Late", age=3600)
    monkeypatch.setattr(mastodon, "SWEEP_EVERY", 0)
    rig.expect(["On time", "Another tag", "Late"])
    assert len(rig.published) == 3


def test_another_mastodon_server_neither_doubles_nor_deletes(rig):
    first, second = rig.mock(Mastodon), rig.mock(Mastodon)
    second.add("On both", age=60)
    first.add("On both")
    first.add("On the first")
    collector = rig.start(first)
    rig.age_checks()
    collector.stop()
    rig.start(second)
    rig.age_checks()
    rig.settle()
    assert rig.stored() == ["On both", "On the first"]


def test_mastodon_is_left_alone_until_its_limit_resets(rig):
    mock = rig.mock(Mastodon)
    limits = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": iso(time.time() + 250)}
    mock.fault = 200, [], limits
    rig.start(mock)
    rig.waited(150, 251)
    rig.told("Some servers show none without a `token`", "notice")


def test_an_atom_feed(rig):
    mock = rig.mock(Rss)
    mock.document = ATOM
    rig.start(mock, subject="Kettle")
    shop = "https://shop.example/kettle"
    urls = {"Café\nWhole": f"{mock.url}/r/1", "One": shop, "Two": shop}
    urls |= {"1 <b and &amp;": None, "Only a title": None}
    rig.expect([(text, url, "Kettle") for text, url in urls.items()], "text, url, subject")
    assert iso(min(rig.stored("created_at")).timestamp()) == "2026-12-01T08:00:00.000Z"


def test_a_feed_is_asked_politely_followed_when_it_moves_and_left_when_gone(rig):
    mock = rig.mock(Rss)
    dropped, edited = mock.add("Drops out"), mock.add("Before")
    rig.start(mock, url=f"{mock.url}/old")
    rig.settle()
    assert [request.path for request in mock.requests].count("/old") == 1
    assert mock.answer(mock.requests[-1])[0] == 304
    mock.posts.remove(dropped)
    edited.text = "After"
    rig.expect(["Drops out", "After"])
    assert rig.lanes == ["bulk", "live"] and rig.health().notice is None

    with mock.changing:
        mock.posts = [mock.add("New"), mock.add("Newer")]
    rig.told("some may have been missed", "notice")
    mock.fault = 410
    rig.told("gone for good")
    wait_for(lambda: rig.waits[-1] == math.inf)


@pytest.mark.parametrize(
    ("body", "words"),
    [(b"/etc/hostname", "not lead to an RSS or Atom feed"), (b" " * 2_000_001, "more than 2 MB")],
    ids=["a file's name", "too large"],
)
def test_what_is_no_feed_is_refused(rig, monkeypatch, body, words):
    monkeypatch.setattr(http, "LARGEST_REPLY", 2_000_000)
    mock = rig.mock(Rss)
    fill(mock, 1)
    mock.document = body
    rig.start(mock)
    rig.told(words)
