"""The ranked themes as a bar chart, in HTML that needs no script and no network."""

from html import escape
from typing import Any

import narwhals.stable.v2 as nw

THEMES_SHOWN = 10
SECTIONS = {
    "complaint": ("Problems", "#d1495b"),
    "request": ("Requests", "#c98a1b"),
    "praise": ("Praise", "#2a9d8f"),
}
_CELL = "text-align:left;padding:3px 12px 3px 0;vertical-align:middle"


def _text(words: str | None) -> str:
    # Jupyter would typeset what lies between two dollar signs, unless they are in different tags.
    return escape(words or "").replace("$", "<span>$</span>")


def _row(theme: dict[str, Any], colour: str, largest: int) -> str:
    width = max(1, round(160 * theme["comments"] / largest))
    bar = f"display:inline-block;height:12px;width:{width}px;background:{colour};margin-right:6px"
    return (
        f'<tr><td style="{_CELL}">{_text(theme["theme"])}</td>'
        f'<td style="{_CELL};white-space:nowrap"><span style="{bar}"></span>'
        f"{theme['comments']:,} ({theme['share']:.0%})</td>"
        f'<td style="{_CELL};opacity:.7">“{_text(theme["quote"])}”</td></tr>'
    )


def themes_chart(frame: Any) -> str:
    themes = nw.from_native(frame, eager_only=True).rows(named=True)
    if not themes:
        return "<p>No themes: too few comments say the same thing.</p>"
    largest, lines = max(theme["comments"] for theme in themes), []
    for kind, (heading, colour) in SECTIONS.items():
        if own := [theme for theme in themes if theme["kind"] == kind]:
            more = f" (the largest {THEMES_SHOWN} of {len(own)})" * (len(own) > THEMES_SHOWN)
            lines.append(f'<tr><th colspan="3" style="{_CELL}">{heading}{more}</th></tr>')
            lines += [_row(theme, colour, largest) for theme in own[:THEMES_SHOWN]]
    return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(lines)}</table>'
