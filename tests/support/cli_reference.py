"""Writes docs/cli.md from the commands' own help.

python -m tests.support.cli_reference
"""

import inspect
import re

import click

from earful.cli.main import COMMANDS, earful, summary
from earful.storage.queries.filter_options import COMPARING, OPTIONS
from tests.support.machine import ROOT

FILE = ROOT / "docs/cli.md"
HEADER = """\
# Command line

<!-- Generated from the commands' help by: python -m tests.support.cli_reference -->

`earful COMMAND --help` prints the same as this page, and `earful --version` prints the version.
Put `--config FILE` before a command to take the [settings](settings.md) from another file than
`./earful.toml`.

Results go to standard output, and progress and logs to standard error. After a mistake, earful
prints one line that says what to put right, and exits with a status other than 0."""
FILTERS = {"--" + name.replace("_", "-"): name for name in OPTIONS}


def commands(group=earful, path="earful"):
    """Each command and subcommand, with its whole name."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if not command.hidden:
            yield f"{path} {name}", command
            if isinstance(command, click.Group):
                yield from commands(command, f"{path} {name}")


def _table(header, rows):
    def line(cells):
        return "| " + " | ".join(" ".join(c.split()).replace("|", "\\|") for c in cells) + " |"

    return "\n".join([line(header), "|---|---|", *map(line, rows)])


def _filters(options):
    """A sentence that stands for the shared filters, and the options that are left."""
    taken = {FILTERS[o.opts[0]] for o in options if o.opts[0] in FILTERS}
    if not {"tag", "period"} <= taken:
        return "", options
    sentence = "It takes the [filters](filters.md)"
    if "topic" not in taken:
        sentence += " except `--topic`"
    if taken & set(COMPARING):
        sentence += ", and a [period to compare with](filters.md#comparing-periods)"
    return f"{sentence}.", [o for o in options if o.opts[0] not in FILTERS]


def _section(name, command):
    context = click.Context(command, info_name=name)
    options = [p for p in command.params if isinstance(p, click.Option) and p.name != "config"]
    filters, options = _filters(options)
    records = filter(None, (option.get_help_record(context) for option in options))
    rows = [(f"`{usage}`", about) for usage, about in records]
    return [
        f"{'#' * len(name.split())} {name}",
        f"```text\n{' '.join([name, *command.collect_usage_pieces(context)])}\n```",
        # In click, a paragraph that starts with \b keeps its line breaks.
        re.sub(r"\x08\n(.*?)(?=\n\n|\Z)", r"```text\n\1\n```", _help(command), flags=re.S),
        filters,
        _table(("option", "meaning"), rows) if rows else "",
    ]


def _help(command):
    return inspect.cleandoc(command.help or "")


def reference():
    index = [(f"[`{name}`](#earful-{name})", summary(name)) for name in COMMANDS]
    parts = [HEADER, _table(("command", "does"), index)]
    for name, command in commands():
        parts += _section(name, command)
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    FILE.write_text(reference(), encoding="utf-8")
