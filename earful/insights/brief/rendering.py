"""The brief as HTML, Markdown or a chat message. In each, users' words stay plain text."""

import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Literal

from earful.insights.brief.contents import Brief, fine_percent
from earful.insights.words import CONTROL, inert

if TYPE_CHECKING:
    from jinja2 import Template

Format = Literal["html", "markdown", "text"]

# What Markdown reads as markup anywhere, at the start of a list item, or in a bare address.
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&$@{}]|^[-+=]|(?<=\d)[.)](?= )|:(?=//)|(?<=www)\.", re.I)
BLOCKS = "▁▂▃▄▅▆▇█"


def _one_line(value: object) -> str:
    return " ".join(CONTROL.sub(" ", str(value)).split())


_ESCAPES: dict[Format, Callable[[object], str]] = {
    "html": _one_line,  # Jinja then escapes it
    "markdown": lambda value: _MARKUP.sub(r"\\\g<0>", _one_line(value)),
    "text": lambda value: inert(_one_line(value)),
}


def _heights(trend: list[float]) -> list[float]:
    """From 0 to 1, on a scale that starts at a share of 0."""
    return [share / (max(trend) or 1) for share in trend]


def _blocks(trend: list[float]) -> str:
    return "".join(BLOCKS[round(7 * height)] for height in _heights(trend))


@cache
def _template(form: Format) -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("earful.insights.brief", ""),
        autoescape=form == "html",
        finalize=_ESCAPES[form],
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"percent": fine_percent, "heights": _heights, "blocks": _blocks}
    return environment.get_template(f"{form}.jinja")


def render(brief: Brief, form: Format) -> str:
    return _template(form).render(brief=brief)
