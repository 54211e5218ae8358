"""What a user can say about a file where earful cannot tell."""

from dataclasses import dataclass, field
from typing import Literal

DateOrder = Literal["dmy", "mdy"]
# A record's field, and the word for it in `--WORD-column`.
ROLES = {
    "text": "text",
    "id": "id",
    "created_at": "date",
    "revised_at": "revised",
    "rating": "rating",
    "author": "author",
    "subject": "subject",
    "url": "url",
    "language": "language",
}
NO_COLUMN = "none"


@dataclass(frozen=True)
class FileOptions:
    # From a record's field to its column, or to NO_COLUMN.
    columns: dict[str, str] = field(default_factory=dict)
    tag_columns: tuple[str, ...] = ()
    date_order: DateOrder | None = None
    encoding: str | None = None
    sheet: str | None = None
