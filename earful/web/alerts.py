"""The routes for alerts and watch words."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Body, Response
from sqlalchemy import Engine

from earful.insights.alerts.messages import Alert, recent_alerts
from earful.storage.queries.counts import snapshot
from earful.storage.watches import Watch, add_watch, list_watches, remove_watch
from earful.web.answers import RowId, answer, gives


def alerts_router(engine: Engine) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/alerts", responses=gives(list[Alert]))
    def alerts() -> Response:
        """Those of the last two weeks. The ones that go on come first."""
        with snapshot(engine) as connection:
            return answer(recent_alerts(connection, datetime.now(UTC)))

    @router.get("/watches", responses=gives(list[Watch]))
    def watches() -> Response:
        """The words and themes for which a single live comment raises an alert."""
        with snapshot(engine) as connection:
            return answer(list_watches(connection))

    @router.post("/watches", responses=gives(Watch))
    def watch(
        words: Annotated[str | None, Body()] = None, theme: Annotated[int | None, Body()] = None
    ) -> Response:
        """Watches either words, written as in a search, or the theme with this id."""
        with engine.begin() as connection:
            return answer(add_watch(connection, words, theme))

    @router.delete("/watches/{id}", responses=gives(list[Watch]))
    def stop_watching(id: RowId) -> Response:
        """Answers with the watches that are left."""
        with engine.begin() as connection:
            remove_watch(connection, id)
            return answer(list_watches(connection))

    return router
