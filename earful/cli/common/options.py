"""Options that several commands share."""

import codecs
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from earful.config import read_settings
from earful.errors import EarfulError
from earful.ingest.files.options import NO_COLUMN, ROLES, DateOrder, FileOptions
from earful.types import MAX_SOURCE, Device, storable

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


def _known_encoding(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    try:
        return name and codecs.lookup(name).name
    except LookupError as error:
        raise click.BadParameter(str(error)) from None


def file_options(command: Command) -> Command:
    """Passes `options`, which say how to read a file."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        columns = {role: name for role in ROLES if (name := arguments.pop(f"{role}_column"))}
        rest = {
            name: arguments.pop(name) for name in ("tag_columns", "date_order", "encoding", "sheet")
        }
        command(options=FileOptions(columns, **rest), **arguments)

    options = [
        click.option(
            f"--{word}-column",
            f"{role}_column",
            metavar="NAME",
            help=f"Where earful cannot tell, or is wrong. `{NO_COLUMN}` leaves a field out."
            if role == "text"
            else None,
        )
        for role, word in ROLES.items()
    ]
    options += [
        click.option(
            "--tag-column", "tag_columns", metavar="NAME", multiple=True, help="Keep it in `tags`."
        ),
        click.option(
            "--date-order", type=click.Choice(get_args(DateOrder)), help="For 03/04/2026."
        ),
        click.option("--encoding", metavar="NAME", callback=_known_encoding),
        click.option("--sheet", metavar="NAME", help="Of a spreadsheet that has several."),
    ]
    return functools.reduce(lambda inner, option: option(inner), reversed(options), wrapper)


def source_name(typed: str) -> str:
    name: str = storable(typed.strip())
    if not 0 < len(name) <= MAX_SOURCE:
        raise EarfulError(f"A source's name has 1 to {MAX_SOURCE} characters.")
    return name
