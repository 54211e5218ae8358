import threading
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

import pytest

from earful.errors import EarfulError
from earful.insights.alerts.health import alert_health
from earful.insights.alerts.messages import recent_alerts
from earful.insights.alerts.watch_words import check_watches
from earful.insights.changes import what_changed
from earful.learning.themes import recount, update_themes
from earful.storage.queries.counts import snapshot
from earful.storage.queries.filter_options import read_filter
from earful.storage.queries.filters import Filter
from earful.storage.themes import edits
from earful.storage.themes.catalog import list_themes
from earful.storage.write.erasure import erase
from earful.types import Comment
from earful.workers.alerting import Notifier
from earful.workers.scheduler import find_themes
from tests.insights.live import HOUR, MINUTE, NOON, alerts_at, read_topics, restart, say
from tests.support.database import put


@pytest.fixture
def themes(engine):
    """Eight days of three problems, watched since noon. Gives each theme by its first letters."""
    for problem in ("crash", "price", "login"):
        say(engine, f"-{problem} +screen", 24 * 8, -24 * 8, 0)
    update_themes(engine, force=True)
    assert alerts_at(engine, 0) == []
    with engine.connect() as connection:
        return {theme.name[:5].lower(): theme for theme in list_themes(connection)}


def changes(engine, hour):
    with snapshot(engine) as connection:
        chosen = Filter(since=NOON - timedelta(4), until=NOON + hour * HOUR)
        return what_changed(connection, chosen, NOON + hour * HOUR)


def test_one_problem_in_many_words_is_one_alert_that_follows_it_to_its_end(engine, themes, service):
    crash = themes["crash"]
    for n in range(15):  # fifteen topics, and a second theme in the same comments
        say(engine, f"-crash{n} -price -app", 2, 0, 1)
    title = f"Burst of complaints: {crash.name}"
    (sent,) = restart(engine, service, 1)
    assert sent in (title, f"Burst of complaints: {themes['price'].name}")
    assert service.messages[0]["message"].count("“-crash") >= 1

    say(engine, "-crash -price -app", 40, 1, 2)
    (alert,) = alerts_at(engine, 2)
    assert alert.detail == (
        "70 comments so far. It began with 30 comments in an hour, where about 1 is usual."
    )
    say(engine, "-login", 20, 2, 22)
    for hour in (4, 5, 8, 22):  # the longer windows still hold the burst
        assert restart(engine, service, hour) == [sent, f"Over: {sent}"]
    link = dict(parse_qsl(alerts_at(engine, 22)[0].link[1:]))
    assert (read_filter(UTC, **link).until, link["theme"]) == (NOON + 4 * HOUR, str(alert.theme_id))


def test_two_problems_at_once_are_two_alerts_and_a_hidden_theme_is_none(engine, themes):
    for problem in ("crash", "login", "price"):
        say(engine, f"-{problem}", 30, 0, 1)
    with engine.begin() as connection:
        edits.hide(connection, themes["price"].id)
    assert {alert.theme_id for alert in alerts_at(engine, 1)} == {
        themes[name].id for name in ("crash", "login")
    }


def test_a_new_problem_is_one_alert_before_and_after_it_has_a_theme(engine, themes, service):
    for n in range(30):
        say(engine, f"-rude{n}", 1, n / 30, (n + 1) / 30)
    (title,) = restart(engine, service, 1)
    assert title.startswith("New problem: Rude")
    (rise,) = changes(engine, 1).themes
    assert (rise.id, rise.comments, rise.theme[:4]) == (None, 30, "Rude")

    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE earful.theme_state SET found_at = %s", (NOON,))
    find_themes(engine, threading.Event())
    say(engine, "-rude", 30, 1, 2)
    assert restart(engine, service, 2) == [title]
    (alert,) = alerts_at(engine, 2)
    assert (alert.comments, bool(alert.theme_id), alert.ended_at) == (60, True, None)

    with engine.begin() as connection:
        erase(connection, "shop", None, None)
    update_themes(engine)
    assert "rude" not in repr(alerts_at(engine, 2)).lower()


def test_a_new_problem_is_not_named_for_the_old_theme_that_is_nearest(engine, themes, service):
    word, login = "login_rude_rude_rude", themes["login"]
    for hour in (1, 2):
        for n in range(30):
            say(engine, f"-{word}{n}", 1, hour - 1 + n / 30, hour - 1 + (n + 1) / 30)
        (title,) = restart(engine, service, hour)
        assert title.lower().startswith(f"new problem: {word}")
    (alert,) = alerts_at(engine, 2)
    assert (alert.comments, alert.theme_id) == (60, login.id)
    (rise,) = changes(engine, 2).themes
    assert (rise.id, rise.theme, rise.comments) == (None, alert.theme, 60)
    assert rise.link.startswith(f"?theme={login.id}&")
    for sentence in (alert.detail, rise.sentence):
        assert sentence.endswith(f"For now they count under “{login.name}”.")


def test_a_merge_does_not_raise_it_again(engine, themes):
    say(engine, "-crash", 30, 0, 1)
    alerts_at(engine, 1)
    with engine.begin() as connection:
        edits.merge(connection, [themes["crash"].id], themes["login"].id)
    recount(engine)
    assert [alert.theme_id for alert in alerts_at(engine, 1)] == [themes["login"].id]


def test_a_daily_rush_and_history_without_points_are_no_burst(engine):
    for day in range(-8, 1):
        say(engine, "-lunch", 30, 24 * day, 24 * day + 1)
    say(engine, "-queue", 30 * 24 * 3, -24 * 3, 0, "old", read_topics)
    say(engine, "-queue", 30, 0, 1, "old")
    assert alerts_at(engine, 1) == []


def test_what_changed_does_not_call_a_burst_noise(engine, themes):
    say(engine, "-crash", 17, 0, 1)
    assert not changes(engine, 1).themes
    assert len(alerts_at(engine, 1)) == 1
    assert changes(engine, 1).summary == (
        f"{themes['crash'].name}: 17 comments, 100% of all, up from 33%, since 12:00 on 18 March."
    )
    say(engine, "-screen", 20, 0, 1, read=read_topics)
    say(engine, "-screen", 200, -24 * 8, 0, read=read_topics)
    assert len(alerts_at(engine, 1)) == 2
    topic = changes(engine, 1).topics[0]
    assert (topic.topic, topic.noise, topic.reasons) == ("screen", False, ["burst of complaints"])


def test_a_live_source_with_little_history_is_named(engine, themes):
    for hour in (0, 1):
        for source in ("shop", "social"):
            say(engine, "+screen", 1, hour, hour + 1, source)
        alerts_at(engine, hour + 1)
    with snapshot(engine) as connection:
        assert alert_health(connection, NOON + 2 * HOUR).too_new == ["social"]


def test_a_watch_word_alerts_on_one_live_comment_and_at_most_hourly(
    engine, service, inline, tmp_path
):
    start = datetime.now(UTC)

    def after(minutes, *comments):
        put(engine, *comments)
        notifier, now = Notifier(engine, service.settings), start + minutes * MINUTE
        with engine.begin() as connection:
            check_watches(connection, now, list(notifier.services))
        while notifier.send_one(now):
            pass
        return [message["title"] for message in service.messages]

    inline("alerts", "watch", "fire", "lawsuit*", "FIRE")
    assert inline("alerts", "list").stdout == "Watching: fire, lawsuit*.\n"
    with engine.begin() as connection:
        statement = "INSERT INTO earful.imports (source, sha256, first_at) VALUES ('file', '', %s)"
        connection.exec_driver_sql(statement, (start,))
    imported = Comment("file", "1", "fire", start - MINUTE, start)
    old = Comment("shop", "old", "fire", start - timedelta(30))
    assert after(0, imported, old, Comment("shop", "1", "Firefox misfires")) == []

    title = "Watch word: fire"
    assert after(1, Comment("file", "2", "blah " * 200 + "It caught FIRE @all")) == [title]
    assert "It caught FIRE @\u200ball" in service.messages[0]["message"]
    assert after(30, *(Comment("shop", f"f{n}", "fire") for n in range(5))) == [title]
    assert after(62)[1:] == [f"More within the hour: {title}"]
    assert service.messages[1]["message"].startswith("6 live comments.")
    assert len(after(63, Comment("shop", "f0", "fire, I said", None, start + HOUR))) == 2
    assert after(64, Comment("shop", "3", "Lawsuits follow"))[2:] == ["Watch word: lawsuit*"]
    assert len(after(130)) == 3

    inline("alerts", "unwatch", "Fire")
    assert len(after(131, Comment("shop", "4", "fire"))) == 3
    for words in (["watch"], ["watch", ' "" '], ["unwatch", "fire"], ["watch", "--theme", "x"]):
        with pytest.raises(EarfulError):
            inline("alerts", *words)


def test_a_watched_theme_alerts_on_one_live_comment(engine, themes, inline):
    inline("alerts", "watch", "--theme", themes["crash"].name)
    put(engine, Comment("new", "1", "-crash7"), Comment("new", "2", "-price"))
    with engine.begin() as connection:
        check_watches(connection, now := datetime.now(UTC))
        (alert,) = recent_alerts(connection, now)
    assert (alert.title, alert.excerpts) == (f"Watched theme: {themes['crash'].name}", ["-crash7"])
