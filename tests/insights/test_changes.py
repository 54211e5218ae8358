from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from msgspec.structs import replace

from earful.insights.chance import CLEAR, net_move, net_of
from earful.insights.changes import what_changed
from earful.insights.overview import overview
from earful.insights.topic_changes import Verdicts, split_move
from earful.storage.queries.counts import snapshot
from earful.storage.queries.filters import Filter
from earful.storage.write.erasure import blank_old_text
from earful.types import Comment
from tests.support.database import put

MIDDLE = datetime(2026, 3, 8, tzinfo=UTC)
WEEK = Filter(since=MIDDLE, until=MIDDLE + timedelta(7))
USUAL = {"+screen": 150, "-screen": 20, "+battery": 80, "-battery": 20, "-price": 40, "+price": 10}


def fill(engine, before, after):
    put(
        engine,
        *(
            Comment("s", f"{day} {mark} {n}", f"{mark} says writer {n}", MIDDLE + timedelta(day))
            for day, marks in ((-7, before), (3, after))
            for mark, times in marks.items()
            for n in range(times)
        ),
    )


def ask(engine, chosen=WEEK, **options):
    with snapshot(engine) as connection:
        return what_changed(connection, chosen, MIDDLE + timedelta(100), **options)


counts = arrays(np.int64, (6, 3), elements=st.integers(0, 3) | st.integers(0, 10**6)).filter(np.any)


@given(counts, counts)
def test_the_parts_add_up_to_the_whole(before, after):
    parts = split_move(before, after)
    whole = net_of(after.sum(0)) - net_of(before.sum(0))
    assert (parts.volume + parts.opinion).sum() == pytest.approx(whole, abs=1e-12)


def test_it_tells_more_talk_from_less_liking_and_names_what_is_new(engine):
    fill(
        engine,
        USUAL,
        USUAL | {"+battery": 20, "-battery": 80, "-price": 160, "+price": 40, "-login": 40},
    )
    found = ask(engine, listed=3)
    battery, price, login = (
        next(t for t in ask(engine).topics if t.topic == name)
        for name in ("battery", "price", "login")
    )
    assert battery.reasons[0] == "liked less"
    assert (price.reasons, price.from_opinion) == (["talked about more"], 0)
    assert (login.reasons, login.noise) == (["new"], False)
    assert [topic.topic for topic in found.new_topics] == ["login"]
    assert all(quote.text.startswith("-battery") for quote in battery.quotes)
    assert len(battery.quotes) == 2
    assert found.other_topics == 1
    assert sum(t.part for t in found.topics) + found.rest == pytest.approx(found.change, abs=1e-12)
    assert "led by battery: liked less" in found.summary
    # The screen was praised as often as ever.
    assert next(t for t in ask(engine).topics if t.topic == "screen").reasons == ["smaller share"]


def test_a_small_move_is_called_noise(engine):
    fill(engine, USUAL, USUAL | {"-battery": 27, "+screen": 141})
    found = ask(engine)
    assert found.noise
    assert all(topic.noise and not topic.reasons for topic in found.topics)
    assert "within noise" in found.summary


def test_chance_alone_seldom_gets_a_topic_blamed():
    random = np.random.default_rng(7)
    means = 3000 / np.arange(1, 301)[:, None] * random.dirichlet([2, 2, 1], 300)
    trials = random.negative_binomial(2 * means, 2 / 3, (400, 2, 300, 3))
    assert np.mean([Verdicts(*trial, 0.5).real.any() for trial in trials]) <= 0.06
    assert np.mean(abs(net_move(*trials.sum(2).swapaxes(0, 1))) > CLEAR) <= 0.08


def test_without_a_period_it_takes_the_latest_even_if_long_past(engine):
    fill(engine, USUAL, USUAL | {"-battery": 200})
    assert ask(engine, Filter()).topics[0].topic == "battery"


def test_any_two_periods_can_be_compared(engine):
    fill(engine, USUAL, USUAL | {"-battery": 200})
    earlier = Filter(since=MIDDLE - timedelta(7), until=MIDDLE)
    assert ask(engine, earlier).change is None
    earlier = replace(earlier, versus_since=WEEK.since, versus_until=WEEK.until)
    assert ask(engine, earlier).change == -ask(engine).change


@pytest.mark.parametrize("read_anew", ["id > '3'", "text LIKE '-login%%'"], ids=["all", "a part"])
def test_a_change_of_model_is_not_a_change_of_opinion(engine, read_anew):
    fill(engine, USUAL, USUAL | {"-battery": 200, "-login": 30})
    with engine.begin() as connection:
        connection.exec_driver_sql(
            f"UPDATE earful.comments SET model_version = 'b' WHERE {read_anew}"
        )
    found = ask(engine)
    assert "different models" in found.summary
    assert not any(topic.reasons for topic in found.topics) and not found.new_topics
    with snapshot(engine) as connection:
        page = overview(connection, WEEK, MIDDLE + timedelta(100))
    marked = [s.start for s in page.previous.steps + page.current.steps if s.model_changed]
    assert (page.model_changed, marked) == (True, [MIDDLE + timedelta(3)])


def test_blanked_comments_are_not_quoted(engine):
    fill(engine, USUAL, USUAL | {"-battery": 200})
    blank_old_text(engine, 1)
    assert [topic.quotes for topic in ask(engine).topics] == [[]] * 3


def test_the_headline_names_only_what_pushed_the_way_of_the_move(engine):
    fill(engine, {"-app": 200, "+screen": 200}, {"-app": 330, "+app": 270, "+screen": 200})
    found = ask(engine)
    assert set(found.topics[0].reasons) == {"liked more", "talked about more"}
    assert found.summary.endswith("led by app: liked more.")
