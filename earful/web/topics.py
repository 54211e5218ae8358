"""The routes that count topics."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response
from sqlalchemy import Engine

from earful.insights.overview import Overview, overview
from earful.storage.queries.counts import TopicCount, topic_counts
from earful.storage.themes.counts import TopicThemes, topic_themes
from earful.types import Polarity
from earful.web.answers import answer, gives
from earful.web.filtering import Typed, asking


def topics_router(engine: Engine) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/overview", responses=gives(Overview), name="overview")
    def overview_(typed: Typed, limit: Annotated[int, Query(ge=1, le=100)] = 8) -> Response:
        """Totals against the period before, their course over time, and the `limit` top topics."""
        with asking(engine, typed) as asked:
            return answer(overview(*asked, datetime.now(UTC), limit))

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
