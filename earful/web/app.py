"""The page and the API, behind the guard."""

from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from sqlalchemy import Engine
from sqlalchemy.exc import OperationalError, TimeoutError

from earful.broker.publisher import Publisher
from earful.config import Settings
from earful.errors import EarfulError
from earful.types import storable
from earful.web.alerts import alerts_router
from earful.web.answers import describe_answers
from earful.web.comments import comments_router
from earful.web.downloads import downloads_router
from earful.web.embedding import embedder
from earful.web.guard import Guard
from earful.web.imports import imports_router
from earful.web.intake import intake_router
from earful.web.labels import labels_router
from earful.web.models import models_router
from earful.web.status import status_router
from earful.web.theme_edits import theme_edits_router
from earful.web.themes import themes_router
from earful.web.topic_edits import topic_edits_router
from earful.web.topics import topics_router


def create_app(
    engine: Engine, settings: Settings, publisher: Publisher, notice: str | None = None
) -> FastAPI:
    # The pages that FastAPI makes of the description load from a CDN.
    app = FastAPI(title="earful", version=version("earful"), docs_url=None, redoc_url=None)
    app.add_middleware(Guard, settings=settings)

    @app.exception_handler(EarfulError)
    def bad_request(_: Request, error: EarfulError) -> Response:
        return JSONResponse({"detail": storable(str(error))}, 400)

    @app.exception_handler(RequestValidationError)
    def malformed(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return JSONResponse({"detail": f"`{first['loc'][-1]}`: {first['msg']}."}, 400)

    @app.exception_handler(OperationalError)
    @app.exception_handler(TimeoutError)
    def unavailable(_: Request, __: Exception) -> Response:
        return JSONResponse({"detail": "The database is not answering."}, 503)

    @app.get("/models.html", include_in_schema=False)
    def models_page() -> Response:
        return RedirectResponse("./?view=models")

    embed = embedder()
    for router in (
        status_router(engine, settings, notice),
        themes_router(engine),
        theme_edits_router(engine, embed),
        topics_router(engine),
        topic_edits_router(engine, settings),
        comments_router(engine, embed),
        labels_router(engine),
        alerts_router(engine),
        downloads_router(engine),
        # The demo forgets its comments at each start, so it must not be given a user's file.
        imports_router(engine, settings, takes_files=not notice),
        models_router(engine, settings),
        intake_router(engine, settings, publisher),
    ):
        app.include_router(router)
    describe_answers(app)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
