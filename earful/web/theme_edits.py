"""The routes that shape themes. Each answers with the edit, whose id undoes it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Response
from sqlalchemy import Connection, Engine

from earful.learning.themes import recount
from earful.storage.queries.counts import snapshot
from earful.storage.themes import edits
from earful.storage.themes.edits import Edit
from earful.types import Side, storable
from earful.web.answers import answer, gives
from earful.web.embedding import Embed

# A recount that takes longer goes on after the answer, and the page says so meanwhile.
RECOUNT_SECONDS = 3

Theme = Annotated[int | str, Body(embed=True, description="A theme's id or name.")]
Text = Annotated[str, Body()]
Number = Annotated[int, Body()]
Descriptions = Annotated[list[str] | None, Body(max_length=edits.MOST_EXAMPLES)]


@dataclass
class PointKey:
    """The point of a comment that starts at this code point."""

    source: str
    id: str
    start: int


def theme_edits_router(engine: Engine, embed: Embed) -> APIRouter:
    router = APIRouter(prefix="/api/themes")
    edited = gives(Edit)

    def change(edit: Callable[[Connection], Edit]) -> Response:
        with engine.begin() as connection:
            made = edit(connection)
        # If the process ends first, the scheduler finishes the recount.
        recounting = threading.Thread(target=recount, args=[engine], daemon=True)
        recounting.start()
        recounting.join(RECOUNT_SECONDS)
        return answer(made)

    def vectors(connection: Connection, texts: Descriptions, point: PointKey | None) -> list[bytes]:
        found = embed(texts) if texts else []
        if point:
            found.append(edits.point_vector(connection, point.source, point.id, point.start))
        return found

    @router.post("/rename", responses=edited)
    def rename(theme: Theme, name: Text) -> Response:
        return change(lambda connection: edits.rename(connection, theme, name))

    @router.post("/merge", responses=edited)
    def merge(themes: Annotated[list[int | str], Body(max_length=1000)], into: Theme) -> Response:
        return change(lambda connection: edits.merge(connection, themes, into))

    @router.post("/split", responses=edited)
    def split(theme: Theme, parts: Number = 2) -> Response:
        return change(lambda connection: edits.split(connection, theme, parts))

    @router.post("/hide", responses=edited)
    def hide(theme: Theme, hidden: Annotated[bool, Body()] = True) -> Response:
        """Leaves a theme out of the lists, or with `hidden` false shows it again."""
        return change(lambda connection: edits.hide(connection, theme, hidden))

    @router.post("/move", responses=edited)
    def move(
        source: Text, id: Text, start: Number, to: Annotated[int | str | None, Body()] = None
    ) -> Response:
        """Puts the point of a comment that starts at `start` under the theme `to`, or none."""
        return change(lambda connection: edits.move(connection, source, id, start, to))

    @router.post("/preview", responses=gives(edits.ThemePreview))
    def preview(
        side: Annotated[Side, Body()] = "problem",
        examples: Descriptions = None,
        point: PointKey | None = None,
    ) -> Response:
        """What `add` would catch. Nothing is saved."""
        with snapshot(engine) as connection:
            return answer(edits.preview(connection, side, vectors(connection, examples, point)))

    @router.post("/add", responses=edited)
    def add(
        name: Text,
        side: Annotated[Side, Body()] = "problem",
        examples: Descriptions = None,
        point: PointKey | None = None,
    ) -> Response:
        """A theme for what means the same as the `examples`, or as a stored `point`."""
        keys = [(storable(point.source), storable(point.id))] if point else []
        return change(lambda c: edits.add(c, name, side, vectors(c, examples, point), keys))

    @router.post("/undo", responses=edited)
    def undo(edit: Annotated[int | None, Body(embed=True)] = None) -> Response:
        """Takes back the edit with this id, or the latest."""
        return change(lambda connection: edits.undo(connection, edit))

    return router
