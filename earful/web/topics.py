"""The routes that merge, split, rename and ignore topics."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Response
from sqlalchemy import Engine

from earful.config import Settings
from earful.insights.suggestions import Suggestion, suggest_merges
from earful.model.folder import BUNDLED
from earful.storage.queries.counts import snapshot
from earful.storage.topics.editing import RuleEditor, changing_rules
from earful.storage.topics.merges import Rules, TopicRule
from earful.web.answers import answer, gives

Name = Annotated[str, Body(embed=True)]
Names = Annotated[list[str], Body(embed=True, min_length=1, max_length=1000)]


def topics_router(engine: Engine, settings: Settings) -> APIRouter:
    router = APIRouter(prefix="/api/topics")
    listing = gives(list[TopicRule])

    def change(edit: Callable[[RuleEditor], object]) -> Response:
        with engine.begin() as connection, changing_rules(connection) as rules:
            edit(rules)
        return answer(rules.listed())

    @router.get("", responses=listing)
    def topics() -> Response:
        """What is merged and what is ignored. Each change answers with the same."""
        with engine.connect() as connection:
            return answer(Rules(connection).listed())

    @router.get("/suggestions", responses=gives(list[Suggestion]))
    def suggestions() -> Response:
        """Merges that may be worth making. None is applied."""
        with snapshot(engine) as connection:
            return answer(suggest_merges(connection, Path(settings.model or BUNDLED)))

    @router.post("/merge", responses=listing)
    def merge(topics: Names, into: Name) -> Response:
        """Counts `topics` under another, which may be a new name."""
        return change(lambda rules: rules.merge(topics, into))

    @router.post("/split", responses=listing)
    def split(topic: Name) -> Response:
        """Takes a topic out of its merge, or undoes the merges into it."""
        return change(lambda rules: rules.split(topic))

    @router.post("/rename", responses=listing)
    def rename(topic: Name, name: Name) -> Response:
        return change(lambda rules: rules.rename(topic, name))

    @router.post("/ignore", responses=listing)
    def ignore(topics: Names, ignored: Annotated[bool, Body()] = True) -> Response:
        """Leaves topics out of every count, or with `ignored` false counts them again."""
        return change(lambda rules: rules.ignore(topics, ignored))

    return router
