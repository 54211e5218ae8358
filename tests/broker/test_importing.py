"""An import has several chunks under way, and may leave them to a running worker."""

import threading

import pytest

from earful.broker.inbox import Inbox
from earful.config import Settings
from earful.ingest import chunks
from earful.learning import registry
from earful.storage.admin.workers import beat
from earful.tasks import importing
from earful.types import Comment, Deletion
from tests.support.database import rows
from tests.support.trivial import TrivialAnalyzer


@pytest.fixture
def run_import(engine, monkeypatch):
    monkeypatch.setattr(registry, "Analyzer", TrivialAnalyzer)
    monkeypatch.setattr(chunks, "MOST_ITEMS", 2)

    def run(*records):
        stop = threading.Event()
        send = importing.sender(engine, Settings(), Inbox(engine), stop)
        return importing.import_records(engine, send, records, int, stop)

    return run


def comments(ids):
    return [Comment("s", id, "+screen") for id in ids]


def test_the_tally_sees_the_chunk_before(run_import, engine):
    tally = run_import(*comments("abbcd"), Deletion("s", True, "e"), *comments("ef"))
    assert (tally.new, tally.known, tally.deletions) == (5, 2, 1)
    assert rows(engine, "SELECT count(*) FROM reporting.comments") == [(5,)]


def test_a_worker_that_died_is_not_waited_for(run_import, engine, monkeypatch):
    monkeypatch.setattr(importing, "PATIENCE_SECONDS", 0)
    with engine.begin() as connection:
        beat(connection, "gone", "marks", "cpu", 0, None)
    run_import(*comments("abcde"))
    assert rows(engine, "SELECT count(*) FROM reporting.comments") == [(5,)]


@pytest.mark.parametrize(("length", "taken"), [(10, 100), (100_000, 2)])
def test_a_batch_is_cut_by_size_and_not_by_count(engine, length, taken):
    inbox, batch = Inbox(engine), []
    for id in range(taken + 2):
        inbox.publish([Comment("s", f"{id:03}", "x" * length)], "live")
    inbox.deliver(batch.extend, taken * (length + 37) - 1)
    assert (len(batch), inbox.backlog()) == (taken, 2)
