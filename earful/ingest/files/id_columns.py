"""Tells a column of the comments' own ids from one of row numbers or of a product's ids."""

import re
from collections import defaultdict

from earful.ingest.files.options import NO_COLUMN, NeedsOption
from earful.ingest.files.sample import Column

# Names that as often hold a row's number, a phone number or a handle, with the form of a real id.
_VAGUE_IDS = {
    "#": r"[0-9a-z]{32}",
    "number": r"[A-Z]+\d{5,}",
    "uniqueid": r"\d+|[0-9a-fA-F-]{32,36}",
    "ticket": r"\d{4,}",
    "case": r"\d{4,}",
}


def holds_own_ids(column: Column) -> bool:
    """For a column whose name alone does not show that it holds ids."""
    form = _VAGUE_IDS.get("".join(column.path) or column.name)
    if not form or not column.values or column.variety < 1:
        return False
    return all(re.fullmatch(form, cell) for cell in column.cells)


def is_shared(column: Column, text: Column, author: Column | None, has_edits: bool) -> bool:
    """Whether an `id` is the product's. Taken for the comment's, it would keep one of each."""
    texts, authors = defaultdict(set), defaultdict(set)
    for at, id in enumerate(column.cells):
        if id:
            texts[id].add(text.cells[at])
            authors[id].add(author.cells[at] if author else "")
    displaced = sum(len(group) - 1 for group in texts.values())
    if displaced < max(3, sum(map(len, texts.values())) / 20):
        return False
    if sum(len(group - {""}) > 1 for group in authors.values()) > len(authors) / 20:
        return True
    if has_edits:
        return False
    if displaced >= 3 * len(texts):
        return True
    raise NeedsOption(
        f"many different comments share a value of {column.name!r}. If they are edits, name it "
        "with --id-column. Otherwise go without it.",
        "--id-column",
        NO_COLUMN,
    )
