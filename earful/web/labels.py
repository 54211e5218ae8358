"""The routes that correct comments, and the review queue."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response
from msgspec import Struct
from sqlalchemy import Connection, Engine

from earful.errors import EarfulError
from earful.insights.review import ReviewQueue, review_queue
from earful.model.labels import span_problem
from earful.storage.learning.labels import (
    StaleComment,
    label_comment,
    require_seen_label,
    take_back,
)
from earful.storage.queries.comments import ShownComment, read_comments
from earful.storage.queries.counts import snapshot
from earful.types import MAX_ID, MAX_SOURCE, MAX_TEXT, Aspect, Label, Polarity, storable
from earful.web.answers import answer, gives

Source = Annotated[str, Body(min_length=1, max_length=MAX_SOURCE)]
Id = Annotated[str, Body(min_length=1, max_length=MAX_ID)]
Text = Annotated[str, Body(max_length=MAX_TEXT, description="The comment's text, as it was read.")]


@dataclass
class MarkedSpan:
    """Offsets count code points, and `end` is exclusive."""

    start: int
    end: int
    polarity: Polarity


Seen = Annotated[
    list[MarkedSpan] | None,
    Body(description="The aspects as they were read. With it, another's label is not overwritten."),
]


class Outdated(Struct):
    detail: str
    # As it is now, unless it is gone.
    comment: ShownComment | None


def labels_router(engine: Engine) -> APIRouter:
    router = APIRouter(prefix="/api")
    outdated = {"description": "The comment was edited, labelled, deleted or blanked meanwhile."}
    changed = gives(ShownComment) | {409: gives(Outdated)[200] | outdated}

    def change(
        source: str, id: str, seen: Seen, edit: Callable[[Connection, str, str], None]
    ) -> Response:
        key, problem = (storable(source), storable(id)), None
        with engine.begin() as connection:
            try:
                if seen is not None:
                    spans = [(span.start, span.end, span.polarity) for span in seen]
                    require_seen_label(connection, *key, spans)
                edit(connection, *key)
            except StaleComment as error:
                problem = str(error)
            comment = next(iter(read_comments(connection, [key])), None)
        return answer(Outdated(problem, comment), 409) if problem else answer(comment)

    @router.post("/labels", responses=changed)
    def label(
        source: Source, id: Id, text: Text, aspects: list[MarkedSpan], seen: Seen = None
    ) -> Response:
        """Replaces all of a comment's aspects, and its counts, with a person's verdict."""
        text = storable(text)
        marked = [Aspect(a.start, a.end, text[a.start : a.end], a.polarity) for a in aspects]
        if problem := span_problem(given := Label(text, marked)):
            raise EarfulError(f"`aspects`: {problem}.")
        return change(source, id, seen, partial(label_comment, label=given))

    @router.post("/labels/take-back", responses=changed, name="take_back")
    def take_back_(source: Source, id: Id, text: Text, seen: Seen = None) -> Response:
        """Removes a comment's label, and restores an imported one, or what the model found."""
        return change(source, id, seen, partial(take_back, seen=storable(text)))

    @router.get("/review", responses=gives(ReviewQueue))
    def review(
        source: str | None = None, limit: Annotated[int, Query(ge=1, le=200)] = 12
    ) -> Response:
        """Comments worth labelling, drawn anew each time."""
        with snapshot(engine) as connection:
            return answer(review_queue(connection, storable(source) or None, limit))

    return router
