from datetime import UTC, datetime

import pytest

from earful.errors import EarfulError
from earful.insights.suggestions import suggest_merges
from earful.model.folder import BUNDLED
from earful.storage.queries import counts as questions
from earful.storage.queries.filters import Filter
from earful.storage.topics.merges import changing_rules
from earful.storage.write.store import ScoredText, store
from earful.types import Aspect, Comment
from tests.support.database import put, snapshot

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
    terms = common * 2 + rare
    store(
        engine,
        [Comment("s", str(n), term, AT) for n, term in enumerate(terms)],
        lambda items: [ScoredText([Aspect(0, len(t), t, "negative")], "m") for _, t in items],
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
