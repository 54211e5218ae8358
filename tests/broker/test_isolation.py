"""A fault that is not a record's sets nothing aside, and a stuck batch is noticed."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest
from sqlalchemy.exc import DBAPIError

from earful.broker.inbox import Inbox
from earful.broker.messages import Message
from earful.config import Settings
from earful.storage.database import open_database
from earful.workers import progress
from earful.workers.monitoring import monitoring_roles
from earful.workers.score import Worker
from earful.workers.scoring_roles import scoring_roles
from tests.support.database import rows
from tests.support.machine import answer, free_port
from tests.support.trivial import TrivialAnalyzer


def message(id, extra=""):
    return Message("test", f'[{{"source": "s", "id": "{id}", "text": "+screen"{extra}}}]'.encode())


def run_sql(engine, statement):
    with engine.begin() as connection:
        connection.exec_driver_sql(statement)


def counts(engine):
    return rows(
        engine, "SELECT (SELECT count(*) FROM earful.comments), count(*) FROM earful.rejects"
    )


@pytest.fixture
def worker(engine):
    return Worker(engine, Settings(), TrivialAnalyzer())


def test_a_broken_model_or_table_is_not_blamed_on_the_records(engine, worker, monkeypatch):
    batch = [message(id) for id in range(5)]
    with monkeypatch.context() as patch:
        patch.setattr(TrivialAnalyzer, "read", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            worker.process(batch)
    run_sql(engine, "ALTER TABLE earful.aspects ADD CHECK (false)")
    with pytest.raises(DBAPIError):
        worker.process(batch)
    assert counts(engine) == [(0, 0)]


class Crash(BaseException):
    """Nothing in a worker catches it."""


def crashes_on(engine, batch, word, most):
    """Starts new workers, whose model ends them on `word`, and counts those that it ended."""

    class Fragile(TrivialAnalyzer):
        def read(self, texts, domains, source):
            if any(word in text for text in texts):
                raise Crash
            return super().read(texts, domains, source)

    for crashes in range(most):
        with suppress(Crash):
            Worker(engine, Settings(), Fragile()).process(batch)
            return crashes
    return most


def test_a_record_that_crashes_workers_is_set_aside_but_not_if_every_text_does(engine):
    batch = [message(1), message(2, ', "text": "fatal"'), message(3)]
    assert crashes_on(engine, batch, "fatal", 9) == 5
    assert rows(engine, "SELECT id FROM earful.comments ORDER BY id") == [("1",), ("3",)]
    ((reason, payload),) = rows(engine, "SELECT reason, payload FROM earful.rejects")
    assert (reason, json.loads(payload)["id"]) == ("it crashed or hung workers", "2")

    batch = [message(id)._replace(number=id) for id in (4, 5)]
    assert crashes_on(engine, batch, "", 7) == 7
    assert crashes_on(engine, batch, "fatal", 1) == 0
    assert counts(engine) == [(4, 1)]


def test_a_batch_that_several_workers_have_repeated_is_not_suspect(engine, caplog):
    for _ in range(4):
        Worker(engine, Settings(), TrivialAnalyzer()).process([message(1)])
    assert "one by one" not in caplog.text


@pytest.mark.parametrize("state", ["disk_full", "deadlock_detected", "query_canceled"])
def test_an_outage_that_meets_one_record_is_not_blamed_on_it(engine, worker, state):
    run_sql(
        engine,
        f"""
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE {state}; END $$;
        CREATE TRIGGER fail BEFORE INSERT ON earful.comments FOR EACH ROW WHEN (new.source = 's')
        EXECUTE FUNCTION fail()
        """,
    )
    with pytest.raises(DBAPIError):
        worker.process([message(1)])
    assert counts(engine) == [(0, 0)]


def test_a_receipt_and_its_comments_are_written_together_or_not_at_all(engine, worker):
    seen = []
    count = "SELECT count(*) FROM earful.comments"
    worker.process(
        [message(1)],
        lambda connection: seen.extend(
            [connection.exec_driver_sql(count).scalar(), *counts(engine)]
        ),
    )
    assert seen == [1, (0, 0)]


def test_a_reject_that_cannot_be_kept_leaves_its_origin(engine, worker):
    run_sql(engine, "ALTER TABLE earful.rejects ADD CHECK (payload <> 'unkeepable')")
    worker.process([Message("first", b"unkeepable"), Message("second", b"{"), message(1)])
    kept = rows(engine, "SELECT origin, payload FROM earful.rejects ORDER BY 1")
    assert (kept, counts(engine)) == ([("first", ""), ("second", "{")], [(1, 2)])


def test_extreme_values_stop_nothing_when_they_come_twice(database_url, monkeypatch):
    monkeypatch.setenv("PGTZ", "Europe/Paris")
    extremes = [
        ', "created_at": "1900-01-01T00:00:00Z"',
        f', "tags": {{"a": -{"9" * 4300}}}',
        *(f', "tags": {{"a": {"[" * depth}{"]" * depth}}}' for depth in (960, 980, 999)),
        ', "rating": 1e308',
    ]
    with open_database(Settings(database_url=database_url)) as engine:
        worker = Worker(engine, Settings(), TrivialAnalyzer())
        for _ in range(2):
            worker.process([message("good"), *map(message, range(len(extremes)), extremes)])
        stored = {id for (id,) in rows(engine, "SELECT id FROM reporting.comments")}
        kept = rows(engine, "SELECT payload FROM earful.rejects")
    assert {"good", "0"} <= stored
    assert len(stored | {json.loads(payload)["id"] for (payload,) in kept}) == 1 + len(extremes)


def test_a_bulk_batch_is_not_stalled_by_giving_way_but_is_by_hanging(monkeypatch):
    clock, stalled = SimpleNamespace(now=1000), []
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    timed = progress.Progress()

    def live_batch():
        with timed.batch("live"):
            clock.now += 100

    with timed.batch("bulk"), ThreadPoolExecutor(1) as pool:
        for idle in (0, 0, 7, 7):
            clock.now += idle
            pool.submit(live_batch).result()
            stalled.append(timed.stalled_for())
    assert (stalled, timed.stalled_for()) == ([0, 0, 7, 14], 0)


def test_a_worker_with_a_stuck_batch_fails_its_health_check(engine, worker, monkeypatch):
    inbox, settings = Inbox(engine), Settings(metrics_port=free_port())
    roles = scoring_roles(engine, settings, inbox, worker)
    (serve,), stop = monitoring_roles(engine, settings, inbox, roles), threading.Event()
    url = f"http://127.0.0.1:{settings.metrics_port}/health"
    with ThreadPoolExecutor(1) as pool:
        pool.submit(serve, stop)
        well = answer(url)
        monkeypatch.setattr(worker.progress, "stalled_for", lambda: 61)
        stuck = answer(url)
        stop.set()
    assert (well.status_code, stuck.status_code) == (200, 503)
    assert stuck.text == "Not consuming: a batch has taken 61 s so far.\n"
