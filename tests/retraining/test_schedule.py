import threading
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from msgspec.structs import replace

from earful.config import Settings, read_settings
from earful.cron import next_time
from earful.errors import EarfulError, Stopped
from earful.learning.schedule import on_duty, tick
from earful.learning.status import retraining_status
from earful.model import analyzer
from earful.storage.learning.labels import save_labels
from earful.storage.learning.runs import run_lock
from earful.storage.state import use_time_zone
from tests.retraining.common import reviews
from tests.support.database import rows

PARIS = ZoneInfo("Europe/Paris")


@pytest.mark.parametrize(
    ("expression", "after", "expected"),
    [
        ("0 3 * * 0", "2026-06-01", ["06-07 03:00", "06-14 03:00"]),  # Sundays
        ("0 3 * * 7", "2026-06-01", ["06-07 03:00"]),
        ("0 3 * * 1-5", "2026-06-05", ["06-05 03:00", "06-08 03:00"]),
        ("0 3 10 * fri", "2026-06-01", ["06-05 03:00", "06-10 03:00", "06-12 03:00"]),
        ("30 2 * * *", "2026-03-29", ["03-29 03:00", "03-30 02:30"]),  # a time that is skipped
        ("30 2 * * *", "2026-10-25", ["10-25 02:30", "10-26 02:30"]),  # and one that comes twice
        ("@weekly", "2026-06-01", ["06-07 00:00"]),
    ],
)
def test_cron_has_its_usual_meaning(expression, after, expected):
    moment = datetime.fromisoformat(after).replace(tzinfo=PARIS)
    for time in expected:
        moment = next_time(expression, moment.astimezone(UTC), PARIS)
        assert f"{moment:%m-%d %H:%M}" == time


def test_a_run_in_an_hour_that_comes_twice_is_not_due_again():
    ten_past_two_again = datetime(2026, 10, 25, 1, 10, tzinfo=UTC)
    assert next_time("30 2 * * *", ten_past_two_again, PARIS).day == 26


@pytest.mark.parametrize("expression", ["nightly", "0 0 3 * * *", "0 25 * * *", "0 0 31 2 *"])
def test_a_bad_expression_is_named(expression, monkeypatch):
    monkeypatch.setenv("EARFUL_RETRAIN_SCHEDULE", expression)
    with pytest.raises(EarfulError, match="`retrain_schedule` is"):
        read_settings()


@pytest.fixture
def look(engine, settings):
    """One tick, perhaps after some years of downtime. Gives every verdict so far."""

    def once(missed=False, stop=None, **changes):
        if missed:
            with engine.begin() as connection:
                connection.exec_driver_sql("UPDATE earful.schedule SET done_until = '2020-01-01'")
        yearly = replace(settings, **{"retrain_schedule": "17 3 29 2 *"} | changes)
        tick(engine, yearly, stop or threading.Event())
        return [v for (v,) in rows(engine, "SELECT verdict FROM earful.runs ORDER BY number")]

    return once


def status(engine):
    with engine.connect() as connection:
        return retraining_status(connection)


def test_missed_runs_are_made_up_once_and_need_new_labels(staged, look, engine):
    with engine.begin() as connection:
        use_time_zone(connection, "Asia/Tokyo")
    assert look() == []
    assert f"{status(engine).next_at.astimezone(UTC):%d %H:%M}" == "28 18:17"
    assert look(missed=True, retrain_schedule="off") == []
    assert look(retrain_labels=151) == []
    assert look() == []  # that time has been dealt with
    with run_lock(engine):
        assert look(missed=True) == []
    assert look() == ["promoted"]
    assert status(engine).new_labels == 0
    save_labels(engine, "shop", reviews(49, first=1000))
    assert look(missed=True) == ["promoted"]
    assert look(retrain_labels=1) == ["promoted"]


def test_an_interrupted_run_is_made_up_only_once(staged, look, tmp_path, monkeypatch):
    monkeypatch.setenv("STAGE", "training")  # or a quick run might end before it is stopped
    monkeypatch.chdir(tmp_path)
    (stopped := threading.Event()).set()
    look()
    for missed in (True, False):
        with pytest.raises(Stopped):
            look(missed, stopped)
    assert look() == ["interrupted", "interrupted"]


def test_too_few_labels_are_not_recorded_night_after_night(look, engine):
    save_labels(engine, "shop", reviews(50))
    look()
    assert look(missed=True) == look(missed=True) == ["too few labels"]


def test_without_the_extra_the_status_says_what_to_install(staged, look, engine, monkeypatch):
    look()
    with monkeypatch.context() as bare:
        bare.setattr(analyzer, "_has_torch", lambda: False)
        assert status(engine).problem is None  # only the scheduler needs it
        assert look(missed=True) == []
    assert "`train` extra: pip install" in status(engine).problem
    assert look() == ["promoted"]
    assert status(engine).problem is None


def test_the_extra_is_not_mentioned_until_there_are_labels_to_train_on(engine, monkeypatch, caplog):
    monkeypatch.setattr(analyzer, "_has_torch", lambda: False)
    settings = Settings(retrain_labels=2)
    with on_duty(engine, settings):
        assert "`train` extra" not in caplog.text
    save_labels(engine, "shop", reviews(2))
    with on_duty(engine, settings):
        assert "`train` extra" in caplog.text
