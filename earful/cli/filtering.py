"""The options that choose which comments a command is about."""

import functools
from collections.abc import Callable
from shlex import quote
from typing import Any

import click
from sqlalchemy import Connection

from earful.cli.options import Command, with_settings
from earful.config import Settings
from earful.storage.database import open_database
from earful.storage.filters import Filter, read_filter
from earful.storage.mentions import Topics
from earful.storage.questions import snapshot, source_names, subject_names
from earful.storage.state import read_state
from earful.storage.volume import extent

NAMED_SUBJECTS = 10
HELP = {
    "source": None,
    "subject": None,
    "topic": None,
    "since": "2026-03-01, 2026-03-01T14:00, or a time ago (7d, 12h), or all.",
    "until": "Likewise. A day is included whole.",
    "search": 'Words or "phrases" that a comment must all hold.',
}


def with_filter(topic: bool = True) -> Callable[[Command], Command]:
    """Passes `chosen`, and a `connection` on one snapshot of the database."""
    names = [name for name in HELP if topic or name != "topic"]

    def decorate(command: Command) -> Command:
        @with_settings
        @functools.wraps(command)
        def wrapper(settings: Settings, **arguments: Any) -> None:
            typed = {name: arguments.pop(name) for name in names}
            with open_database(settings) as engine, snapshot(engine) as connection:
                chosen = read_filter(read_state(connection).zone, **typed)
                command(connection=connection, chosen=chosen, **arguments)

        for name in reversed(names):
            wrapper = click.option(f"--{name}", help=HELP[name])(wrapper)
        return wrapper

    return decorate


def why_empty(connection: Connection, chosen: Filter) -> str | None:
    """Says so where it is for want of any comment, or of what the filter names."""
    if not (sources := source_names(connection)):
        return "No comments yet. Add some with `earful import FILE --source NAME`."
    if chosen.source and chosen.source not in sources:
        return f"No source is named {chosen.source!r}. There are: {', '.join(sources)}."
    if chosen.subject and not extent(connection, Filter(subject=chosen.subject)):
        known = ", ".join(subject_names(connection, NAMED_SUBJECTS)) or "none"
        return f"No subject is named {chosen.subject!r}. The largest are: {known}."
    if chosen.topic:
        topics = Topics(connection)
        if topics.rules.is_ignored(name := topics.rules.shown(chosen.topic)):
            return f"{name!r} is ignored. To count it: earful topics ignore --undo {quote(name)}"
        if not topics.number(chosen.topic):
            return f"No topic is named {chosen.topic!r}. `earful report` lists them."
    return None
