"""The routes that list and search comments."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response
from sqlalchemy import Engine

from earful.storage.queries.comments import CommentPage, ShownComment, find_comments, read_comments
from earful.storage.queries.counts import snapshot
from earful.storage.queries.filter_options import LONGEST_SEARCH
from earful.storage.themes.reading import Matches, search_meaning
from earful.types import Polarity, storable
from earful.web.answers import answer, gives
from earful.web.embedding import Embed
from earful.web.filtering import Typed, asking

LARGEST_PAGE = 200
Limit = Annotated[int, Query(ge=1, le=LARGEST_PAGE)]


@dataclass
class CommentKey:
    source: str
    id: str


def comments_router(engine: Engine, embed: Embed) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/comments", responses=gives(CommentPage))
    def comments(
        typed: Typed,
        polarity: Polarity | None = None,
        after: Annotated[str | None, Query(description="The `next` of the page before.")] = None,
        limit: Limit = 20,
    ) -> Response:
        """The newest first. Follow `next` until it is null, even past an empty page."""
        with asking(engine, typed) as asked:
            return answer(find_comments(*asked, polarity, after, limit))

    @router.post("/comments/lookup", responses=gives(list[ShownComment]))
    def look_up(
        keys: Annotated[list[CommentKey], Body(embed=True, max_length=LARGEST_PAGE)],
    ) -> Response:
        """These comments as they are now. One that is not stored is left out."""
        wanted = [(storable(key.source), storable(key.id)) for key in keys]
        with snapshot(engine) as connection:
            return answer(read_comments(connection, wanted))

    @router.get("/search", responses=gives(Matches))
    def search(
        typed: Typed,
        meaning: Annotated[str, Query(min_length=1, max_length=LONGEST_SEARCH)],
        limit: Limit = 20,
    ) -> Response:
        """The comments that come closest in meaning, whatever their words."""
        [vector] = embed([meaning])
        with asking(engine, typed) as asked:
            return answer(search_meaning(*asked, vector, limit))

    return router
