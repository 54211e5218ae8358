"""Tells the user how a file is read: what was chosen, and what was not found."""

import shlex

from earful.ingest.files.options import ROLES
from earful.ingest.files.reader import CommentTable

NAMES_SHOWN = 6
ORDERS = {"dmy": "day before month", "mdy": "month before day"}


def _listed(columns: list[str]) -> str:
    shown = [repr(name if len(name) <= 60 else f"{name[:59]}…") for name in columns[:NAMES_SHOWN]]
    more = len(columns) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "")


def describe_format(file: CommentTable) -> str:
    encoding = file.layout.encoding
    return file.table.description + (f", in {encoding}" if encoding else "")


def notices(file: CommentTable) -> list[str]:
    """What the reading lacks, and what follows from that."""
    settled = {*file.choice.columns, *file.options.columns}
    lines = list(file.choice.notices)
    if "created_at" not in settled:
        lines.append("It has no dates, so its comments count on the day of their first import.")
    if missing := [role for role in ("id", "rating", "author", "subject") if role not in settled]:
        lines.append(f"Not found: {', '.join(missing)}.")
    return lines


def describe(file: CommentTable, brief: bool = False) -> list[str]:
    """With `brief`, only what bears on the texts."""
    choice, order = file.choice, file.layout.date_order
    each = ", one comment each" * (len(choice.texts) > 1)
    chosen = [f"text from {_listed(choice.texts)}{each}"]
    chosen += [
        f"{word} from {_listed([choice.columns[role]])}"
        + (f" ({ORDERS[order]})" if order and role == "created_at" else "")
        for role, word in ROLES.items()
        if role in choice.columns
    ]
    if tags := choice.tags + choice.segments:
        chosen.append(f"tags from {_listed(tags)}")
    lines = [] if brief else notices(file)
    if others := choice.other_texts:
        texts = shlex.join(w for c in [*choice.texts, others[0]] for w in ("--text-column", c))
        lines.append(f"Sentences in {_listed(others)} are not read. To read more: {texts}")
    if (others := choice.other_segments) and not brief:
        tag = shlex.join(["--tag-column", others[0]])
        lines.append(f"Not kept as tags: {_listed(others)}. To filter by one: {tag}")
    first = f"{file.name}: {describe_format(file)}; {'; '.join(chosen)}."
    return [first, *(f"  {line}" for line in lines)]
