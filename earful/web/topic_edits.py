"""The routes that merge, split, rename and ignore topics."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response
from sqlalchemy import Engine

from earful.config import Settings
from earful.insights.suggestions import Suggestion, suggest_merges
from earful.model.folder import BUNDLED
from earful.storage.queries.counts import snapshot
from earful.storage.topics.editing import RuleEdit, RuleEditor, changing_rules, last_edit
from earful.storage.topics.merges import Rules, TopicRule
from earful.web.answers import answer, gives

Name = Annotated[str, Body(embed=True)]
Names = Annotated[list[str], Body(embed=True, min_length=1, max_length=1000)]
Described = Annotated[bool, Query(description="Answer with what happened, instead of the rules.")]


def topic_edits_router(engine: Engine, settings: Settings) -> APIRouter:
    router = APIRouter(prefix="/api/topics")
    edited = gives(list[TopicRule] | RuleEdit)

    def change(describe: bool, edit: Callable[[RuleEditor], RuleEdit]) -> Response:
        with engine.begin() as connection, changing_rules(connection) as rules:
            made = edit(rules)
        return answer(made if describe else rules.listed())

    @router.get("", responses=gives(list[TopicRule]))
    def topics() -> Response:
        """What is merged and what is ignored. Each change answers with the same."""
        with engine.connect() as connection:
            return answer(Rules(connection).listed())

    @router.get("/suggestions", responses=gives(list[Suggestion]))
    def suggestions() -> Response:
        """Merges that may be worth making. None is applied."""
        with snapshot(engine) as connection:
            return answer(suggest_merges(connection, Path(settings.model or BUNDLED)))

    @router.get("/last-edit", responses=gives(str | None))
    def latest() -> Response:
        """The edit that `undo` would take back, in a sentence."""
        with engine.connect() as connection:
            return answer(last_edit(connection))

    @router.post("/merge", responses=edited)
    def merge(topics: Names, into: Name, describe: Described = False) -> Response:
        """Counts `topics` under another, which may be a new name."""
        return change(describe, lambda rules: rules.merge(topics, into))

    @router.post("/split", responses=edited)
    def split(topic: Name, describe: Described = False) -> Response:
        """Takes a topic out of its merge, or undoes the merges into it."""
        return change(describe, lambda rules: rules.split(topic))

    @router.post("/rename", responses=edited)
    def rename(topic: Name, name: Name, describe: Described = False) -> Response:
        return change(describe, lambda rules: rules.rename(topic, name))

    @router.post("/ignore", responses=edited)
    def ignore(
        topics: Names, ignored: Annotated[bool, Body()] = True, describe: Described = False
    ) -> Response:
        """Leaves topics out of every count, or with `ignored` false counts them again."""
        return change(describe, lambda rules: rules.ignore(topics, ignored))

    @router.post("/undo", responses=edited)
    def undo(describe: Described = False) -> Response:
        """Takes back the latest edit, whoever made it."""
        return change(describe, RuleEditor.undo)

    return router
