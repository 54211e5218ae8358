"""Finds the columns by which comments can be split, such as a version or a country."""

import re

from earful.ingest.files.sample import Column

KINDS = {
    *"version country territory storefront nationality marketplace device".split(),
    *"platform os plan tier channel".split(),
}
_QUALIFIERS = {"name", "code", "type", "model", "number", "category", "label"}
MOST_VALUES = 250
LONGEST_VALUE = 60
# An address, or a long id, such as that of a commenter's own YouTube channel.
_IDENTIFIER = re.compile(r".*(@|://).*|(?=.*\d)(?=.*[A-Za-z])[\w-]{20,}")


def has_few_values(column: Column) -> bool:
    """In a short file every value may be new, so there a handful counts as few."""
    most = min(MOST_VALUES, max(8, len(column.values) / 2))
    return (
        bool(column.values)
        and column.distinct <= most
        and max(map(len, column.cells)) <= LONGEST_VALUE
        and not column.share(lambda value: _IDENTIFIER.fullmatch(str(value)))
    )


def is_segment(column: Column) -> bool:
    words = list(column.words)
    while words and words[-1] in _QUALIFIERS:
        words.pop()
    named = 0 < len(words) <= 4 and (words[-1] in KINDS or words[-2:] == ["operating", "system"])
    named = named or column.path[-1] in ("appversion", "osversion", "countrycode")
    return named and "?" not in column.wording and has_few_values(column)
