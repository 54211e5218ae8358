"""With real training, on a tiny network."""

import threading
from contextlib import ExitStack
from functools import partial

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from earful.broker.inbox import Inbox
from earful.learning import schedule as timetable
from earful.learning.retraining import retrain
from earful.storage.learning.labels import save_labels
from earful.storage.learning.models import live_version
from earful.storage.learning.runs import run_lock
from earful.types import Comment
from earful.web.app import create_app
from earful.web.server import Dashboard
from earful.workers.scheduler import scheduled_roles
from earful.workers.scoring_roles import scoring_roles
from tests.retraining.common import TINY, reviews, with_shuffled_polarities
from tests.support.correcting import correct_comment
from tests.support.database import assert_totals_equal_recount, rows
from tests.support.machine import wait_for


@pytest.fixture
def running(engine, settings, monkeypatch):
    """The roles of `earful run`, with a schedule that waits for 200 labels. Gives the address."""
    monkeypatch.setattr(timetable, "TICK_SECONDS", 1)
    settings = replace(settings, model=str(TINY), retrain_schedule="* * * * *", retrain_labels=200)
    inbox, stop = Inbox(engine), threading.Event()
    with Dashboard(settings, 0) as dashboard, ExitStack() as stack:
        for role in (
            *scoring_roles(engine, settings, inbox),
            *scheduled_roles(engine, settings),
            partial(dashboard.serve, create_app(engine, settings, inbox)),
        ):
            (thread := threading.Thread(target=role, args=[stop])).start()
            stack.callback(thread.join)
            stack.callback(stop.set)
        yield dashboard.url


def test_from_a_correction_to_a_better_model_and_back(running, engine, earful, page):
    sent = []

    def read(text):
        """What the running worker makes of a new comment."""
        sent.append(id := str(len(sent)))
        Inbox(engine).publish([Comment("shop", id, text)], "live")
        version = "SELECT model_version FROM reporting.comments WHERE id = :id"
        aspects = "SELECT term, polarity FROM reporting.aspects WHERE comment_id = :id"
        return wait_for(lambda: rows(engine, version, id=id))[0][0], rows(engine, aspects, id=id)

    def verdicts():
        read("the screen is great .")  # scoring goes on meanwhile
        return rows(engine, "SELECT verdict, scheduled FROM earful.runs WHERE verdict <> 'running'")

    probe = "the camera is awful ."
    read("the screen is great .")
    old, missed = read(probe)
    assert missed == []

    # The correction in the browser is the label that the schedule waits for.
    save_labels(engine, "shop", reviews(199))
    read("the camera is great . really")
    page.goto(f"{running}?view=comments")
    correct_comment(page, "really", {"camera": "positive"})
    with engine.begin() as connection:  # rather than wait for the next minute
        connection.exec_driver_sql("UPDATE earful.schedule SET done_until = now() - interval '1h'")
    assert wait_for(lambda: threading.Event().wait(0.5) or verdicts(), 240) == [("promoted", True)]

    new, found = read(probe)
    assert new != old
    assert found == [("camera", "negative")]
    page.goto(f"{running.rstrip('/')}/models.html")
    expect(page.locator(".run")).to_contain_text("Promoted")
    expect(page.locator("#headlines")).to_contain_text(f"{new}Retrained from {old}")
    expect(page.locator("#workers")).to_contain_text(f"{new} on cpu")

    cameras = "SELECT sum(negative) FROM reporting.daily WHERE topic = 'camera'"
    earful("rescore")
    assert rows(engine, cameras) == [(2,)]
    assert_totals_equal_recount(engine)

    assert f"Model {old} is live" in earful("models", "rollback")
    assert read(probe) == (old, missed)
    earful("rescore")
    assert rows(engine, cameras) == [(0,)]
    corrected = "SELECT term, polarity FROM reporting.aspects WHERE corrected"
    assert rows(engine, corrected) == [("camera", "positive")]
    assert rows(engine, "SELECT count(*) FROM reporting.comments") == [(len(sent),)]
    assert_totals_equal_recount(engine)


def test_a_model_trained_on_shuffled_labels_is_refused_though_it_wins(engine, settings, go_live):
    live = go_live(TINY)
    save_labels(engine, "shop", with_shuffled_polarities(reviews(200, ["camera"])))
    with run_lock(engine) as session:
        run = retrain(session, settings)
        assert live_version(session) == live
    assert run.scores[0]["better"] > 0.95  # it finds the camera, and guesses the polarity
    assert run.verdict == "refused"
    assert "cannot be told from chance" in run.reason
    assert rows(engine, "SELECT version FROM earful.models WHERE origin = 'retrained'") == []
