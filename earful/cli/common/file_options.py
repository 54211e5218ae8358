"""The options that say how to read a file."""

import codecs
import functools
import shlex
import sys
from typing import Any, get_args

import click

from earful.cli.common.options import Command
from earful.errors import EarfulError
from earful.ingest.files.options import NO_COLUMN, ROLES, DateOrder, FileOptions, NeedsOption

_HELP = {
    "title": "A headline, which is read as the first line of the text.",
    "id": f"The comment's own id. Here and below, `{NO_COLUMN}` leaves the field out.",
    "created_at": "When it was written.",
    "revised_at": "When it was last edited.",
    "rating": "Its stars or mark.",
    "author": "Who wrote it. Only a keyed hash is stored.",
    "subject": "The product or place that it is about.",
    "url": "A link to it.",
    "language": "Its language.",
}


def _known_encoding(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")  # also refuses codecs that are not for text, such as zip
        return name and codecs.lookup(name).name
    except LookupError as error:
        raise click.BadParameter(str(error)) from None


def file_options(command: Command) -> Command:
    """Passes `options`. Where the file needs one more, the error gives the whole command."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        columns = {role: name for role in ROLES if (name := arguments.pop(f"{role}_column"))}
        names = FileOptions.__dataclass_fields__.keys() & arguments.keys()
        options = FileOptions(columns=columns, **{name: arguments.pop(name) for name in names})
        try:
            command(options=options, **arguments)
        except NeedsOption as error:
            cured = shlex.join(["earful", *sys.argv[1:], *error.cure])
            raise EarfulError(f"{error.problem} For example: {cured}") from None

    options = [
        click.option(
            "--text-column",
            "text_columns",
            metavar="NAME",
            multiple=True,
            help="Where the text is, if earful cannot tell. Repeat it for several answers.",
        ),
        *(
            click.option(f"--{word}-column", f"{role}_column", metavar="NAME", help=_HELP[role])
            for role, word in ROLES.items()
        ),
        click.option(
            "--tag-column",
            "tag_columns",
            metavar="NAME",
            multiple=True,
            help=f"Keep it in `tags`. May be repeated. `{NO_COLUMN}` keeps only those named.",
        ),
        click.option(
            "--date-order", type=click.Choice(get_args(DateOrder)), help="For 03/04/2026."
        ),
        click.option("--encoding", metavar="NAME", callback=_known_encoding, help="As cp1252."),
        click.option("--sheet", metavar="NAME", help="Of a spreadsheet that has several."),
    ]
    return functools.reduce(lambda inner, option: option(inner), reversed(options), wrapper)
