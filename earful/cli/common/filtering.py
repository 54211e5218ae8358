"""The options that choose which comments a command is about."""

import functools
from collections.abc import Callable
from typing import Any

import click

from earful.cli.common.options import Command, with_settings
from earful.config import Settings
from earful.storage.database import open_database
from earful.storage.queries.counts import snapshot
from earful.storage.queries.filter_options import COMPARING, OPTIONS, read_filter
from earful.storage.state import read_state


def with_filter(topic: bool = True, versus: bool = False) -> Callable[[Command], Command]:
    """Passes `chosen`, and a `connection` on one snapshot of the database.

    `topic` and `versus` say whether the command takes a topic, and a period to compare with.
    """
    names = [n for n in OPTIONS if (topic or n != "topic") and (versus or n not in COMPARING)]

    def decorate(command: Command) -> Command:
        @with_settings
        @functools.wraps(command)
        def wrapper(settings: Settings, **arguments: Any) -> None:
            typed = {name: arguments.pop(name) for name in names}
            with open_database(settings) as engine, snapshot(engine) as connection:
                chosen = read_filter(read_state(connection).zone, **typed)
                command(connection=connection, chosen=chosen, **arguments)

        for name in reversed(names):
            flag, option = "--" + name.replace("_", "-"), OPTIONS[name]
            wrapper = click.option(flag, multiple=option.repeats, help=option.help)(wrapper)
        return wrapper

    return decorate
