"""What a user can say about a file where earful cannot tell."""

import shlex
from dataclasses import dataclass, field, replace
from typing import Literal

from earful.errors import EarfulError

DateOrder = Literal["dmy", "mdy"]
# A field that one column holds, and the word for it in `--WORD-column`.
ROLES = {
    "title": "title",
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
    # With several, each is an answer and becomes a comment of its own.
    text_columns: tuple[str, ...] = ()
    # From a role to its column, or to NO_COLUMN.
    columns: dict[str, str] = field(default_factory=dict)
    # Kept as well as the segments that earful recognises. NO_COLUMN leaves those out.
    tag_columns: tuple[str, ...] = ()
    date_order: DateOrder | None = None
    encoding: str | None = None
    sheet: str | None = None
    erase_authors: bool = False

    def for_texts_only(self) -> "FileOptions":
        """For a reading that stores nothing, where no date or deletion need stop the file."""
        columns = self.columns | {"created_at": NO_COLUMN}
        return replace(
            self, columns=columns, date_order=self.date_order or "mdy", erase_authors=True
        )


class NeedsOption(EarfulError):
    """A file that can be read once the user settles something, for example with `cure`."""

    def __init__(self, problem: str, *cure: str) -> None:
        super().__init__(f"{problem} Add: {shlex.join(cure)}")
        self.problem, self.cure = problem, cure
