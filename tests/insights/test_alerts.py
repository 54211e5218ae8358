"""The rules for topics and sources, on comments without points."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from earful.config import AlertSettings, Settings
from earful.errors import EarfulError
from earful.insights.alerts.messages import recent_alerts
from earful.storage.topics.editing import changing_rules
from earful.storage.write.erasure import erase
from earful.types import Comment
from earful.workers.alerting import alert_jobs
from tests.insights import live
from tests.insights.live import HOUR, MINUTE, NOON, alerts_at, read_topics, restart
from tests.support import alert_simulation as simulation
from tests.support.database import put, rows

say = partial(live.say, read=read_topics)


def check(engine, hour):
    """The alerts as the page lists them: kind, what about, and whether over."""
    return [(a.kind, a.topic or a.source, bool(a.ended_at)) for a in alerts_at(engine, hour)]


@pytest.fixture
def usual(engine):
    """Eight days of two complaints an hour, watched since noon."""
    say(engine, "-battery +screen", 2 * 24 * 8, -24 * 8, 0)
    assert check(engine, 0) == []


def test_one_incident_is_one_alert_and_one_note(engine, usual, service):
    title = "Burst of complaints about battery"
    for hour in (1, 2, 3):
        say(engine, "-battery @everyone [x](http://x.example)", 30, hour - 1, hour)
        assert restart(engine, service, hour) == [title]
    body = service.messages[0]["message"]
    assert "30 complaints in an hour, where about 2 is usual" in body
    assert body.count("“-battery") == 3
    assert "@everyone" not in body and "](" not in body
    assert body.endswith("http://127.0.0.1:8470/?topic=battery&polarity=negative&since=2026-03-17")

    say(engine, "-battery", 18, 3, 12)
    assert restart(engine, service, 4) == [title]
    for hour in (6, 7, 12):  # the longer windows still hold the burst
        assert restart(engine, service, hour) == [title, f"Over: {title}"]
    say(engine, "-battery", 30, 12, 13)
    assert check(engine, 13) == [("burst", "battery", False), ("burst", "battery", True)]


def test_a_service_that_is_down_gets_both_later_and_in_order(engine, usual, service, caplog):
    say(engine, "-battery", 30, 0, 1)
    say(engine, "-battery", 6, 1, 4)
    service.down = True
    assert restart(engine, service, 1) == restart(engine, service, 3) == []
    service.down = False
    assert [title[:5] for title in restart(engine, service, 4)] == ["Burst", "Over:"]
    assert caplog.text.count("Could not send") == 1
    assert "hunter2" not in caplog.text


def test_several_schedulers_raise_and_send_it_once(engine, usual, service):
    say(engine, "-battery", 30, 0, 1)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: restart(engine, service, 1), range(4)))
    assert len(service.messages) == 1


def test_a_burst_while_earful_was_down_is_not_lost(engine, usual):
    say(engine, "-battery", 60, 0, 1)
    say(engine, "-battery", 6, 1, 4)
    assert check(engine, 4) == [("burst", "battery", False)]


def test_a_slow_rise_is_caught_by_a_longer_window(engine, usual):
    say(engine, "-battery", 6 * 20, 0, 20)
    assert check(engine, 1) == []
    assert check(engine, 20) == [("burst", "battery", False)]


def test_a_new_topic_alerts_whatever_is_said_and_more_praise_of_an_old_one_does_not(engine, usual):
    say(engine, "+widget +screen", 25, 0, 1)
    assert check(engine, 1) == [("new", "widget", False)]


def test_what_happens_every_day_at_this_hour_is_no_burst(engine, usual):
    for day in range(-8, 1):
        say(engine, "-lunch", 30, 24 * day, 24 * day + 1)
    assert check(engine, 1) == []


def test_history_alerts_nobody(engine):
    say(engine, "-battery", 2 * 24 * 8, -24 * 8, 0)
    for hour in (-100, -20, -4):
        say(engine, "-battery -novelty", 200, hour, hour + 2)
    assert check(engine, 0) == check(engine, 0.5) == check(engine, 30) == []


def test_a_file_without_dates_alerts_nobody(engine, usual):
    stamp = NOON + 30 * MINUTE
    put(engine, *(Comment("shop", f"u{n}", "-battery -fresh", None, stamp) for n in range(200)))
    assert check(engine, 1) == []


def test_a_new_source_is_no_burst_even_with_a_few_backdated_comments(engine, usual):
    say(engine, "-battery", 40, -24 * 20, -30, "social")
    say(engine, "-battery -other", 1500, -28, 1, "social")
    assert check(engine, 1) == []


def test_days_when_nothing_was_collected_are_not_the_usual(engine):
    say(engine, "-battery", 20 * 24 * 3, -24 * 24, -24 * 21)
    say(engine, "-battery", 20 * 7, -6, 1)
    assert check(engine, -6) == check(engine, 1) == []


def mark_read_by(engine, model, low, high):
    """As if that model had read the comments between two hours, and found the same."""
    with engine.begin() as connection:
        for table in ("comments", "aspects"):
            connection.exec_driver_sql(
                f"UPDATE earful.{table} SET model_version = %s WHERE created_at BETWEEN %s AND %s",
                (model, NOON + low * HOUR, NOON + high * HOUR),
            )


def test_a_new_model_is_no_burst_until_two_whole_days_agree_with_it(engine, usual):
    say(engine, "+screen", 200, -12, 0)  # so that the old model has read most of today
    say(engine, "-battery", 30, 0, 1)
    say(engine, "-novelty", 30, 0, 1)
    for low in (0, -24, -50):
        mark_read_by(engine, "b", low, 1)
        assert check(engine, 1) == []
    mark_read_by(engine, "b", -60, 1)
    assert sorted(check(engine, 1)) == [("burst", "battery", False), ("new", "novelty", False)]


def test_a_model_that_was_rolled_back_raises_nothing_and_blinds_nobody(engine, usual):
    say(engine, "-battery", 60, 0, 0.5)
    mark_read_by(engine, "b", 0, 0.5)
    say(engine, "-price", 20, 0.5, 1)
    assert check(engine, 1) == [("new", "price", False)]


def test_a_new_model_does_not_end_an_incident(engine, usual):
    say(engine, "-battery", 30, 0, 1)
    check(engine, 1)
    say(engine, "-battery", 60, 1, 3)
    mark_read_by(engine, "b", 1, 3)
    assert check(engine, 3) == [("burst", "battery", False)]


def test_a_merge_neither_raises_nor_repeats_one_and_ignoring_ends_it(engine, usual):
    say(engine, "-battery", 30, 0, 1)
    check(engine, 1)
    with engine.begin() as connection, changing_rules(connection) as rules:
        rules.merge(["battery"], "power")
    assert check(engine, 1) == [("burst", "power", False)]
    with engine.begin() as connection, changing_rules(connection) as rules:
        rules.ignore(["power"])
    assert check(engine, 1) == []


def test_erasure_reaches_quotes_and_topics(engine, usual):
    say(engine, "-surname", 20, 0, 1)
    check(engine, 1)
    with engine.begin() as connection:
        first = recent_alerts(connection, NOON + HOUR)[0].quotes[0]
        erase(connection, "shop", first.id, None)
        assert first not in recent_alerts(connection, NOON + HOUR)[0].quotes
        erase(connection, "shop", None, None)
    assert rows(engine, "SELECT * FROM earful.alerts") == []


def test_a_live_source_that_stops_is_missed_until_it_is_back(engine, usual):
    say(engine, "+screen", 2, 0, 1)
    assert check(engine, 1) == check(engine, 5) == []
    assert check(engine, 13) == check(engine, 20) == [("silent", "shop", False)]
    say(engine, "+screen", 1, 20, 21)
    assert check(engine, 21) == [("silent", "shop", True)]


def test_a_source_that_rests_at_night_is_not_missed_then(engine):
    for day in range(-8, 1):
        say(engine, "+screen", 150, 24 * day - 3, 24 * day + 5)
    assert check(engine, 0) == check(engine, 5) == check(engine, 20) == []
    assert check(engine, 24) == [("silent", "shop", False)]


def test_a_bad_url_is_refused_without_being_shown(engine):
    with pytest.raises(EarfulError, match="Entry 1") as caught:
        alert_jobs(engine, Settings(alerts=AlertSettings(notify=["nosuch://hunter2"])))
    assert "hunter2" not in str(caught.value)
    assert alert_jobs(engine, Settings(alerts=AlertSettings(enabled=False))) == []


def test_the_rule_meets_its_floors_in_simulation():
    assert simulation.false_alerts(seed=900, rates=simulation.RATES["a long tail"]) <= 2
    delays = simulation.delays(seed=900, trials=400, exactly=True)
    assert (delays <= 60).mean() >= 0.9
