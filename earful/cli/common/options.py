"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from earful.config import read_settings
from earful.types import Device

Command = Callable[..., None]


def with_settings(command: Command) -> Command:
    """Passes `settings`. `--config` may come before the command's name or after it."""

    @click.option(
        "--config", type=click.Path(path_type=Path), help="Settings, instead of ./earful.toml."
    )
    @functools.wraps(command)
    def wrapper(config: Path | None, **arguments: Any) -> None:
        command(settings=read_settings(config or click.get_current_context().obj), **arguments)

    return wrapper


def format_option(*formats: str) -> Callable[[Command], Command]:
    choice = click.Choice(formats, case_sensitive=False)
    return click.option("--format", "form", type=choice, default=formats[0], show_default=True)


device_option = click.option(
    "--device", type=click.Choice(get_args(Device)), help="Where the model runs."
)


port_option = click.option("--port", type=click.IntRange(0, 65535), help="The dashboard's port.")
