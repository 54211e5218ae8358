"""The options that choose which comments a command is about."""

import functools
from collections.abc import Callable
from typing import Any

import click

from earful.cli.common.options import Command, with_settings
from earful.config import Settings
from earful.storage.database import open_database
from earful.storage.queries.counts import snapshot
from earful.storage.queries.filters import read_filter
from earful.storage.state import read_state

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
