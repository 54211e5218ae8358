"""One row of a table as a record."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from earful.errors import BadRecord
from earful.ingest.files.dates import parse_date, with_clock
from earful.ingest.files.identity import ContentIds, cell_text, given_id
from earful.ingest.files.options import DateOrder
from earful.ingest.files.table import Row
from earful.types import hash_author, is_deletion

_RATING = re.compile(r"(?<![\w/])-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")
_TOTAL = re.compile(r"\s*(grand )?totals?:?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Stamp:
    """What an import adds to each row."""

    source: str
    zone: tzinfo = UTC
    author_key: bytes = b""
    revised_at: datetime | None = None


@dataclass(frozen=True)
class Reading:
    """How the rows of one file are read."""

    columns: dict[str, str]
    tag_columns: list[str]
    date_order: DateOrder | None
    # Cells of a table, which are never missing, unlike the fields of a JSON object.
    tabular: bool

    def fields(self, row: Row, stamp: Stamp) -> Row:
        """Never fails, so that a row which is then refused can be kept in this form."""
        fields = {
            role: value
            for role, column in self.columns.items()
            if (value := row.get(column)) is not None
        }
        for role in ("author", "subject", "url", "language"):
            if role in fields:
                fields[role] = cell_text(fields[role]).strip()
        if fields.get("author"):
            fields["author"] = hash_author(fields["author"], stamp.author_key)
        if self.tabular:
            fields["text"] = cell_text(fields.get("text"))
        if isinstance(fields.get("rating"), str):
            fields["rating"] = _rating(fields["rating"])
        tags = row["tags"] if isinstance(row.get("tags"), dict) else None
        if self.tag_columns:
            tags = (tags or {}) | {column: row.get(column) for column in self.tag_columns}
        fields.update(source=stamp.source, id=given_id(fields.get("id")), tags=tags)
        return fields

    def complete(self, fields: Row, row: Row, stamp: Stamp, ids: ContentIds) -> None:
        """Reads the dates, and makes an id where there is none."""
        order = self.date_order or "mdy"
        try:
            written = with_clock(parse_date(fields.get("created_at"), order), fields.get("clock"))
            revised = parse_date(fields.get("revised_at"), order)
            if not written and self.tabular and len(row) > 1:
                self._refuse_if_no_comment(fields["text"], row)
        except BadRecord:
            # A retry reads the row as a message, which would take the date "0" for 1970.
            fields["created_at"] = f"unread: {cell_text(fields.get('created_at'))}"
            raise
        fields.update(created_at=written, revised_at=revised or stamp.revised_at)
        of_author = fields.get("deleted") and not fields.get("text") and is_deletion(fields)
        if not fields["id"] and "text" in fields and not of_author:
            moment = written.timestamp() if written and written.tzinfo else written
            fields["id"] = ids.next_id(
                fields["text"], moment, fields.get("author"), fields.get("subject")
            )

    def _refuse_if_no_comment(self, text: str, row: Row) -> None:
        if _TOTAL.fullmatch(str(next(iter(row.values())))):
            raise BadRecord("it is a row of totals")
        if "created_at" in self.columns and "deleted" not in self.columns and not text.strip():
            raise BadRecord("it has neither a text nor a date")


def _rating(cell: str) -> float | None:
    if match := _RATING.search(unicodedata.normalize("NFKC", cell)):
        return float(match[0].replace(",", "."))
    return cell.count("★") + cell.count("⭐") or None
