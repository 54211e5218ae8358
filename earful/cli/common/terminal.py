"""Users' text on a terminal, where it must not act as a control sequence."""

from collections.abc import Sequence

import click

from earful.insights.words import CONTROL
from earful.types import Aspect

STYLES = {"positive": ("green", "+"), "negative": ("red", "-"), "neutral": ("yellow", "~")}


def escape(text: str) -> str:
    return CONTROL.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def note(message: str) -> None:
    click.echo(escape(message), err=True)


def highlighted(text: str, aspects: Sequence[Aspect] | None) -> str:
    """Marked with signs as well as colours, so that it reads the same in a pipe."""
    if aspects is None:
        return escape(text) + click.style("  (not English, not scored)", dim=True)
    text, parts, at = escape(text), [], 0
    for aspect in aspects:
        colour, sign = STYLES[aspect.polarity]
        term = click.style(f"[{sign}{text[aspect.start : aspect.end]}]", fg=colour, bold=True)
        parts += [text[at : aspect.start], term]
        at = aspect.end
    return "".join([*parts, text[at:]])
