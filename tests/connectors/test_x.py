import time

import pytest

from earful.config import Settings
from earful.errors import EarfulError
from earful.ingest.registry import read_sources
from earful.ingest.x import connector, search
from tests.connectors.mocks.x import WEEK, XSearch, XStream, id_at, problem
from tests.connectors.rig import fill, source
from tests.support.database import rows
from tests.support.machine import wait_for

pytestmark = pytest.mark.usefixtures("within_one_day")
LONG = "acme " + "is fine & dandy " * 30


def streaming(rig, mock, **options):
    collector = rig.start(mock, **options)
    wait_for(lambda: mock.streams)
    rig.settle()
    return collector


def hear_for_a_second(rig):
    later = time.time() + 1  # a search's start is cut to the second
    wait_for(lambda: rig.health().checked_at.timestamp() > later)
    rig.settle()


def next_day(rig):
    rig.sql("""
        UPDATE earful.feed_spending SET day = (SELECT min(day) - 1 FROM earful.feed_spending)
        WHERE day = (SELECT max(day) FROM earful.feed_spending)
    """)


@pytest.mark.parametrize(("kind", "renamed"), [(XStream, False), (XSearch, False), (XSearch, True)])
def test_a_long_post_its_edit_and_a_retweet_are_one_comment(rig, kind, renamed):
    mock = rig.mock(kind)
    mock.renamed = renamed
    first = mock.add(LONG + "+battery", age=600)
    rig.start(mock)
    rig.settle()
    edit = mock.add(LONG + "-battery", edit_of=first)
    mock.add(f"RT @someone: {LONG}"[:139] + "…", retweet_of=edit)
    mock.add("acme, the last")
    rig.expect([LONG + "-battery", "acme, the last"])
    assert rows(rig.engine, "SELECT comment_id, polarity FROM reporting.aspects") == [
        (mock.id(first), "negative")
    ]
    assert min(rig.stored("created_at")).timestamp() == pytest.approx(first.at, abs=0.01)


def test_an_edit_that_overtakes_its_post_stands(rig):
    mock = rig.mock(XStream)
    streaming(rig, mock)
    first = mock.add("acme one", age=60, streamed=False)
    mock.add("acme two", edit_of=first)
    mock.push({"data": mock.data(first), "errors": [problem("partial")]})
    mock.add("acme, the last")
    rig.expect(["acme two", "acme, the last"])
    assert len(rig.published) == 3


def test_rules_are_kept_in_step_and_those_of_others_left_alone(rig):
    mock = rig.mock(XStream)
    values = {"gone": "earful:feed", "theirs": "earful:feed2", "(bolt) -is:retweet": "theirs"}
    mock.rules = [{"id": tag, "value": value, "tag": tag} for value, tag in values.items()]
    streaming(rig, mock, query={"Acme": "acme", "Bolt": "bolt"})
    kept = ["theirs", "(bolt) -is:retweet", "(acme) -is:retweet"]
    assert [rule["value"] for rule in mock.rules] == kept
    for text in ("theirs", "bolt", "bolt or acme"):
        mock.add(text)
    rig.expect([("bolt", "Bolt"), ("bolt or acme", "Acme")], "text, subject")
    assert rig.health().spent_today == 3
    assert "not this source's (1)" in rig.health().notice


def test_a_bad_rule_is_named(rig):
    rig.start(rig.mock(XStream), query="bad:operator")
    rig.told("X refused the rule (bad:operator) -is:retweet (No operator)")


@pytest.mark.parametrize("ending", ["cut", "announced", "silent"])
def test_what_the_stream_missed_is_found_by_search(rig, ending):
    mock = rig.mock(XStream)
    streaming(rig, mock, timeout_seconds=0.5 if ending == "silent" else 30)
    texts = [mock.add(f"acme {number}", streamed=False).text for number in range(120)]
    if ending == "silent":
        mock.heartbeat = False
    else:
        mock.push(None if ending == "cut" else {"errors": [problem("operational-disconnect")]})
    rig.expect(texts)
    assert rig.waits[0] == 0


def test_a_restart_does_not_buy_again_what_the_stream_gave(rig, monkeypatch):
    monkeypatch.setattr(search, "LAG_SECONDS", 0)
    mock = rig.mock(XStream)
    collector = streaming(rig, mock)
    texts = fill(mock, 20)
    rig.expect(texts)
    hear_for_a_second(rig)
    collector.stop()
    texts.append(mock.add("acme, while it was down", streamed=False).text)
    rig.start(mock)
    rig.expect(texts)
    assert mock.billed == 1


def test_heartbeats_read_after_a_hold_up_vouch_for_nothing(rig, monkeypatch):
    monkeypatch.setattr(search, "LAG_SECONDS", 0)
    monkeypatch.setattr(connector, "LONGEST_PAUSE", 0)
    mock = rig.mock(XStream)
    streaming(rig, mock)
    missed = mock.add("acme, after X gave up on a slow reader", streamed=False)
    hear_for_a_second(rig)
    mock.push(None)
    rig.expect([missed.text])


def test_the_budget_holds_across_restarts_and_the_present_comes_first(rig):
    mock = rig.mock(XSearch)
    texts = fill(mock, 300)
    for _ in range(2):
        collector = rig.start(mock, posts_per_day=130)
        wait_for(lambda: rig.health().running)
        rig.told("budget of 130 posts is spent")
        collector.stop()
    assert mock.billed == rig.health().spent_today == 130

    texts += fill(mock, 20, start=300)
    next_day(rig)
    rig.start(mock, posts_per_day=130)
    rig.expect(texts[-260:])
    next_day(rig)
    rig.expect(texts)
    assert mock.billed == len(texts)


def test_a_gap_that_has_partly_aged_out_is_read_as_far_as_search_reaches(rig):
    mock = rig.mock(XSearch)
    mock.add("acme, too old", age=WEEK + 60)
    text, read = mock.add("acme, in reach", age=86400).text, mock.add("acme, read", age=3600)
    gap = {"whole": time.time() - 2 * WEEK, "until_id": mock.id(read)}
    rig.plant(mock, {"(acme) -is:retweet": {"whole": time.time() - 60, "gaps": [gap]}})
    rig.start(mock)
    rig.expect([text])
    assert "may have been missed" in rig.health().notice


def test_a_spent_budget_closes_the_stream(rig):
    mock = rig.mock(XStream)
    streaming(rig, mock, posts_per_day=20)
    texts = fill(mock, 20)
    rig.told("budget of 20 posts is spent")
    wait_for(lambda: not mock.streams)
    rig.expect(texts)
    assert sum(request.path.endswith("stream") for request in mock.requests) == 1


def test_queries_share_a_short_budget(rig):
    mock = rig.mock(XSearch)
    mock.add("bolt")
    fill(mock, 300)
    rig.start(mock, query={"a": "acme", "b": "bolt"}, posts_per_day=200)
    rig.told("is spent")
    assert "bolt" in rig.stored()


@pytest.mark.parametrize("away", [0, WEEK + 86400])
def test_a_cursor_older_than_search_is_dropped_and_only_a_true_gap_reported(rig, away):
    mock = rig.mock(XSearch)
    old = str(id_at(time.time() - 2 * WEEK))
    gaps = [{"whole": time.time() - 3 * WEEK, "since_id": "20", "until_id": old}] if away else []
    rig.plant(
        mock,
        {"(acme) -is:retweet": {"since_id": old, "whole": time.time() - away - 60, "gaps": gaps}},
    )
    texts = fill(mock, 2)
    rig.start(mock)
    rig.expect(texts)
    rig.settle()
    assert ("may have been missed" in (rig.health().notice or "")) == bool(away)
    assert rig.health().problem is None


def test_the_recheck_follows_deletions_and_edits(rig):
    mock = rig.mock(XSearch)
    posts = [mock.add(f"acme {number}", age=60) for number in range(130)]
    rig.start(mock, query={"Acme": "acme"})
    rig.expect([post.text for post in posts])
    mock.posts.remove(posts[0])
    edit = mock.add("No longer a match", edit_of=posts[1])
    rig.age_checks()
    rig.expect([(post.text, "Acme") for post in [edit, *posts[2:]]], "text, subject")
    rig.settle()
    assert mock.billed == rig.health().spent_today == 130 + 129 + 1


def test_the_recheck_keeps_to_its_share(rig):
    mock = rig.mock(XSearch)
    texts = fill(mock, 30)
    rig.start(mock, posts_per_day=100, recheck_share=0.2)
    rig.expect(texts)
    rig.settle()
    rig.age_checks()
    rig.told("does not cover a daily re-check", "notice")
    assert mock.billed == 30 + 20


@pytest.mark.parametrize(
    ("status", "body", "words", "pauses"),
    [
        (401, {"code": 89, "message": "Expired."}, "(401: Expired). Put a valid bearer", [900]),
        (402, problem("credits-depleted"), "no credit left", [900]),
        (403, problem("client-forbidden"), "Check the app's plan", [900]),
        (429, problem("usage-capped"), "usage cap", [900]),
        (429, problem("streaming-connection"), "another connection", [60, 120, 240, 480, 960, 960]),
        (503, {}, "is failing", [5, 10, 20, 40, 80, 160, 320, 320]),
    ],
)
def test_each_refusal_of_the_stream_has_its_advice_and_its_wait(rig, status, body, words, pauses):
    mock = rig.mock(XStream)
    answer, healthy = mock.answer, {"x-rate-limit-remaining": "49", "x-rate-limit-reset": "9" * 10}
    mock.answer = lambda asked: (
        (status, body, healthy) if asked.path.endswith("stream") else answer(asked)
    )
    rig.start(mock)
    rig.told(words)
    wait_for(lambda: len(rig.waits) >= len(pauses))
    assert rig.waits[: len(pauses)] == pauses


def test_two_sources_cannot_share_one_stream(rig):
    mock = rig.mock(XStream)
    with pytest.raises(EarfulError, match="`a` and `b` clash: X gives an app one stream"):
        read_sources(Settings(sources={"a": source(mock), "b": source(mock)}))
    assert read_sources(Settings(sources={"a": source(mock), "b": source(mock, mode="search")}))
