"""The route behind the page of models."""

from fastapi import APIRouter, Response
from msgspec import Struct
from sqlalchemy import Engine

from earful.learning.status import ModelRow, Retraining, list_models, retraining_status
from earful.storage.admin.workers import WorkerState, live_workers
from earful.storage.learning.models import Activation, read_activations
from earful.storage.learning.runs import Run, read_runs
from earful.storage.queries.counts import snapshot
from earful.storage.state import read_state
from earful.web.answers import answer, gives

MOST = 50


class History(Struct):
    time_zone: str
    retraining: Retraining
    workers: list[WorkerState]
    models: list[ModelRow]
    activations: list[Activation]
    runs: list[Run]


def models_router(engine: Engine) -> APIRouter:
    router = APIRouter(prefix="/api/models")

    @router.get("", responses=gives(History))
    def history() -> Response:
        """The models, the latest changes of model and the latest retraining runs, newest first."""
        with snapshot(engine) as connection:
            models = list_models(connection)
            found = History(
                read_state(connection).zone.key,
                retraining_status(connection),
                live_workers(connection),
                [m for at, m in enumerate(models) if at < MOST or m.state != "gone"],
                read_activations(connection)[::-1][:MOST],
                read_runs(connection, MOST),
            )
        return answer(found)

    return router
