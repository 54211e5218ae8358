import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from earful.broker.inbox import Inbox
from earful.broker.kafka import Kafka
from earful.config import Settings
from earful.errors import EarfulError
from earful.insights.changes import what_changed
from earful.learning import registry, rescoring
from earful.learning.live_model import LiveModel
from earful.learning.rescoring import Rescorer, catch_up
from earful.model.folder import BUNDLED, CONFIG
from earful.storage import alerts
from earful.storage.admin.workers import beat
from earful.storage.learning import rescoring as stored
from earful.storage.learning.labels import label_comment, take_back
from earful.storage.queries import counts as questions
from earful.storage.queries.filters import Filter
from earful.storage.write.erasure import blank_old_text
from earful.storage.write.store import store
from earful.types import Aspect, Comment, Deletion, Label
from tests.insights.test_totals import assert_all_agree
from tests.support.database import assert_totals_equal_recount, put, rows, snapshot
from tests.support.trivial import TrivialAnalyzer

START = datetime(2026, 3, 1, tzinfo=UTC)
MODELS = "SELECT model_version, count(*) FROM reporting.comments GROUP BY 1 ORDER BY 1"


class Gloomy(TrivialAnalyzer):
    """Reads every mark as a complaint, and calls `meanwhile` when it is handed its first batch."""

    version = "gloomy"

    def __init__(self, meanwhile=lambda: None):
        self.texts, self._meanwhile = [], meanwhile

    def read(self, texts, domains, source):
        if not self.texts:
            self._meanwhile()
        self.texts += texts
        return super().read([text.replace("+", "-") for text in texts], domains, source)


@pytest.fixture
def settings(tmp_path):
    return Settings(home=str(tmp_path / "home"), device="cpu")


@pytest.fixture
def rescorer(engine, settings, monkeypatch):
    monkeypatch.setattr(rescoring, "BATCH", 10)

    def rescorer(analyzer, settings=settings):
        return Rescorer(engine, settings, LiveModel(engine, settings, analyzer), threading.Event())

    return rescorer


def history(count, sources="s"):
    """Five to a day, so that a batch may end among comments of one time."""
    return [
        Comment(source, f"{n:03}", f"+topic{n % 7} says {n}", START + timedelta(n // 5))
        for n in range(count)
        for source in sources
    ]


def test_it_goes_on_where_it_was_stopped_and_reads_nothing_twice(engine, rescorer):
    put(engine, *history(43))
    run = rescorer(Gloomy()).run(Filter())
    assert next(run) == 10
    run.close()
    done = "SELECT min(id), count(*) FROM reporting.comments WHERE model_version = 'gloomy'"
    assert rows(engine, done) == [("033", 10)]
    assert_totals_equal_recount(engine)

    assert sum(rescorer(second := Gloomy()).run(Filter())) == len(second.texts) == 33
    assert rows(engine, "SELECT sum(positive), sum(negative) FROM reporting.daily") == [(0, 43)]
    assert list(rescorer(Gloomy()).run(Filter())) == []
    assert_all_agree(engine, Filter())


def test_a_batch_holds_little_text_and_only_what_was_asked_for(engine, rescorer, monkeypatch):
    monkeypatch.setattr(stored, "MOST_BYTES", 20)
    put(engine, *history(10, "st"))
    assert list(rescorer(Gloomy()).run(Filter("t", since=START + timedelta(1)))) == [2, 2, 1]


def test_what_happens_while_a_batch_is_scored_stands(engine, rescorer):
    def meanwhile():
        edit = Comment("s", "000", "~edited", START, revised_at=START)
        put(engine, edit, Deletion("s", True, "001"), Comment("s", "late", "+late", START))
        with engine.begin() as connection:
            praise = [Aspect(1, 7, "topic2", "positive")]
            label_comment(connection, "s", "002", Label("+topic2 says 2", praise))

    put(engine, *history(4))
    assert sum(rescorer(Gloomy(meanwhile)).run(Filter())) == 4
    found = "SELECT topic, polarity, model_version FROM reporting.aspects ORDER BY comment_id"
    assert rows(engine, found) == [
        ("edited", "neutral", "gloomy"),
        ("topic2", "positive", "gloomy"),
        ("topic3", "negative", "gloomy"),
        ("late", "negative", "gloomy"),
    ]
    assert_all_agree(engine, Filter())


def test_a_label_stands_and_taking_it_back_gives_the_live_models_reading(engine, rescorer):
    found = "SELECT term, polarity, corrected, model_version FROM reporting.aspects"
    put(engine, Comment("s", "1", text := "+lens cap", START))
    with engine.begin() as connection:
        label_comment(connection, "s", "1", Label(text, [Aspect(6, 9, "cap", "neutral")]))
    assert sum(rescorer(Gloomy()).run(Filter())) == 1
    assert rows(engine, found) == [("cap", "neutral", True, "gloomy")]
    with engine.begin() as connection:
        take_back(connection, "s", "1", text)
    assert rows(engine, found) == [("lens", "negative", False, "gloomy")]
    assert_all_agree(engine, Filter())


def test_counts_stay_exact_beside_workers_and_another_rescoring(engine, settings, rescorer):
    comments, model = history(45, "st"), LiveModel(engine, settings, Gloomy())
    put(engine, *comments)

    def write(seed):
        for turn, old in enumerate(Random(seed).sample(comments, 20)):
            edit = Comment(old.source, old.id, f"+edit {seed}", START, START + timedelta(turn))
            store(engine, [edit if turn % 3 else Deletion(old.source, True, old.id)], model.read)

    with ThreadPoolExecutor(4) as pool:
        running = [pool.submit(sum, rescorer(Gloomy()).run(Filter())) for _ in range(2)]
        list(pool.map(write, range(2)))
    assert sum(run.result() for run in running) <= len(comments)
    wrong = """
        SELECT id FROM reporting.comments c
        LEFT JOIN reporting.aspects a ON (a.source, comment_id) = (c.source, id)
        WHERE (text LIKE '+' || term || '%' AND polarity = 'negative') IS NOT TRUE
    """
    assert rows(engine, wrong) == []
    assert_totals_equal_recount(engine)
    assert_all_agree(engine, Filter())


def test_periods_compare_again_afterwards_despite_labels_and_alerts_survive(engine, rescorer):
    def model_changed():
        with questions.snapshot(engine) as connection:
            week = Filter(since=START + timedelta(3), until=START + timedelta(6))
            return what_changed(connection, week, START + timedelta(99)).model_changed

    put(engine, *history(29), Comment("s", "only", "-rare", START))
    with engine.begin() as connection:
        label_comment(connection, "s", "020", Label("+topic6 says 20", []))
        alerts.begin(connection, alerts.Incident("new", "rare", None, 1, 9, 0, START, START), ())
    run = rescorer(Gloomy()).run(Filter())
    next(run)
    assert model_changed()
    sum(run)
    assert not model_changed()
    assert rows(engine, "SELECT topic FROM earful.alerts") == [("rare",)]


def test_it_gives_way_only_to_workers_that_are_behind(engine, rescorer, monkeypatch):
    monkeypatch.setattr(rescoring, "LATE", 0)
    inbox, asked = Inbox(engine), rescorer(Gloomy())
    inbox.publish(history(1), "live")
    assert not asked.workers_are_behind()  # there is none
    with engine.begin() as connection:
        beat(connection, "one", "gloomy", "cpu", 0, None)
        connection.exec_driver_sql("UPDATE earful.workers SET seen_at = 'tomorrow'::date + 1")
    inbox.publish(history(1), "bulk")
    assert asked.workers_are_behind()
    inbox.deliver(len)
    assert not asked.workers_are_behind()


@pytest.mark.kafka
def test_on_kafka_it_sees_what_waits_in_the_live_lane(engine, rescorer, kafka_settings):
    put(engine, *history(3))
    with Kafka(engine, kafka_settings) as kafka, rescorer(Gloomy(), kafka_settings) as asked:
        for lane, late in (("bulk", [False, False]), ("live", [False, True])):
            for comment in history(4):  # two of them share a partition
                kafka.publish([comment], lane)
            assert [kafka.live_is_late(0), kafka.live_is_late(0)] == late
        assert sum(asked.run(Filter())) == 3


def test_it_does_not_settle_for_a_model_that_is_not_live(engine, settings):
    model = LiveModel(engine, settings, Gloomy())
    with engine.begin() as connection:
        registry.record_model(connection, "lost", "imported", None, "0", 0)
        registry.record_activation(connection, "lost", "setting")
    with pytest.raises(EarfulError, match="Cannot load the live model"):
        next(Rescorer(engine, settings, model, threading.Event()).run(Filter()))


def test_the_days_that_alerts_need_follow_the_live_model_unasked(
    engine, settings, analyzer, caplog
):
    now = datetime.now(UTC)
    put(engine, *(Comment("s", str(n), "Great camera", now - timedelta(n)) for n in (0, 14, 18)))
    LiveModel(engine, settings, analyzer)
    with caplog.at_level("INFO", "earful"):
        catch_up(engine, settings, threading.Event())
    assert "Rescoring 2 comments" in caplog.text
    assert "Rescored 2 comments" in caplog.text
    assert dict(rows(engine, MODELS)) == {analyzer.version: 2, "marks": 1}


def test_a_rollback_and_rescoring_restore_the_old_results(earful, engine, settings, analyzer):
    folder = shutil.copytree(BUNDLED, earful.folder / "deaf")
    config = json.loads((folder / CONFIG).read_text()) | {"version": "deaf", "threshold": 1.0}
    (folder / CONFIG).write_text(json.dumps(config))
    now, text = datetime.now(UTC), "The screen is gorgeous but the battery is awful"
    comments = [Comment("s", str(n), text, now - timedelta(n)) for n in (1, 2, 99)]
    store(engine, comments, LiveModel(engine, settings, analyzer).read)
    blank_old_text(engine, 30)
    before = snapshot(engine)

    with engine.begin() as connection:
        version = registry.add(connection, folder, "imported")
        registry.activate(connection, settings, version, "setting")
    assert earful("rescore").splitlines() == [
        "Rescored 2 with model deaf.",
        "  1 left alone, since retention has removed the text.",
    ]
    assert rows(engine, "SELECT DISTINCT comment_id FROM reporting.aspects") == [("99",)]

    with engine.begin() as connection:
        registry.activate(connection, settings, analyzer.version, "rollback")
    earful("rescore")
    after = snapshot(engine)
    # Confidence may differ in its last digits from one batch to another.
    for view in (before, after):
        view["aspects"] = [row[:9] + row[10:] for row in view["aspects"]]
    assert after == before
