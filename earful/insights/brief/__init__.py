"""The brief: one page that says what to fix first."""

from earful.insights.brief.contents import Brief, make_brief
from earful.insights.brief.rendering import render

__all__ = ["Brief", "make_brief", "render"]
