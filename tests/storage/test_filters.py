"""What users type for a filter, and the period that it is compared with."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from earful.errors import EarfulError
from earful.insights.overview import overview
from earful.insights.periods import period_before
from earful.storage.queries.comments import find_comments
from earful.storage.queries.counts import snapshot, subject_names, topic_counts
from earful.storage.queries.filter_options import read_filter, write_tag
from earful.storage.queries.segments import ratings_in_use, tag_values
from earful.types import Comment
from tests.support.database import put

ZONE = ZoneInfo("Europe/Paris")
NOW = datetime(2025, 5, 14, 12, tzinfo=ZONE).astimezone(UTC)


def local(chosen):
    edges = (f"{at.astimezone(ZONE):%Y-%m-%d %H}" for at in (chosen.since, chosen.until))
    return " to ".join(edge.removesuffix(" 00") for edge in edges)


@pytest.mark.parametrize(
    ("typed", "period", "before"),
    [
        ({"period": "2025-03"}, "2025-03-01 to 2025-04-01", "2025-02-01 to 2025-03-01"),
        ({"period": "2025-W14"}, "2025-03-31 to 2025-04-07", "2025-03-24 to 2025-03-31"),
        ({"period": "2025-q1"}, "2025-01-01 to 2025-04-01", "2024-10-01 to 2025-01-01"),
        ({"period": "2024"}, "2024-01-01 to 2025-01-01", "2023-01-01 to 2024-01-01"),
        ({"period": "2025-05"}, "2025-05-01 to 2025-06-01", "2025-04-01 to 2025-04-14 12"),
        ({"period": "2025-W20"}, "2025-05-12 to 2025-05-19", "2025-05-05 to 2025-05-07 12"),
        (
            {"since": "2025-02-01", "until": "2025-02-28"},
            "2025-02-01 to 2025-03-01",
            "2025-01-01 to 2025-02-01",
        ),
        (
            {"period": "2025-03", "versus": "2024-03"},
            "2025-03-01 to 2025-04-01",
            "2024-03-01 to 2024-04-01",
        ),
        (
            {"period": "2025-W02", "versus_since": "2024-12-01"},
            "2025-01-06 to 2025-01-13",
            "2024-12-01 to 2024-12-08",
        ),
    ],
)
def test_calendar_periods_are_compared_with_their_like(typed, period, before):
    chosen = read_filter(ZONE, **typed)
    assert (local(chosen), local(period_before(chosen, ZONE, NOW))) == (period, before)


@pytest.mark.parametrize("unit", ["week", "month", "quarter", "year"])
def test_this_period_holds_the_present_and_follows_the_last(unit):
    last, this = (read_filter(ZONE, period=f"{which}-{unit}") for which in ("last", "this"))
    assert last.until == this.since <= datetime.now(UTC) < this.until


@pytest.mark.parametrize(
    "typed",
    [
        {"period": "2025-13"},
        {"period": "2025-W60"},
        {"period": "2025-Q0"},
        {"period": "2025-03", "since": "7d"},
        {"tag": ["country"]},
        {"rating": ["5-1"]},
        {"rating": ["good"]},
    ],
)
def test_a_mistake_is_refused(typed):
    with pytest.raises(EarfulError):
        read_filter(ZONE, **typed)


@pytest.mark.parametrize("key", ["os", "Mark (1=bad)", "=", "a\\", "a\\=b", "two\nlines", ""])
def test_any_tag_can_be_written_as_a_filter(key):
    assert read_filter(ZONE, tag=[write_tag(key, "x\\=y")]).tags == ((key, "x\\=y"),)


def test_the_command_line_takes_tags_and_ratings(engine, inline):
    tags = [{"os": "ios", "q": "a=b"}, {"os": "web", "q": "a=b"}, {"os": "tv", "q": "a=b"}, None]
    put(engine, *(Comment("s", str(n), f"-t{n}", NOW, rating=n, tags=tags[n]) for n in range(4)))

    def topics(*options):
        lines = inline("report", "--format", "csv", *options).stdout.splitlines()[1:]
        return [line.split(",")[0] for line in lines]

    assert topics("--tag", "os=ios", "--tag", "os=web", "--tag", "q=a=b") == ["t0", "t1"]
    assert topics("--rating", "1-2", "--rating", "3", "--tag", "q=a=b") == ["t1", "t2"]
    assert topics("--period", "2025-04") == []
    assert "tags are: os=ios, q=a=b." in inline("report", "--tag", "OS=ios").stderr


def test_comments_dated_ahead_are_outside_the_last_days(engine):
    now = datetime.now(UTC)
    ahead = Comment("s", "ahead", "-price", now + timedelta(90))
    put(engine, ahead, Comment("s", "past", "-screen", now - timedelta(1)))
    chosen = read_filter(UTC, since="7d")
    with snapshot(engine) as connection:
        assert [row.topic for row in topic_counts(connection, chosen)] == ["screen"]
        assert [c.id for c in find_comments(connection, chosen).comments] == ["past"]
        assert overview(connection, chosen, now).current.comments == 1


def test_counts_are_not_compared_with_a_period_that_the_data_only_reaches_into(engine):
    def add(source, days):
        put(engine, *(Comment(source, str(n), "-screen", NOW - timedelta(n)) for n in range(days)))

    def incomplete(**typed):
        with snapshot(engine) as connection:
            return overview(connection, read_filter(UTC, **typed), NOW).previous_incomplete

    add("old", 50)
    assert incomplete(period="2025-04")
    assert not incomplete(period="2025-W19")
    add("new", 12)
    assert incomplete(period="2025-W19")
    assert not incomplete(period="2025-W19", source="old")


def test_the_menu_offers_the_tags_ratings_and_subjects_of_a_source(engine):
    def comment(n):
        tags = {"os": "ios" if n % 3 else "web", "order": n, "earful:row": "0", "none": None}
        return Comment("s", str(n), "", NOW, rating=2.5, subject="app", tags=tags)

    other = Comment("t", "1", "", NOW, rating=1, subject="shop", tags={"v": 2})
    put(engine, *map(comment, range(60)), other)
    with snapshot(engine) as connection:
        assert tag_values(connection, read_filter(UTC, "s")) == {"os": [("ios", 40), ("web", 20)]}
        assert tag_values(connection, read_filter(UTC))["v"] == [("2", 1)]
        assert (ratings_in_use(connection), ratings_in_use(connection, "s")) == ([1, 3], [3])
        assert subject_names(connection, 9, "t") == ["shop"]


def test_a_chosen_comparison_of_any_length_is_charted_apart(engine):
    put(engine, Comment("s", "1", "-screen", NOW - timedelta(1)))
    chosen = read_filter(UTC, period="2025-05-13", versus_since="1900", versus_until="2025")
    with snapshot(engine) as connection:
        found = overview(connection, chosen, NOW)
    assert (found.grain, found.previous.negative, found.complaints[0].trend) == ("year", 1, [1])
