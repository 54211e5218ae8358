"""Finds, names and assigns themes. Arrays go in and come out, for one side at a time."""

from earful.themes.finding import SAMPLE, Found, densest, describe, find, split
from earful.themes.naming import name, typical
from earful.themes.space import Theme, ThemeSet, matrix

__all__ = [
    "SAMPLE",
    "Found",
    "Theme",
    "ThemeSet",
    "densest",
    "describe",
    "find",
    "matrix",
    "name",
    "split",
    "typical",
]
