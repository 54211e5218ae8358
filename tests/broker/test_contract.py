"""What both brokers promise."""

import json
import threading

import pytest

from earful.broker import messages as decoding
from earful.broker.publisher import open_publisher
from earful.config import Settings
from earful.types import MAX_TEXT, Comment, Deletion
from tests.support.database import assert_totals_equal_recount, rows
from tests.support.machine import wait_for
from tests.support.pipeline import Pipeline
from tests.support.trivial import TrivialAnalyzer


@pytest.fixture(params=["inbox", pytest.param("kafka", marks=pytest.mark.kafka)])
def pipeline(request, engine, tmp_path):
    settings = request.getfixturevalue("kafka_settings") if request.param == "kafka" else Settings()
    settings.home = str(tmp_path)
    with open_publisher(engine, settings) as publisher:
        yield Pipeline(engine, settings, publisher)


def comments(ids):
    return [Comment("s", str(id), f"+topic{id % 7}") for id in ids]


def test_what_is_published_waits_and_then_counts_once(pipeline):
    longest = [Comment("s", f"long{n}", "\x01" * MAX_TEXT) for n in range(3)]
    pipeline.publisher.publish([Deletion("s", True, "0")], "live")
    for lane in ("live", "bulk"):
        pipeline.publisher.publish(comments(range(600)) + longest, lane)
    assert pipeline.publisher.backlog() > 6
    with pipeline.worker(), pipeline.worker():
        pipeline.wait_until_empty()
    assert set(pipeline.stored()) == {*map(str, range(1, 600)), "long0", "long1", "long2"}
    assert_totals_equal_recount(pipeline.engine)


def test_edits_without_a_revision_win_by_time_and_old_texts_undo_nothing(pipeline, monkeypatch):
    # A comment and its edit then go in messages of their own, one right after the other.
    monkeypatch.setattr(decoding, "MOST_RECORDS", 1)

    def send(*versions):
        texts = [
            Comment("s", str(id), f"{version} {id}") for id in range(50) for version in versions
        ]
        pipeline.publisher.publish(texts, "live")
        pipeline.wait_until_empty()
        return {
            text.split()[0] for (text,) in rows(pipeline.engine, "SELECT text FROM earful.comments")
        }

    with pipeline.worker():
        assert send("first") == {"first"}
        assert send("second", "third") == {"third"}
        assert send("first", "second") == {"third"}


def test_a_batch_that_fails_comes_again(pipeline):
    def fail(_):
        raise ZeroDivisionError

    pipeline.publisher.publish(comments(range(10)), "live")
    with pipeline.worker(fail) as running:
        wait_for(lambda: any(role.done() for role in running))
    with pytest.raises(ZeroDivisionError):
        [role.result() for role in running]
    assert (pipeline.publisher.backlog(), pipeline.stored()) == (1, {})
    with pipeline.worker():
        pipeline.wait_until_empty()
    assert len(pipeline.stored()) == 10


def test_history_does_not_hold_up_the_present(pipeline):
    served, ahead = threading.Event(), []

    def slow_history(messages):
        if any(b'"now"' in message.payload for message in messages):
            ahead.append(len(pipeline.stored()))
            served.set()
        served.wait(0.5)

    pipeline.publisher.publish(comments(range(100_000)), "bulk")
    with pipeline.worker(slow_history):
        wait_for(pipeline.stored)
        pipeline.publisher.publish([Comment("s", "now", "+screen")], "live")
        assert served.wait(60)
    assert ahead[0] < 50_000


def test_a_live_comment_waits_for_no_bulk_batch(pipeline):
    begun, freed = threading.Event(), threading.Event()

    def hold_history(messages):
        if messages[0].lane == "bulk":
            begun.set()
            freed.wait(120)

    pipeline.publisher.publish(comments(range(10_000)), "bulk")
    with pipeline.worker(hold_history):
        try:
            assert begun.wait(60)
            pipeline.publisher.publish([Comment("s", "now", "+screen")], "live")
            assert list(wait_for(pipeline.stored)) == ["now"]
        finally:
            freed.set()


def test_a_batch_that_fails_comes_again_though_a_later_one_was_stored(pipeline):
    def fail_when_overtaken(messages):
        if first.setdefault("payload", messages[0].payload) in [m.payload for m in messages]:
            wait_for(pipeline.stored)
            raise ZeroDivisionError

    first = {}
    long = [Comment("s", str(id), "x" * MAX_TEXT) for id in range(12)]
    pipeline.publisher.publish(long, "bulk")
    with pipeline.worker(fail_when_overtaken) as running:
        wait_for(lambda: any(role.done() for role in running))
    assert 0 < len(pipeline.stored()) < 12
    with pipeline.worker():
        pipeline.wait_until_empty()
    assert len(pipeline.stored()) == 12


def test_authors_are_hashed_before_they_are_published(pipeline):
    seen = []
    pipeline.publisher.publish([Comment("s", "1", "hello", author="someone")], "live")
    with pipeline.worker(seen.extend):
        pipeline.wait_until_empty()
    assert json.loads(seen[0].payload)[0]["author"].startswith("hash:")


class Choking(TrivialAnalyzer):
    def read(self, texts, *arguments, **options):
        if "choke" in texts:
            raise ZeroDivisionError("in the model")
        return super().read(texts, *arguments, **options)


def test_a_record_that_raises_at_any_stage_costs_only_itself(pipeline, monkeypatch):
    def parse(fields, *arguments, parse=decoding.parse_record):
        if fields["id"] == "parse":
            raise RecursionError("in the parser")
        return parse(fields, *arguments)

    monkeypatch.setattr(decoding, "parse_record", parse)
    with pipeline.engine.begin() as connection:
        connection.exec_driver_sql("ALTER TABLE earful.comments ADD CHECK (id <> 'write')")
    bad = [
        Comment("s", id, text, author="someone")
        for id, text in (("parse", "+screen"), ("score", "choke"), ("write", "+screen"))
    ]
    pipeline.publisher.publish([*comments(range(9)), *bad, *comments(range(9, 20))], "live")
    with pipeline.worker(analyzer=Choking()):
        pipeline.wait_until_empty()
    assert set(pipeline.stored()) == set(map(str, range(20)))
    kept = rows(pipeline.engine, "SELECT payload, reason FROM earful.rejects")
    assert {json.loads(payload)["id"]: reason.split(":")[0] for payload, reason in kept} == {
        "parse": "it raised RecursionError",
        "score": "it raised ZeroDivisionError",
        "write": "it raised CheckViolation",
    }
    assert "someone" not in str(kept)
    assert_totals_equal_recount(pipeline.engine)
