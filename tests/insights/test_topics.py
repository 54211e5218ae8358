import threading
from datetime import UTC, datetime

import pytest

from earful.config import Settings
from earful.errors import EarfulError
from earful.insights.suggestions import suggest_merges
from earful.model.folder import BUNDLED
from earful.storage.alerts import take_turn
from earful.storage.queries import counts as questions
from earful.storage.queries.filters import Filter
from earful.storage.topics import editing, recounting
from earful.storage.topics.editing import changing_rules
from earful.storage.write.store import ScoredText, store
from earful.types import Aspect, Comment
from earful.workers.scheduler import periodic_jobs
from tests.support.database import assert_totals_equal_recount, put, rows, snapshot

AT = datetime(2026, 3, 1, tzinfo=UTC)


@pytest.fixture
def change(engine):
    marks = ["+screen -screens +price", "-Display ~panel"]
    put(engine, *(Comment("s", f"first{n}", text, AT) for n, text in enumerate(marks)))

    def apply(verb, *arguments):
        with engine.begin() as connection, changing_rules(connection) as rules:
            getattr(rules, verb)(*arguments)
        with questions.snapshot(engine) as connection:
            return {row.topic: row.mentions for row in questions.topic_counts(connection, Filter())}

    return apply


def test_splitting_undoes_merges_one_by_one_and_loses_nothing(engine, change):
    original = snapshot(engine)
    assert change("merge", ["Panels"], "display") == {"screen": 2, "display": 2, "price": 1}
    assert change("merge", ["display"], "Screens") == {"screen": 4, "price": 1}
    assert change("ignore", ["panel"]) == {"price": 1}
    assert change("ignore", ["screen"], False) == {"screen": 4, "price": 1}
    assert change("split", "display") == {"screen": 2, "display": 2, "price": 1}
    change("split", "display")
    assert snapshot(engine) == original


def test_merging_the_other_way_round_makes_no_loop(change):
    change("merge", ["display", "panel"], "screen")
    assert change("merge", ["screen"], "display") == {"display": 4, "price": 1}


def test_a_new_name_is_shown_as_typed_and_takes_in_its_own_words(engine, change):
    assert change("rename", "price", "Costs")["Costs"] == 1
    put(engine, Comment("s", "2", "-cost ~prices", AT))
    assert change("rename", "Costs", "Value for money")["Value for money"] == 3
    assert change("rename", "value for money", "price")["price"] == 3


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (("merge", ["display", "nothing"], "screen"), "No topic is named 'nothing'"),
        (("merge", ["display"], " "), "1 to 100 characters"),
        (("rename", "price", "Screens"), "Merge into it instead"),
        (("split", "price"), "not merged"),
    ],
)
def test_a_mistake_changes_nothing(engine, change, arguments, problem):
    original = snapshot(engine)
    with pytest.raises(EarfulError, match=problem):
        change(*arguments)
    assert snapshot(engine) == original


def test_suggestions_find_each_kind_and_apply_none(engine):
    common = ["wifi", "battery", "delivery", "price", "model 3", "sync", "button", "waiter"]
    rare = ["wi-fi", "battery life", "delivrey", "cost", "model 5", "syncing", "mutton", "water"]
    terms = common * 2 + rare + ["facebook", "twitter", "my Apple", "my Android"]
    store(
        engine,
        [Comment("s", str(n), term, AT) for n, term in enumerate(terms)],
        lambda items: [
            ScoredText(
                [Aspect(3 * t.startswith("my "), len(t), t.removeprefix("my "), "negative")], "m"
            )
            for _, t in items
        ],
    )
    original = snapshot(engine)
    with questions.snapshot(engine) as connection:
        found = {(s.topic, s.into, s.why) for s in suggest_merges(connection, BUNDLED)}
    assert found == {
        ("wi-fi", "wifi", "spelling"),
        ("delivrey", "delivery", "spelling"),
        ("syncing", "sync", "word form"),
        ("battery life", "battery", "longer name"),
        ("cost", "price", "similar meaning"),
    }
    assert snapshot(engine) == original


def test_a_rename_is_undone_in_whichever_case_it_is_typed(change):
    change("rename", "price", "Running Costs")
    assert "price" in change("split", "running costs")


def edit(engine, verb, *arguments):
    with engine.begin() as connection, changing_rules(connection) as rules:
        done = getattr(rules, verb)(*arguments)
        return done.topic, done.summary, {rule.topic: rule.includes for rule in rules.listed()}


def test_taking_one_topic_out_of_a_renamed_group_leaves_the_others(engine, change):
    change("merge", ["display", "panel"], "screen")
    assert edit(engine, "rename", "panel", "Picture")[1] == (
        "screen (with display, panel) is now called Picture."
    )
    assert change("split", "screen") == {"Picture": 2, "screen": 2, "price": 1}


@pytest.mark.parametrize("typed", ["Costs", "price"])
def test_undoing_a_rename_leaves_no_empty_name(engine, change, typed):
    change("ignore", ["price"])
    change("rename", "price", "Costs")
    assert edit(engine, "split", typed) == ("price", "Counted apart again: price.", {"price": []})


def test_an_edit_names_every_topic_that_it_reaches(engine, change):
    change("merge", ["panel"], "display")
    assert edit(engine, "ignore", ["panel"])[1] == "Ignoring display (with panel)."
    assert edit(engine, "merge", ["screen"], "panel")[1] == (
        "display now includes panel, screen. "
        "display is ignored, so these are left out of every count."
    )
    assert edit(engine, "merge", ["display"], "price")[1].endswith("No longer ignored: display.")


def test_edits_are_undone_one_at_a_time(engine, change):
    states = []
    for step in (
        ("merge", ["panel"], "screen"),
        ("rename", "screen", "Look"),
        ("ignore", ["Look"]),
    ):
        states.append(snapshot(engine))
        change(*step)
    for shown in ("Look", "screen", "panel"):
        assert edit(engine, "undo")[0] == shown
        assert snapshot(engine) == states.pop()
    with pytest.raises(EarfulError, match="no edit"):
        change("undo")


def test_writers_carry_on_while_a_large_edit_is_counted(engine, change, monkeypatch):
    monkeypatch.setattr(recounting, "BATCH", 1)
    lock, written = recounting.lock_sources, []

    def write_and_lock(connection, sources):
        written.append(Comment("s", f"live{len(written)}", "-panel -screen", AT))
        put(engine, written[-1])
        lock(connection, sources)

    monkeypatch.setattr(recounting, "lock_sources", write_and_lock)
    assert change("merge", ["display", "panel"], "screen") == {"screen": 6, "price": 1}
    assert len(written) == 2
    assert_totals_equal_recount(engine)


def test_large_edits_that_were_cut_short_are_finished_later(engine, change, monkeypatch):
    monkeypatch.setattr(recounting, "BATCH", 1)
    monkeypatch.setattr(editing, "finish_recounts", lambda engine: None)
    change("merge", ["display", "panel"], "screen")
    change("rename", "screen", "Look")
    change("split", "panel")
    with engine.begin() as connection:
        assert not take_turn(connection)
        assert take_turn(connection, "watch words")
    jobs = {job.name: job for job in periodic_jobs(engine, Settings())}
    jobs["recount topics"].work(threading.Event())
    assert_totals_equal_recount(engine)
    assert rows(engine, "SELECT sum(comments) FROM earful.opinions") == [(2,)]
    with engine.begin() as connection:
        assert take_turn(connection)
