"""Alerts in words. Names and quotes are read when one is shown, so erased text is never used."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import Connection

from earful import themes
from earful.insights.alerts.incidents import problem_of
from earful.insights.alerts.problems import Problem, is_new_to_theme
from earful.insights.alerts.rules import KEPT_FOR
from earful.insights.alerts.silence import COUNTED
from earful.insights.words import counted, link
from earful.storage import alerts
from earful.storage.alerts import Incident, Kind
from earful.storage.queries.comments import ShownComment, read_comments, typical_quotes
from earful.storage.queries.filters import Filter, day_of
from earful.storage.state import read_state
from earful.storage.themes.catalog import Catalog, StoredTheme
from earful.storage.themes.points import ShownPoint
from earful.storage.topics.merges import Rules
from earful.storage.watches import Watch, list_watches
from earful.types import Polarity

QUOTES = 3
LISTED = 20


class Alert(Struct):
    id: int
    kind: Kind
    topic: str | None
    source: str | None
    title: str
    detail: str
    raised_at: datetime
    ended_at: datetime | None
    # The dashboard's query string that shows it.
    link: str
    quotes: list[ShownComment]
    # The words to show of each quote.
    excerpts: list[str]
    # The problem that it is named for, and the theme, if any, under which its comments count.
    theme: str | None
    theme_id: int | None
    # So far.
    comments: int


class Naming(NamedTuple):
    """What an incident is about, by today's names."""

    topic: str | None = None
    theme: StoredTheme | None = None
    problem: Problem | None = None
    watch: Watch | None = None
    # The comments count under `theme`, but only because their problem has none of its own yet.
    is_new: bool = False

    @property
    def name(self) -> str | None:
        if self.theme and not self.is_new:
            return self.theme.name
        return self.problem.name() if self.problem else None

    @property
    def counted_under(self) -> str:
        """What to add to a sentence on a new problem that has no theme of its own."""
        theme = self.theme if self.is_new else None
        return f" For now they count under “{theme.name}”." if theme else ""

    def typical_points(self, count: int) -> list[ShownPoint]:
        if not self.problem:
            return []
        points, mean = self.problem
        return points.only(themes.typical(points.vectors, points.quotes, mean, count)).shown


def naming_of(connection: Connection, found: Incident) -> Naming:
    if found.kind == "silent":
        return Naming()
    catalog = Catalog(connection)
    watch = next((w for w in list_watches(connection) if w.id == found.watch), None)
    theme = catalog.themes.get((watch.theme_id if watch else found.theme) or 0)
    theme = theme and catalog.root(theme)
    if watch and not theme:
        return Naming(watch=watch)
    problem = problem_of(connection, found, theme.id if theme else None)
    if found.topic and problem and 2 * len(problem.points.keys()) <= found.observed:
        problem = None  # the topic's comments do not agree on what is wrong
    is_new = False
    if not theme and problem and (theme := catalog.themes.get(problem.theme or 0)):
        is_new = is_new_to_theme(connection, problem, theme.id, found.since)
    topic = found.topic and Rules(connection).counted_as(found.topic)
    return Naming(topic, theme, problem, watch, is_new)


def _amount(count: float) -> str:
    return "less than 1" if count < 1 else f"about {count:,.0f}"


def _title(found: Incident, naming: Naming, name: str | None) -> str:
    if found.kind == "silent":
        return f"{found.source} has gone silent"
    if naming.watch:
        return f"Watched theme: {name}" if name else f"Watch word: {naming.watch.words}"
    if naming.theme and not naming.is_new:
        return f"Burst of {naming.theme.kind}s: {name}"
    if name:
        return f"{'New problem' if found.expected < 1 else 'Burst of complaints'}: {name}"
    if found.kind == "new":
        return f"New topic: {naming.topic}"
    return f"Burst of complaints about {naming.topic}" if naming.topic else "Burst of complaints"


def _detail(found: Incident, topic: str | None, comments: int) -> str:
    """`topic` is given where the title does not name it."""
    hours = "an hour" if found.hours == 1 else f"{found.hours} hours"
    usual = _amount(found.expected)
    if found.kind == "silent":
        usual = f"over {COUNTED:,}" if found.expected >= COUNTED else usual
        return f"No comments for {hours}, where {usual} would be usual."
    if found.kind == "watch":
        return f"{counted(comments, 'live comment')}."
    if found.kind == "new":
        first = f"{found.observed:,} mentions{f' of {topic}' if topic else ''} in {hours}"
        first += ", and next to none before."
    else:
        what = f"complaints{f' about {topic}' if topic else ''}" if found.topic else "comments"
        first = f"{found.observed:,} {what} in {hours}, where {usual} is usual."
    if comments <= found.observed:
        return first
    return (
        f"{comments:,} comments {'in all' if found.ended_at else 'so far'}. It began with {first}"
    )


def _quotes(
    connection: Connection, found: Incident, naming: Naming, polarity: Polarity | None
) -> list[tuple[ShownComment, str]]:
    if naming.watch and not (naming.problem and found.observed >= QUOTES):
        latest = read_comments(connection, alerts.comments_of(connection, found.id)[-QUOTES:])
        word = re.search(r"\w+", naming.watch.words or "")
        pattern = re.compile(rf"\b{word[0]}" if word else "", re.IGNORECASE)
        places = [(c, pattern.search(c.text)) for c in reversed(latest) if c.text]
        return [(c, c.around(place.start() if place else 0)) for c, place in places]
    if points := {point.key: point for point in naming.typical_points(QUOTES)}:
        comments = read_comments(connection, list(points))
        return [(c, c.around(points[c.source, c.id].start)) for c in comments]
    if not naming.topic:
        return []
    about = Filter(topic=naming.topic, since=found.since, until=found.ended_at)
    comments = typical_quotes(connection, about, polarity, QUOTES)
    return [(comment, comment.excerpt(naming.topic)) for comment in comments]


def describe(connection: Connection, found: Incident, quoted: bool = True) -> Alert:
    """An alert that no filter of the dashboard can show is always quoted."""
    naming = naming_of(connection, found)
    name, theme_id = naming.name, naming.theme.id if naming.theme else None
    polarity: Polarity | None = "negative" if found.kind == "burst" else None
    comments = alerts.count_comments(connection, found.id)
    about: dict[str, object] = {"source": found.source, "topic": naming.topic, "polarity": polarity}
    if theme_id or found.kind == "problem":
        about = {"theme": theme_id or "no theme"}
    elif naming.watch:
        about = {"search": naming.watch.words}
    # From the day before, so that the page shows what was usual. A live comment may be days old.
    since = found.since - timedelta(3 if naming.watch else 1)
    quoted = quoted or not (theme_id or naming.topic)
    quotes = _quotes(connection, found, naming, polarity) if quoted else []
    detail = _detail(found, naming.topic if name else None, comments) + naming.counted_under
    return Alert(
        found.id,
        found.kind,
        naming.topic,
        found.source,
        _title(found, naming, name),
        detail,
        found.raised_at,
        found.ended_at,
        link(**about, since=day_of(since, read_state(connection).zone), until=found.ended_at),
        [comment for comment, _ in quotes],
        [excerpt for _, excerpt in quotes],
        name,
        theme_id,
        comments,
    )


def shown_incidents(connection: Connection, now: datetime) -> list[Incident]:
    """Those that go on, and then those that are over, without ignored topics or hidden themes."""
    rules, catalog = Rules(connection), Catalog(connection)
    hidden = {theme.id for theme in catalog.themes.values() if catalog.root(theme).hidden}
    return [
        found
        for found in alerts.incidents(connection, now - KEPT_FOR)
        if found.seen_at > now - KEPT_FOR
        and found.theme not in hidden
        and not (found.topic and rules.is_ignored(found.topic))
    ][:LISTED]


def recent_alerts(connection: Connection, now: datetime) -> list[Alert]:
    return [describe(connection, f, not f.ended_at) for f in shown_incidents(connection, now)]
