"""The comments behind the numbers: pages of them, and typical quotes."""

import base64
import re
from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from earful.errors import EarfulError
from earful.storage import tables
from earful.storage.queries.filters import EARLIEST, LATEST, Condition, Filter, midnight
from earful.storage.queries.planner import planned_without
from earful.storage.queries.volume import extent
from earful.storage.state import read_state
from earful.storage.tables import ASPECT_AS_JSON, compose
from earful.storage.themes.points import ShownPoint, points_of
from earful.storage.themes.tables import comment_themes
from earful.storage.topics.merges import Rules
from earful.storage.write.plan import execute
from earful.types import Aspect, Polarity, storable

# A page looks at no more comments than this, so that a search for a rare word answers at once.
LOOKED_AT = 20_000
QUOTED_FROM = 40
EXCERPT = 240
OWN = "(source, {}) = (candidate.source, candidate.id)"

Place = tuple[datetime, str, str]


class ShownAspect(Aspect, frozen=True, kw_only=True):
    topic: str


class ShownComment(Struct):
    source: str
    id: str
    subject: str | None
    created_at: datetime
    # False where `created_at` is only the time of import.
    dated: bool
    # Empty once retention has removed it.
    text: str
    url: str | None
    rating: float | None
    scored: bool
    # Whether the aspects are a person's.
    labelled: bool
    aspects: list[ShownAspect]
    # Those of ignored topics, which count nowhere but belong in a label.
    ignored: list[ShownAspect]
    points: list[ShownPoint] = []

    def excerpt(self, topic: str | None) -> str:
        """The text, or of a long one the part around `topic`."""
        return self.around(next((a.start for a in self.aspects if a.topic == topic), 0))

    def around(self, at: int) -> str:
        """The text, or of a long one the part around the character `at`."""
        start = max(0, min(at - EXCERPT // 2, len(self.text) - EXCERPT))
        cut = self.text[start : start + EXCERPT]
        return "…" * (start > 0) + cut + "…" * (start + EXCERPT < len(self.text))


class CommentPage(Struct):
    comments: list[ShownComment]
    # Pass as `after` for the next page. A page may be short, or empty, and still have one.
    next: str | None
    # How far back this page looked.
    reached: datetime | None


def write_place(moment: datetime, source: str, id: str) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode((moment, source, id))).decode()


def read_place(after: str) -> Place:
    try:
        moment, source, id = msgspec.json.decode(base64.urlsafe_b64decode(after), type=Place)
    except (ValueError, msgspec.DecodeError):
        raise EarfulError("`after` must be the `next` of an earlier page.") from None
    return moment, storable(source), storable(id)


def _newest_first(members: Sequence[str] | None) -> str:
    """Candidates for a page, read from an index in order."""
    period = "created_at >= :floor AND created_at <= :moment"
    if members is None:
        return f"""
            SELECT * FROM earful.comments
            WHERE {period} AND (created_at, source, id) < (:moment, :last_source, :last_id)
        """
    # A branch for each topic, since one scan for them all would not come sorted.
    branches = " UNION ALL ".join(
        f"""(
            SELECT created_at, source, comment_id AS id, subject, polarity FROM earful.aspects
            WHERE topic = :topic{at} AND {period}
            AND (created_at < :moment OR (source, comment_id) < (:last_source, :last_id))
            ORDER BY created_at DESC
        )"""
        for at in range(len(members))
    )
    return f"""
        SELECT created_at, source, id, subject, array_agg(polarity) AS polarities
        FROM ({branches}) AS named GROUP BY created_at, source, id, subject
    """


def _test_of_candidates(
    chosen: Filter, polarity: Polarity | None
) -> tuple[str, dict[str, Condition]]:
    """SQL for whether a candidate is wanted, and the parts to compose it with.

    It looks each candidate up by its key. A join would read far more rows than a page needs.
    """
    # The period bounds the candidates already.
    rest = replace(chosen, since=None, until=None, theme=None)
    if chosen.topic and rest.needs_the_comment():
        tests = [f"(SELECT {{rest}} FROM earful.comments WHERE {OWN.format('id')})"]
        parts = {"rest": rest.where()}
    else:
        tests, parts = ["{rest}"], {"rest": rest.where(tables.comments.alias("candidate"))}
    its_own = OWN.format("comment_id")
    if chosen.theme:
        tests.append(f"(SELECT {{theme}} FROM earful.comment_themes WHERE {its_own})")
        parts["theme"] = Filter(theme=chosen.theme).where(comment_themes)
    if polarity and chosen.topic:
        tests.append(":polarity = ANY(polarities)")
    elif polarity:
        tests.append(
            f"(SELECT true FROM reporting.aspects WHERE {its_own} AND polarity = :polarity LIMIT 1)"
        )
    return " AND ".join(tests), parts


def find_comments(
    connection: Connection,
    chosen: Filter,
    polarity: Polarity | None = None,
    after: str | None = None,
    limit: int = 20,
    most: int = LOOKED_AT,
) -> CommentPage:
    """The newest first. With a topic, `polarity` is that of the topic."""
    members = Rules(connection).members(chosen.topic) if chosen.topic else None
    zone, resumed = read_state(connection).zone, after and read_place(after)
    if members == [] or not (days := extent(connection, chosen)):
        return CommentPage([], None, None)
    test, parts = _test_of_candidates(chosen, polarity)
    statement = f"""
        SELECT created_at, source, id, wanted, place FROM (
            SELECT created_at, source, id, row_number() OVER () AS place, {test} AS wanted
            FROM (
                {_newest_first(members)}
                ORDER BY created_at DESC, source DESC, id DESC LIMIT :most
            ) AS candidate
        ) AS tested WHERE wanted OR place = :most LIMIT :limit + 1
    """
    end = min(chosen.until or LATEST, midnight(days[1] + timedelta(1), zone))
    moment, source, id = resumed or (end, "", "")
    parameters: dict[str, object] = {"moment": moment, "last_source": source, "last_id": id}
    parameters |= {f"topic{at}": topic for at, topic in enumerate(members or ())}
    floor = max(chosen.since or EARLIEST, midnight(days[0], zone))
    parameters |= {"floor": floor, "polarity": polarity, "most": most, "limit": limit}
    # The planner cannot know that a page mostly ends early, and would sort every candidate first.
    with planned_without(connection, "sort", "hashagg"):
        found = connection.execute(compose(statement, **parts), parameters).all()
    rows = found[:limit]
    comments = read_comments(connection, [(row.source, row.id) for row in rows if row.wanted])
    if len(found) <= limit and not (rows and rows[-1].place == most):
        return CommentPage(comments, None, None)
    cursor = write_place(*rows[-1][:3])
    return CommentPage(comments, cursor, rows[-1].created_at)


def read_comments(connection: Connection, keys: list[tuple[str, str]]) -> list[ShownComment]:
    aspects = f"""ARRAY(
        SELECT {ASPECT_AS_JSON} || jsonb_build_object('topic', coalesce(counted_as, topic))
        FROM earful.aspects LEFT JOIN earful.topic_rules USING (topic)
        WHERE (source, comment_id) = (found.source, found.id) AND hidden IS {{}} ORDER BY start_char
    )"""
    statement = f"""
        SELECT source, id, subject, created_at, dated, text, url, rating, scored, labelled,
            {aspects.format("NOT TRUE")} AS aspects, {aspects.format("TRUE")} AS ignored
        FROM json_array_elements(:rows) WITH ORDINALITY AS asked (key, place), LATERAL (
            SELECT * FROM earful.comments WHERE source = key->>0 AND id = key->>1 LIMIT 1
        ) AS found ORDER BY place
    """
    rows = execute(connection, statement, keys)
    comments = msgspec.convert([row._asdict() for row in rows], list[ShownComment])
    points = points_of(connection, keys)
    for comment in comments:
        comment.points = points[comment.source, comment.id]
    return comments


def typical_quotes(
    connection: Connection, chosen: Filter, polarity: Polarity | None, count: int
) -> list[ShownComment]:
    """Of the latest comments on the topic, those that are sure, readable and most like the rest."""
    page = find_comments(connection, chosen, polarity, limit=QUOTED_FROM, most=LOOKED_AT // 20)
    if page.next and len(page.comments) < count:
        page = find_comments(connection, chosen, polarity, limit=count)
    comments = list({c.text.casefold(): c for c in reversed(page.comments) if c.text}.values())
    words = [set(re.findall(r"\w{4,}", comment.text[:1000].casefold())) for comment in comments]
    topic = Rules(connection).shown(chosen.topic or "")

    def merit(at: int) -> float:
        comment = comments[at]
        sure = max((a.confidence for a in comment.aspects if a.topic == topic), default=0)
        alike = sum(len(words[at] & other) / (len(words[at] | other) or 1) for other in words)
        readable = min(1, len(comment.text) / 60, EXCERPT / len(comment.text))
        return sure * readable * (1 + alike)

    return [comments[at] for at in sorted(range(len(comments)), key=merit, reverse=True)[:count]]
