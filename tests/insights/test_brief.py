"""What changed by theme, and the brief, on an imported month that lies in the past."""

import json
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from random import Random
from statistics import mean
from zoneinfo import ZoneInfo

import pytest
from markdown_it import MarkdownIt

from earful.errors import EarfulError
from earful.insights.alerts.messages import recent_alerts
from earful.insights.alerts.rules import check_alerts
from earful.insights.brief import make_brief, render
from earful.insights.changes import what_changed
from earful.insights.cost import costs_in_stars
from earful.insights.segments import concentrations
from earful.learning.themes import update_themes
from earful.storage.queries import sample
from earful.storage.queries.counts import snapshot
from earful.storage.queries.filters import Filter
from earful.storage.themes import edits
from earful.storage.themes.catalog import find_theme, list_themes
from earful.storage.write.erasure import blank_old_text
from earful.types import ROW_TAG, Comment
from earful.workers.weekly_brief import BriefSender, last_week
from tests.support.database import put

FIRST = datetime(2024, 3, 4, tzinfo=UTC)
AFTER = FIRST + timedelta(28)
HOSTILE = "<img src=x onerror=alert(1)> [a](http://x.example) *b* | @all www.x.example\u202e"
NAMES = {"crash": "Crashes", "price": "Price", "darkm": "Dark mode", "scree": "Screen"}


@pytest.fixture
def month(engine):
    """Fifty reviews a day. In the last five days a fifth are of crashes, nearly all on 2.0."""
    comments, random = [], Random(0)
    for n in range(28 * 50):
        day, place = divmod(n, 50)
        crashed = place < (10 if day >= 23 else 2)
        text = "-crash" if crashed else random.choice(["-price", "+screen", "fine", "~darkmode"])
        tags = {"version": "2.0" if day >= 23 and 2 <= place < 20 else "1.9", "order": n}
        rating = random.choice([4, 5]) - 3 * crashed - (text == "-price")
        moment = FIRST + timedelta(day, hours=24 * random.random())
        comments.append(Comment("shop", str(n), text, moment, rating=rating, tags=tags))
    put(engine, *comments)
    update_themes(engine, force=True)
    with engine.begin() as connection:
        for theme in list_themes(connection):
            edits.rename(connection, theme.id, NAMES[theme.name[:5].lower()])


def test_changes_leads_with_the_problem_that_rose(engine, month, inline):
    sentence = (
        "Crashes: 50 comments, 20% of all, up from 4%, since 27 March 2024, mostly on version 2.0."
    )
    assert inline("changes").stdout.startswith(f"{sentence}\n  “crash” (shop)\n")
    found = json.loads(inline("changes", "--format", "json").stdout)
    assert [theme["theme"] for theme in found["themes"]] == ["Crashes"]
    assert found["summary"] == sentence
    steady = inline("changes", "--since", "2024-03-18", "--until", "2024-03-24").stdout
    assert steady.startswith("No problem's share of comments rose beyond chance.")

    with snapshot(engine) as connection:
        # The data begins three days before this period, so its counts all seem to have grown.
        chosen = Filter(since=FIRST + timedelta(3), until=FIRST + timedelta(22))
        early = what_changed(connection, chosen, AFTER)
    assert not (early.comparable or early.themes or any(topic.reasons for topic in early.topics))
    with engine.begin() as connection:
        connection.exec_driver_sql(
            "UPDATE earful.comments SET model_version = 'b' WHERE rating < 3"
        )
    assert inline("changes").stdout.startswith("Different models read these comments")


def test_costs_and_segments_hold_in_a_sample_and_in_a_survey(engine, month, monkeypatch):
    def ask(chosen):
        with snapshot(engine) as connection:
            crashes = find_theme(connection, "Crashes").id
            segments = [segment.label for segment in concentrations(connection, chosen, crashes)]
            return costs_in_stars(connection, chosen).get(crashes), segments

    whole, segments = ask(Filter())
    assert whole.per_comment == pytest.approx(3, rel=0.2)
    assert (whole.ratings, segments[0], set(segments[1:])) == (
        96,
        "version 2.0",
        {"rated 1", "rated 2"},
    )
    assert ask(Filter(ratings=(1, 2)))[0] is None

    monkeypatch.setattr(sample, "SAMPLED", 600)
    sampled, segments = ask(Filter())
    assert sampled.ratings < 60 and segments[0] == "version 2.0"
    assert sampled.stars == pytest.approx(whole.stars, rel=0.25)
    assert ask(Filter(tags=(("version", "1.9"),)))[0].per_comment == pytest.approx(3, rel=0.2)

    for n in range(60):
        text, rating = ("-crash", 2 + n % 2) if n < 20 else ("+screen" * (n % 2) or "fine", 9)
        first = Comment("survey", f"{n}a", text, FIRST, rating=rating)
        put(
            engine,
            first,
            Comment("survey", f"{n}b", text, FIRST, rating=rating, tags={ROW_TAG: first.id}),
        )
    cost, _ = ask(Filter("survey"))
    assert (cost.ratings, cost.text) == (20, "2.17 points")
    assert (whole.unit, cost.unit) == ("stars", "points")


def test_a_sample_takes_a_surveys_rows_whole_and_favours_no_long_ones(engine, monkeypatch):
    answers, random = [], Random(0)
    for n in range(160):  # ids made from the text leave the answers of a row far apart
        first, *others = (random.randbytes(6).hex() for _ in range(1 + 3 * (n % 2)))
        for id, tags in [(first, None), *((id, {ROW_TAG: first}) for id in others)]:
            answers.append(Comment("s", id, "fine", FIRST, rating=1 + len(others), tags=tags))
    put(engine, *answers)
    monkeypatch.setattr(sample, "SAMPLED", 200)
    with snapshot(engine) as connection:
        rows = Counter((one.row, one.rating) for one in sample.rated_comments(connection, Filter()))
    assert all(size == rating for (_, rating), size in rows.items())
    assert 0.4 < mean(size == 4 for size in rows.values()) < 0.6 and len(rows) < 120


def test_the_brief_keeps_users_words_as_text(engine, month, inline, tmp_path, page):
    with engine.begin() as connection:
        edits.rename(connection, "Price", "1. <b>[x](y)</b>")
    with snapshot(engine) as connection:
        brief = make_brief(connection, Filter(), AFTER)
    assert (brief.period, brief.scope) == ("4 to 31 March 2024", "From shop")
    crashes = brief.problems[1]
    assert (crashes.name, crashes.comments, crashes.rose) == ("Crashes", 96, True)
    assert crashes.trend[0] == pytest.approx(0.04) and crashes.trend[-1] == pytest.approx(0.2)
    assert [row.name for row in brief.requests + brief.praise] == ["Dark mode", "Screen"]

    crashes.quotes, brief.changes, brief.scope = [HOSTILE], [f"- {HOSTILE}"], HOSTILE
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_content(render(brief, "html"))
    assert page.locator("img, a, script, th b").count() == len(requests) == 0
    assert page.locator("tbody q").last.inner_text() == HOSTILE[:-1]
    assert len(re.findall(rb"/Type /Page\b", page.pdf())) == 1

    page.set_content(MarkdownIt().enable("table").render(render(brief, "markdown")))
    assert page.locator("img, a, em, b, table, li ol, ul ul").count() == 0
    assert page.inner_text("body").count(HOSTILE[:-1]) == 3
    assert not re.search(r"@all|\]\(|<\w", render(brief, "text"))

    inline("brief", "--period", "2024-W13", "-o", "brief.HTML")
    assert "up from 4%" in (tmp_path / "brief.HTML").read_text()
    assert "costing 0.2" in inline("brief").stdout
    assert "no comments to report on" in inline("brief", "--period", "2020").stdout
    with pytest.raises(EarfulError, match=r"\.html or \.md"):
        inline("brief", "-o", "brief.pdf")


def test_the_weekly_brief_goes_out_once(engine, month, service):
    def tick(hours):
        BriefSender(engine, service.settings).send_due(AFTER + timedelta(hours=hours))
        return [message["title"].split(": ")[1] for message in service.messages]

    assert tick(-24 * 27) == []  # there were no comments yet
    service.down = True
    assert tick(8) == []
    service.down = False
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(tick, [9, 9, 9]))
    assert tick(24 * 7 + 7) == ["25 to 31 March 2024"]
    assert "• Crashes: 50 comments" in service.messages[0]["message"]
    assert service.messages[0]["attachments"][0]["mimetype"] == "text/html"
    assert tick(24 * 7 + 8)[1:] == ["1 to 7 April 2024"]
    assert last_week(AFTER, ZoneInfo("Asia/Tokyo")) == (AFTER - timedelta(7)).date()


def test_a_theme_found_after_retention_is_no_rise(engine, inline):
    now = datetime.now(UTC)
    texts = ["-crash", "-price", "+screen"]
    put(
        engine,
        *(Comment("s", str(n), texts[n % 3], now - n * timedelta(hours=1)) for n in range(600)),
    )
    blank_old_text(engine, 7)
    update_themes(engine, force=True)
    assert json.loads(inline("changes", "--format", "json").stdout)["themes"] == []
    with engine.begin() as connection:
        for moment in (now - timedelta(2), now):
            check_alerts(connection, moment)
        assert recent_alerts(connection, now) == []
