"""The routes that count topics."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response
from msgspec import Struct
from sqlalchemy import Engine

from earful.insights.chance import share_moved
from earful.insights.overview import Opinions, Overview, overview
from earful.storage.queries.counts import TopicCount, topic_counts
from earful.storage.themes.counts import TopicThemes, topic_themes
from earful.types import POLARITIES, Polarity
from earful.web.answers import answer, gives
from earful.web.filtering import Typed, asking

Listed = Annotated[int, Query(ge=1, le=100)]


class Moves(Struct):
    """1 where a count rose and so did its share of the mentions, beyond chance. -1 for a fall."""

    # By polarity.
    totals: dict[str, int]
    # By topic.
    complaints: dict[str, int]
    praise: dict[str, int]


class TopicOverview(Struct):
    overview: Overview
    moved: Moves


def _moves(found: Overview) -> Moves:
    current, previous = found.current, found.previous

    def moved(before: Opinions | None, after: Opinions, polarity: str, tests: int = 1) -> int:
        if not (before and previous) or found.model_changed:
            return 0
        earlier, later = getattr(before, polarity), getattr(after, polarity)
        move = share_moved(earlier, previous.mentions, later, current.mentions, tests)
        return move if move * (later - earlier) > 0 else 0

    # With a topic, the totals are of that topic alone, and so no base for other topics' shares.
    complaints, praise = ([], []) if found.topic else (found.complaints, found.praise)
    return Moves(
        {polarity: moved(previous, current, polarity) for polarity in POLARITIES},
        {one.topic: moved(one.previous, one, "negative", len(complaints)) for one in complaints},
        {one.topic: moved(one.previous, one, "positive", len(praise)) for one in praise},
    )


def topics_router(engine: Engine) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/overview", responses=gives(Overview), name="overview")
    def overview_(typed: Typed, limit: Listed = 8) -> Response:
        """Totals against the period before, their course over time, and the `limit` top topics."""
        with asking(engine, typed) as asked:
            return answer(overview(*asked, datetime.now(UTC), limit))

    @router.get("/topics/overview", responses=gives(TopicOverview))
    def topic_overview(typed: Typed, limit: Listed = 8) -> Response:
        """As `/api/overview`, and which of its counts moved beyond chance."""
        with asking(engine, typed) as asked:
            found = overview(*asked, datetime.now(UTC), limit)
        return answer(TopicOverview(found, _moves(found)))

    @router.get("/topics/themes", responses=gives(TopicThemes))
    def themes_of_topic(typed: Typed, polarity: Polarity | None = None) -> Response:
        """The themes in which the filter's `topic` is mentioned, the largest first."""
        with asking(engine, typed) as asked:
            return answer(topic_themes(*asked, polarity))

    @router.get("/report", responses=gives(list[TopicCount]))
    def report(typed: Typed, limit: Annotated[int | None, Query(ge=1)] = None) -> Response:
        """Topics with their counts and net, the most mentioned first, as `earful report` has it."""
        with asking(engine, typed) as asked:
            return answer(topic_counts(*asked, limit))

    return router
