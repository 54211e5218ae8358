"""The routes that read themes."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Engine

from earful.insights.changes import Changes, what_changed
from earful.insights.cost import Cost, costs_in_stars
from earful.insights.segments import Segment, concentrations
from earful.storage.queries.counts import snapshot
from earful.storage.themes.catalog import ThemeInfo, find_theme, list_themes
from earful.storage.themes.edits import Edit, history
from earful.storage.themes.points import ShownPoint
from earful.storage.themes.quotes import FinerPoint, finer_points, theme_quotes
from earful.web.answers import answer, gives
from earful.web.board import Board, ThemePage, board, theme_page
from earful.web.filtering import Typed, asking


class ThemeDetails(Struct):
    finer: list[FinerPoint]
    # Where the theme is more common than elsewhere, beyond chance.
    segments: list[Segment]
    quotes: list[ShownPoint]


class ThemeCatalog(Struct):
    themes: list[ThemeInfo]
    # Those in force, the newest first.
    edits: list[Edit]


def themes_router(engine: Engine) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/themes", responses=gives(Board))
    def themes(typed: Typed, limit: Annotated[int, Query(ge=1, le=1000)] = 10) -> Response:
        """The headlines, and the `limit` largest problems, requests and praises."""
        with asking(engine, typed) as asked:
            return answer(board(*asked, datetime.now(UTC), limit))

    @router.get("/changes", responses=gives(Changes))
    def changes(typed: Typed, limit: Annotated[int, Query(ge=1, le=50)] = 6) -> Response:
        """The problems that rose beyond chance, and the move in net split over topics."""
        with asking(engine, typed) as asked:
            return answer(what_changed(*asked, datetime.now(UTC), limit))

    @router.get("/themes/costs", responses=gives(dict[int, Cost]))
    def costs(typed: Typed) -> Response:
        """By theme id, what the mean rating loses to each problem whose cost is clear of noise."""
        with asking(engine, typed) as asked:
            return answer(costs_in_stars(*asked))

    @router.get("/themes/page", responses=gives(ThemePage))
    def page(typed: Typed) -> Response:
        """The comments and the share of the filter's `theme`, in all and over time."""
        with asking(engine, typed) as asked:
            return answer(theme_page(*asked, datetime.now(UTC)))

    @router.get("/themes/details", responses=gives(ThemeDetails))
    def details(typed: Typed) -> Response:
        """The finer points, the segments and typical quotes of the filter's `theme`."""
        with asking(engine, typed) as (connection, chosen):
            theme = find_theme(connection, chosen.theme or "").id
            asked = connection, replace(chosen, theme=None), theme
            found = ThemeDetails(finer_points(*asked), concentrations(*asked), theme_quotes(*asked))
        return answer(found)

    @router.get("/themes/catalog", responses=gives(ThemeCatalog))
    def catalog() -> Response:
        """Every theme, hidden ones too, and the edits that users have made."""
        with snapshot(engine) as connection:
            return answer(ThemeCatalog(list_themes(connection, hidden=True), history(connection)))

    return router
