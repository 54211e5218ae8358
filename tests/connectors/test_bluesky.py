import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from earful.ingest.keywords import Keywords
from earful.storage.write.erasure import erase
from earful.tasks.finding_authors import author_named
from tests.connectors.mocks.base import iso
from tests.connectors.mocks.bluesky import DID, POSTS, Bluesky
from tests.connectors.rig import fill
from tests.support.database import put, rows
from tests.support.machine import wait_for


@pytest.fixture
def mock(rig):
    return rig.mock(Bluesky)


def close_account(mock, did, status):
    mock.emit("account", did, account={"did": did, "seq": 1, "active": False, "status": status})


def run_until(rig, mock, texts, **options):
    collector = rig.start(mock, **options)
    rig.expect(texts)
    rig.settle()
    collector.stop()


def test_only_deletions_of_kept_posts_are_passed_on_even_before_they_are_stored(rig, mock):
    mock.commit("create", "earlier", "acme, gone later")
    mock.commit("create", "a", "acme, by one who leaves", did="did:plc:leaves")
    mock.commit("create", "b", "acme, by one who pauses", did="did:plc:pauses")
    collector = rig.start(mock)
    wait_for(lambda: len(rig.published) == 3)
    rig.settle()
    collector.stop()  # and no worker has run

    mock.commit("create", "brief", "acme, gone at once")
    for rkey in ("brief", "earlier", "never kept"):
        mock.commit("delete", rkey)
    close_account(mock, "did:plc:leaves", "deleted")
    close_account(mock, "did:plc:unknown", "deleted")
    close_account(mock, "did:plc:pauses", "deactivated")
    mock.add("acme, the last")
    run_until(rig, mock, ["acme, by one who pauses", "acme, the last"])
    assert len(rows(rig.engine, "SELECT * FROM earful.tombstones WHERE kind = 'author'")) == 1
    keys = rows(rig.engine, "SELECT key FROM earful.tombstones WHERE kind = 'comment'")
    assert len(keys) == 3 and "did:" not in str(keys)
    assert rows(rig.engine, "SELECT count(*) FROM earful.feed_items") == [(2,)]


def test_an_edit_is_followed_even_away_from_the_keywords(rig, mock):
    mock.commit("create", "a", "acme +screen", age=600, langs=["en-US"])
    rig.start(mock)
    rig.expect([f"at://{DID}/{POSTS}/a"], "id")
    [created] = rig.stored("created_at")
    assert created.timestamp() == pytest.approx(mock.events[0][0], abs=0.01)
    mock.commit("update", "never kept", "Something else")
    mock.commit("update", "a", "Second thoughts")
    rig.expect([("Second thoughts", "acme", created)], "text, subject, created_at")


def test_old_posts_that_come_again_are_not_counted_as_of_today(rig, mock):
    last_year = iso(time.time() - 365 * 86400)
    mock.commit("create", "a", "acme, backdated", createdAt=last_year)
    mock.emit("sync")
    mock.commit("create", "a", "acme, backdated", createdAt=last_year)
    mock.commit("create", "b", "acme, truly old", createdAt=last_year)
    rig.start(mock)
    wanted = [("acme, backdated", True), ("acme, truly old", False)]
    rig.expect(wanted, "text, created_at > now() - interval '1 day'")


def test_posts_that_do_not_follow_a_sync_are_deleted_even_across_a_restart(rig, mock):
    texts = {rkey: f"acme, {rkey}" for rkey in ("stays", "voided", "edited")}
    for rkey, text in texts.items():
        mock.commit("create", rkey, text, age=1500)
    mock.commit("create", "other", "acme, by another", did="did:plc:other", age=1500)
    mock.emit("sync", age=1200)
    mock.commit("create", "stays", texts["stays"], age=1200)
    mock.commit("create", "edited", "Off the keyword", age=1200)
    rig.after_publishing = lambda collector: "Off the" in str(rig.published) and collector.crash()
    collector = rig.start(mock)
    wait_for(collector.stopping.is_set)
    collector.stop()
    rig.after_publishing = lambda collector: None
    run_until(rig, mock, [texts["stays"], "Off the keyword", "acme, by another"])


def test_nothing_names_an_erased_author_even_if_they_go_on_posting(rig, mock):
    mock.commit("create", "a", "acme, erased", did="did:plc:ann")
    mock.commit("create", "b", "acme, erased alone", did="did:plc:bo")
    rig.start(mock)
    rig.expect(["acme, erased", "acme, erased alone"])
    rig.settle()
    with rig.engine.begin() as connection:
        erase(connection, "feed", None, author_named(connection, "feed", "did:plc:ann").author)
        erase(connection, "feed", f"at://did:plc:bo/{POSTS}/b", None)
    mock.commit("create", "c", "acme, again", did="did:plc:ann")
    mock.commit("update", "b", "acme, again", did="did:plc:bo")
    rig.expect(fill(mock, 1))
    assert len(rig.published) == 3
    assert not put(rig.engine, *(replace(c, author=None) for c in rig.published)).new
    tables = rows(rig.engine, "SELECT tablename FROM pg_tables WHERE schemaname = 'earful'")
    everything = str([rows(rig.engine, f"SELECT * FROM earful.{table}") for (table,) in tables])
    assert "plc:ann" not in everything and "plc:bo" not in everything


def test_filters(rig, mock):
    for text, langs in [
        ("The ACME Loop!", ["en-GB"]),
        ("#bolt", []),
        ("acme loop", ["de"]),
        ("bolt giveaway", ["en"]),
        ("acme alone, bolted", ["en"]),
    ]:
        mock.commit("create", text, text, langs=langs)
    keywords = {"Loop": ["acme loop"], "Rival": ["bolt"]}
    rig.start(mock, keywords=keywords, exclude=["giveaway"], languages=["en"])
    rig.settle()
    rig.expect([("The ACME Loop!", "Loop"), ("#bolt", "Rival")], "text, subject")


def test_it_resumes_by_sequence_number(rig, mock):
    run_until(rig, mock, fill(mock, 2))
    rig.start(mock)
    rig.expect([*rig.stored(), *fill(mock, 1, start=2)])
    assert int(mock.requests[0].get("cursor")) > 10**15
    assert 504 <= int(mock.requests[-1].get("cursor")) < 501 + len(mock.events)


@pytest.mark.parametrize("change", ["another host", "a rebuilt host"])
def test_it_resumes_by_time_where_the_number_means_nothing(rig, change):
    mock = rig.mock(Bluesky, first_seq=90_000)
    texts = fill(mock, 2)
    run_until(rig, mock, texts)
    if change == "another host":
        mock = rig.mock(Bluesky, first_seq=89_990)
    else:
        wait_for(lambda: not mock.connections)
        mock.events, mock.first_seq = [], 1
    for number in range(40):
        texts.append(f"acme meanwhile {number}")
        mock.commit("create", f"m{number}", texts[-1])
    run_until(rig, mock, texts)


def test_a_gap_beyond_the_look_back_is_reported(rig, mock):
    texts = fill(mock, 1)
    run_until(rig, mock, texts)
    mock.add("acme, out of reach")
    mock.oldest = len(mock.events)
    run_until(rig, mock, [*texts, mock.add("acme, within reach").text])
    assert "were missed" in rig.health().notice


@pytest.mark.parametrize(
    ("keyword", "text", "found"),
    [
        ("acme", "@Acme's #ACME", True),
        ("acme", "Acme™ rocks", True),
        ("acme", "𝐀𝐜𝐦𝐞", True),
        ("acme", "acmes, pacme, acme_x", False),
        ("some brand", "Some\n brand.", True),
        ("some brand", "brand some", False),
        ("c++", "I like C++!", True),
        ("c++", "I like C", False),
        ("#acme", "plain acme", False),
        ("ben's", "Ben’s", True),
        ("café", "CAFE\u0301", True),
        ("a.b", "axb a b", False),
    ],
)
def test_keywords_are_whole_words_in_any_case(keyword, text, found):
    assert (Keywords([(keyword, "hit")]).find(text) == "hit") == found


phrases = st.lists(st.text("ab", min_size=1, max_size=2), min_size=1, max_size=2).map(" ".join)


@given(st.lists(phrases, min_size=1, max_size=6), st.text("abAB ,", max_size=30))
def test_the_quick_search_agrees_with_the_plain_one(keywords, text):
    plain = (k for k in keywords if re.search(rf"\b{k.replace(' ', ' +')}\b", text, re.I))
    assert Keywords((k, k) for k in keywords).find(text) == next(plain, None)
