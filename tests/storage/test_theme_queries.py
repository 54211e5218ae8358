"""Every question about themes gives what a count of the comments by hand gives."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from msgspec.structs import replace

from earful.learning.themes import update_themes
from earful.storage.queries.comments import find_comments
from earful.storage.queries.counts import snapshot, topic_counts
from earful.storage.queries.filters import Filter
from earful.storage.queries.volume import volumes
from earful.storage.state import use_time_zone
from earful.storage.themes import edits, reading
from earful.storage.themes.catalog import find_theme
from earful.storage.themes.counts import ranked_themes, theme_counts, theme_trend, topic_themes
from earful.storage.themes.groups import COMPLAINING, LEAVING, NO_THEME, READ, VAGUE
from earful.storage.themes.quotes import finer_points, theme_quotes
from earful.storage.themes.reading import search_meaning
from earful.types import Comment
from earful.web.board import theme_page
from tests.support.database import put, rows
from tests.support.themes import vector_of

START = datetime(2026, 3, 5, tzinfo=UTC)
WORDS = ["-crash", "-crash", "-login_code", "-login_link", "~darkmode", "+fast"]


@pytest.fixture
def comments(engine):
    random = Random(3)

    def word():
        if random.random() < 0.2:
            return random.choice(["-vague", "-leaving", "plain"])
        return f"{random.choice(WORDS)}{random.randrange(20)}"

    made = [
        Comment(
            random.choice("ab"),
            str(number),
            " ".join(word() for _ in range(random.randint(1, 3))),
            START + timedelta(hours=random.randrange(150)),
            subject=random.choice([None, "x"]),
            rating=random.choice([None, 1, 4.5]),
            tags={"version": random.choice([1, 2])},
        )
        for number in range(200)
    ]
    with engine.begin() as connection:
        use_time_zone(connection, "America/New_York")
    put(engine, *made)
    update_themes(engine)
    made.append(Comment("a", "odd", "-parking", START, tags={"version": 1}))
    put(engine, made[-1])
    return made


def themes_by_word(engine):
    statement = r"""
        SELECT DISTINCT substring(quote FROM '[a-z]+'), theme_id FROM reporting.points
        WHERE theme_id IS NOT NULL
    """
    found = rows(engine, statement)
    assert len(found) == len(dict(found)) == len({theme for _, theme in found}) == 4
    return dict(found)


def counted_for(comment, ids):
    complaints = {word[1:] for word in comment.text.split() if word[0] == "-"}
    groups = {
        READ: True,
        COMPLAINING: complaints,
        LEAVING: "leaving" in complaints,
        VAGUE: complaints and complaints <= {"vague", "leaving"},
        NO_THEME: "parking" in complaints,
    }
    themes = {theme for word, theme in ids.items() if word in comment.text}
    return themes | {group for group, holds in groups.items() if holds}


def all_pages(find, connection, chosen):
    keys, after = [], None
    while True:
        page = find(connection, chosen, after=after, limit=17)
        keys += [(comment.created_at, comment.source, comment.id) for comment in page.comments]
        if not (after := page.next):
            return keys


def test_counts_and_pages_agree_with_the_comments_under_any_filter(engine, comments):
    ids, since, until = themes_by_word(engine), START + timedelta(0.7), START + timedelta(4.4)
    cases = [
        (Filter(), lambda c: True),
        (Filter("a", "x"), lambda c: (c.source, c.subject) == ("a", "x")),
        (Filter(since=since, until=until), lambda c: since <= c.created_at < until),
        (Filter(ratings=(5,), since=since), lambda c: c.rating == 4.5 and since <= c.created_at),
        (Filter(tags=(("version", "2"),)), lambda c: c.tags["version"] == 2),
        (Filter(search="plain"), lambda c: "plain" in c.text),
        (Filter(topic="vague"), lambda c: "vague" in c.text),
    ]
    with engine.connect() as connection:
        name = find_theme(connection, ids["crash"]).name.upper()
        for chosen, holds in cases:
            wanted = [comment for comment in comments if holds(comment)]
            counts = Counter(theme for comment in wanted for theme in counted_for(comment, ids))
            assert theme_counts(connection, chosen) == counts

            ranking = ranked_themes(connection, chosen, Filter(), "day")
            assert sum(ranking.read) == ranking.headlines.comments == len(wanted)
            for row in ranking.problems + ranking.requests + ranking.praise:
                assert row.comments == sum(row.trend) == counts[row.id]
                assert row.change == pytest.approx(row.share * len(comments) / row.before)
                assert ids[row.quote.rstrip("0123456789").split("_")[0]] == row.id
            hours = theme_trend(connection, chosen, ids["crash"], "hour")
            assert sum(step.comments for step in hours) == counts[ids["crash"]]

            for typed, theme in ((name, ids["crash"]), ("Vague", VAGUE), ("no theme", NO_THEME)):
                its = [c for c in wanted if theme in counted_for(c, ids)]
                newest = sorted(((c.created_at, c.source, c.id) for c in its), reverse=True)
                narrowed = replace(chosen, theme=typed)
                assert all_pages(find_comments, connection, narrowed) == newest
                assert theme_counts(connection, narrowed)[READ] == len(its)
                if not chosen.topic:
                    assert volumes(connection, narrowed).total.comments == len(its)
        assert theme_counts(connection, Filter(theme="unknown")) == {}
        assert topic_themes(connection, Filter(topic="unknown")).themes == []
        (only,) = topic_counts(connection, Filter(theme="no theme"))
        assert only.topic == "parking"


def test_a_theme_is_read_by_quotes_finer_points_topic_and_meaning(engine, comments, monkeypatch):
    ids = themes_by_word(engine)
    with engine.connect() as connection:
        quotes = [point.quote for point in theme_quotes(connection, Filter(), ids["login"], 4)]
        assert len(set(quotes)) == 4
        assert {quote[:10] for quote in quotes} == {"login_code", "login_link"}
        assert [point.quote for point in theme_quotes(connection, Filter(), NO_THEME)] == [
            "parking"
        ]

        finer = finer_points(connection, Filter(), ids["login"])
        assert sum(part.share for part in finer) == pytest.approx(1)
        assert {part.quote.quote[:10] for part in finer} == {"login_code", "login_link"}

        (theme,) = topic_themes(connection, Filter(topic="crash7")).themes
        with_it = sum("-crash7" in comment.text.split() for comment in comments)
        assert (theme.id, theme.comments) == (ids["crash"], with_it)

        found = search_meaning(connection, Filter(), vector_of("login_link"), 10)
        assert [point.quote[:10] for point in found.best] == ["login_link"] * 10
        plain = search_meaning(connection, Filter(search="plain"), vector_of("crash"), 200)
        assert {c.id for c in plain.comments} == {
            c.id for c in comments if "plain" in c.text and "crash" in c.text
        }
        assert all(p in c.points for p, c in zip(found.best, found.comments, strict=True))
        assert (found.looked_at, found.latest_only) == (len(comments), False)
        assert search_meaning(connection, Filter(), vector_of("weather")).comments == []
        monkeypatch.setattr(reading, "SEARCHED_POINTS", 50)
        assert search_meaning(connection, Filter(), vector_of("crash")).latest_only


def test_a_preview_from_a_sample_is_scaled_to_all_comments(engine, comments, monkeypatch):
    monkeypatch.setattr(edits, "SAMPLE", 150)
    with engine.connect() as connection:
        found = edits.preview(connection, "problem", [vector_of("login_link")])
    assert found.comments == pytest.approx(sum("login_link" in c.text for c in comments), rel=0.2)


def test_a_themes_chart_adds_up_both_periods_on_the_day_that_they_share(engine, comments):
    theme, since, length = themes_by_word(engine)["crash"], START + timedelta(3.5), timedelta(3)
    for tags in ((), (("version", "2"),)):
        wanted = [
            c
            for c in comments
            if since - length <= c.created_at and (not tags or c.tags["version"] == 2)
        ]
        with snapshot(engine) as connection:
            chosen = Filter(since=since, tags=tags, theme=str(theme))
            page = theme_page(connection, chosen, since + length)
        assert page.current.read == sum(since <= c.created_at for c in wanted)
        assert sum(step.read for step in page.steps) == len(wanted)
        assert sum(step.comments for step in page.steps) == sum("crash" in c.text for c in wanted)
