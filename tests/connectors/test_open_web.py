"""Mastodon, RSS and Atom."""

import gzip
import math
import time
import tracemalloc
import zlib
from contextlib import closing

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from earful.ingest import mastodon, rss
from earful.ingest.connector import Feed
from earful.ingest.fields import from_html
from earful.ingest.rss_xml import parse_feed
from earful.ingest.trouble import Refused
from earful.storage.write.erasure import at_stake
from earful.tasks.finding_authors import author_named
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
@example(["<![x]><![[<>", "&#", "9" * 5000])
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


@pytest.mark.parametrize(("sweep", "hours"), [("swept", 1), ("swept_far", 48)])
def test_a_post_that_mastodon_delivers_late_is_found(rig, monkeypatch, sweep, hours):
    mock = rig.mock(Mastodon)
    mock.add("Too old", age=8 * 86400)
    mock.add("On time", tags=["acme", "bolt"])
    mock.add("Another tag", tags=["bolt"])
    rig.start(mock, hashtags=["acme", "bolt", "unused"])
    rig.expect([("On time", "acme"), ("Another tag", "bolt")], "text, subject")
    mock.add("Late", age=hours * 3600)
    monkeypatch.setitem(mastodon.SWEEPS, sweep, (0, mastodon.SWEEPS[sweep][1]))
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
    mock.fault = None
    rig.expect(fill(mock, 1))
    wait_for(lambda: rig.health().notice is None)


def test_many_hashtags_stay_within_mastodons_limit_on_paging(rig):
    mock, feed = rig.mock(Mastodon), Feed("feed")  # this one raises at a 429
    feed.sleep = lambda seconds: setattr(rig, "skipped", rig.skipped + seconds)
    rig.skipped = -time.time() % 900
    tags = [f"tag{number}" for number in range(310)]
    options = mastodon.MastodonOptions(server=mock.url, hashtags=tags)
    with closing(mastodon.Mastodon(options, feed)) as connector:
        list(connector.read({}))
    assert mock.paging.total() == 310


def test_the_link_that_stands_for_a_quoted_post_is_left_out(rig):
    mock = rig.mock(Mastodon)
    link = '<a href="x"><span class="invisible">https://</span><span>m.example/1</span></a>'
    mock.add("", fields={"content": f'<p class="quote-inline">RE: {link}</p><p>So true</p>'})
    content = f'<p>Agreed<span class="quote-inline"><br/>RE: {link}</span></p><p>Fully</p>'
    mock.add("", fields={"content": content})
    rig.start(mock)
    rig.expect(["So true", "Agreed\nFully"])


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


def test_a_feed_that_stops_short_is_failing_and_is_then_read_whole(rig):
    mock = rig.mock(Rss)
    texts = [mock.add(f"Café {word}").text for word in ("oldest", "middle", "newest")]
    mock.cut_at = b"\xa9 middle"
    rig.start(mock)
    rig.told("stops before its end")
    assert rig.stored() == texts[2:]
    mock.cut_at = None
    rig.expect(texts)
    wait_for(lambda: rig.health().state == "collecting")


def test_the_first_posts_of_an_empty_feed_are_no_gap(rig):
    mock = rig.mock(Rss)
    rig.start(mock)
    rig.settle()
    with mock.changing:
        texts = fill(mock, 3)
    rig.expect(texts)
    assert rig.health().notice is None


def test_entries_without_ids_count_once_through_edits_and_shared_links(rig):
    def show(*entries):
        entry = "<item><link>https://shop.example/kettle</link><description>{}</description>"
        entry += "<pubDate>0{} Jan 2027 10:00:00 GMT</pubDate></item>"
        items = "".join(entry.format(*fields) for fields in entries)
        mock.document = f"<rss><channel>{items}</channel></rss>".encode()

    mock = rig.mock(Rss)
    show(("First", 1))
    rig.start(mock)
    rig.expect(["First"])
    show(("Second", 2), ("First", 1))
    rig.expect(["First", "Second"])
    show(("Second, edited", 2), ("First", 1))
    rig.expect(["First", "Second, edited"])
    show(("Second, edited again", 2))
    rig.expect(["First", "Second, edited again"])


def feed_with(text, entities=""):
    item = f"<item><guid>1</guid><description>{text}</description></item>"
    return f"<!DOCTYPE rss [\n{entities}\n]>\n<rss><channel>{item}</channel></rss>"


def read_once(mock):
    with closing(rss.Rss(rss.RssOptions(url=mock.url), Feed("feed"))) as connector:
        return [item["text"] for batch in connector.read({}) for item in batch.items]


ODD_XML = """
    <item> </item> <entry> </entry> <title> </title> <description> </description> <link> </link>
    <guid> </guid> <pubDate> </pubDate> <updated> </updated> <author> </author> <content> </content>
    <name> </name> <link/> <![CDATA[ ]]> <!-- &#0; &#xD800; &#x110000; &#99999999999; &amp; &x; &
    < > <![x]> http://[ 0000-00-00 9999-12-31T23:59:59-23:59 01_Jan_2027_10:00:00_+9999 é text
    <content_type="a/b"_mode="base64"> <content_type="xhtml"> <a_href="http://[">  <width> </width>
""".split()


@given(st.lists(st.sampled_from(ODD_XML)))
@example(["</width>"])
def test_no_entry_is_so_odd_that_it_stops_the_feed(parts):
    odd = "".join(parts).replace("_", " ")
    good = "<item><guid>good</guid><title>Kept</title></item>"
    document = f"<rss><channel>{good}<item>{odd}</item></channel></rss>"
    entries = parse_feed(document.encode(), "application/xml").entries
    assert rss.entry_items(entries, "http://feed.example/", Feed("feed"))[0]["text"] == "Kept"


def test_an_emoji_written_as_two_references_is_read(rig):
    mock = rig.mock(Rss)
    mock.document = feed_with("Fine &#55357;&#xDE00; &#55357; &#8364;").encode()
    assert read_once(mock) == ["Fine 😀 \ufffd €"]


def test_entities_are_expanded_one_level_deep(rig):
    mock = rig.mock(Rss)
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    mock.document = feed_with("&name; &e9;", f'<!ENTITY name "Caf&#233;">{laughs}').encode()
    [text] = read_once(mock)
    assert text.startswith("Café") and len(text) < 100


def zeros(megabytes):
    packer = zlib.compressobj(wbits=31, level=1)
    return b"".join(packer.compress(bytes(10**6)) for _ in range(megabytes)) + packer.flush()


ENTITIES = feed_with("&a;" * 10_000, f'<!ENTITY a "{"a" * 100_000}">')
UTF16 = '<?xml version="1.0" encoding="utf-16"?>'
TOO_MUCH = {
    "one entity 10,000 times": (lambda: ENTITIES.encode(), None, "entities that expand"),
    "the same in UTF-16": (
        lambda: (UTF16 + ENTITIES).encode("utf-16"),
        None,
        "entities that expand",
    ),
    "endless tags": (lambda: b"<rss>" + b"<a/>" * 500_000, None, "500,000 tags"),
    "endless entries": (lambda: b"<rss>" + b"<item>" * 20_001, None, "20,000 entries"),
    "a long base": (lambda: b'<feed xml:base="%s"/>' % (b"a" * 3000), None, "base address"),
    "gzip": (lambda: zeros(25), "gzip", "more than 20 MB"),
    "gzip twice": (lambda: gzip.compress(zeros(25)), "gzip, GZIP", "did not ask for"),
}


@pytest.mark.parametrize(("body", "encoding", "words"), TOO_MUCH.values(), ids=TOO_MUCH)
def test_a_small_reply_that_would_fill_the_memory_is_refused(rig, body, encoding, words):
    mock = rig.mock(Rss)
    mock.fault = 200, body(), {"Content-Encoding": encoding or "identity"}
    tracemalloc.start()
    try:
        with pytest.raises(Refused, match=words):
            read_once(mock)
        assert tracemalloc.get_traced_memory()[1] < 200_000_000
    finally:
        tracemalloc.stop()


def test_the_body_of_a_redirect_is_not_read(rig):
    mock = rig.mock(Rss)
    endless = (b"a" * 1000 for _ in iter(lambda: mock.closed.wait(0.01), True))
    mock.faults = [(302, endless, {"Location": "/feed"})]
    texts = fill(mock, 1)
    assert read_once(mock) == texts


def test_what_is_no_feed_is_refused(rig):
    mock = rig.mock(Rss)
    mock.document = b"feed.xml"
    rig.start(mock)
    rig.told("not lead to an RSS or Atom feed")


def test_a_mastodon_author_is_found_by_the_name_or_the_link_that_the_server_shows(rig):
    mock = rig.mock(Mastodon)
    local = mock.add("Local", fields={"account": {"acct": "user_a"}})
    mock.add("Remote", fields={"account": {"acct": "user_b@other.example"}})
    mock.add("Namesake", fields={"account": {"acct": "user_a@other.example"}})
    rig.start(mock)
    rig.expect(["Local", "Remote", "Namesake"])
    rig.settle()
    for typed, comments in [
        ("user_a", 1),
        ("@user_a", 1),
        ("@user_b@other.example", 1),
        (f"https://m.example/@user_a/{mock.id(local)}", 1),
        ("user_b", 0),
        ("User_A", 0),
    ]:
        with rig.engine.connect() as connection:
            named = author_named(connection, "feed", typed)
        assert at_stake(rig.engine, "feed", None, named.author).comments == comments
    assert named.similar[0] == "--author user_a" and "user@server" in named.advice
