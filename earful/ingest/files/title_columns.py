"""Tells the title of a comment from the name of a product or a thread."""

import re
from collections.abc import Sequence
from itertools import pairwise

from earful.ingest.files import names
from earful.ingest.files.sample import Column
from earful.types import MAX_SUBJECT


def is_headline(column: Column, texts: Sequence[Column], of_tickets: bool) -> bool:
    """Whether a column named `subject` is that of a ticket or an email."""
    if max(map(len, column.cells), default=0) > MAX_SUBJECT or column.share(
        lambda value: re.match(r"(?i)(re|fwd?): ", str(value))
    ):
        return True
    phrases = column.mostly(lambda value: " " in str(value))
    described = any(names.is_vague_text(text.name) for text in texts)
    many = len(column.values) >= 20 and column.variety > 0.8
    return phrases and (of_tickets or many or (described and column.variety > 0.5))


def often_starts(column: Column, text: Column) -> bool:
    """Whether an unnamed column holds titles. Sites make a missing one from the text's start."""
    pairs = [(a.rstrip(" .…"), b) for a, b in zip(column.cells, text.cells, strict=True) if a and b]
    starts = sum(" " in title and body.startswith(title) for title, body in pairs)
    return column.variety > 0.5 and 5 * starts > len(pairs)


def is_own_title(column: Column, subject: Column | None) -> bool:
    """Whether a `title` is the comment's. That of a product or a thread repeats from row to row."""
    titles = [cell for cell in column.cells if cell]
    if column.variety < 0.3 or 3 * sum(a == b for a, b in pairwise(titles)) > len(titles):
        return False
    pairs = zip(column.cells, subject.cells, strict=True) if subject else ()
    return 2 * sum(names.bare(of) in names.bare(title) for title, of in pairs if of) <= len(titles)
