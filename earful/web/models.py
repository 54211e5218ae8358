"""The routes behind the page of models."""

from typing import Annotated

from fastapi import APIRouter, Body, Response
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Engine

from earful.config import Settings
from earful.learning.status import ModelRow, Retraining, list_models, retraining_status
from earful.learning.switching import changing_models, roll_back, switch_to
from earful.storage.admin.workers import WorkerState, live_workers
from earful.storage.learning.models import Activation, read_activations
from earful.storage.learning.runs import Run, read_runs
from earful.storage.queries.counts import snapshot
from earful.storage.state import read_state
from earful.web.answers import answer, gives

MOST = 50


class ModelHistory(Struct):
    time_zone: str
    retraining: Retraining
    workers: list[WorkerState]
    models: list[ModelRow]
    activations: list[Activation]
    runs: list[Run]


class Switched(Struct):
    message: str


def models_router(engine: Engine, settings: Settings) -> APIRouter:
    router = APIRouter(prefix="/api/models")
    # `model` applies when a worker starts. Here, it would undo a model that has gone live since.
    settings = replace(settings, model=None)

    @router.get("", responses=gives(ModelHistory))
    def history() -> Response:
        """The models, the latest changes of model and the latest retraining runs, newest first."""
        with snapshot(engine) as connection:
            models = list_models(connection)
            found = ModelHistory(
                read_state(connection).zone.key,
                retraining_status(connection),
                live_workers(connection),
                [m for at, m in enumerate(models) if at < MOST or m.state != "gone"],
                read_activations(connection)[::-1][:MOST],
                read_runs(connection, MOST),
            )
        return answer(found)

    @router.post("/activate", responses=gives(Switched))
    def activate(version: Annotated[str, Body(embed=True)]) -> Response:
        """Makes a model live, without the gate."""
        with changing_models(engine, settings) as connection:
            return answer(Switched(switch_to(connection, settings, version)))

    @router.post("/rollback", responses=gives(Switched))
    def rollback(version: Annotated[str | None, Body(embed=True)] = None) -> Response:
        """Goes back to the model that was live before. With `version`, only if it is that one."""
        with changing_models(engine, settings) as connection:
            return answer(Switched(roll_back(connection, settings, version)))

    return router
