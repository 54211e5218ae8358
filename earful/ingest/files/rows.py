"""One row of a table as comments."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

from earful.authors import hash_author, identities
from earful.errors import BadRecord
from earful.ingest.fields import from_html
from earful.ingest.files.dates import parse_date, with_clock
from earful.ingest.files.identity import ContentIds, given_id, id_in_link
from earful.ingest.files.layout import Layout
from earful.ingest.files.markup import without_entities
from earful.ingest.files.names import OWN_RATING, bare
from earful.ingest.files.ratings import parse_rating
from earful.ingest.files.table import MISSING, Row, cell_text
from earful.ingest.files.tweets import WholeTweet
from earful.types import (
    MAX_SUBJECT,
    QUESTION_TAG,
    ROW_TAG,
    Record,
    Reject,
    is_deletion,
    parse_record,
    private_json,
)

_TOTAL = re.compile(r"\s*(grand )?totals?:?\s*", re.IGNORECASE)
# What people, or the site that they wrote on, put in place of an answer.
_NO_ANSWER = re.compile(
    r"(?i)\s*(n/?a|nan|null|no (positive|negative|review( text)?|comments?)|[-._/]*)\s*"
)

_TEXT_ROLES = ("author", "subject", "url", "language", "title")

# Each with the column that its text came from.
Answers = list[tuple[str, Record | Reject]]


@dataclass(frozen=True)
class Stamp:
    """What an import adds to each row."""

    source: str
    zone: tzinfo = UTC
    author_key: bytes = b""
    # For rows that state no time of revision.
    revised_at: datetime | None = None
    # Added to an `updated_at`, so that of two exports which state the same, the later one wins.
    tie_break: timedelta = timedelta()


def row_id(row: Row, layout: Layout) -> str:
    """The id that a row states. Empty if it states none."""
    column = layout.columns.get("id") or ("id" if "id" in layout.assumed else None)
    id = given_id(row.get(column)) if column else ""
    if id in MISSING and not layout.verbatim:  # such rows would replace one another
        return ""
    return id_in_link(id) if layout.id_in_link else id


def _is_start_of(title: str, text: str) -> bool:
    """Some sites make up a missing title from the start of the text, perhaps cut in mid-word."""
    start, text = title.rstrip(" .…").casefold(), text.lstrip().casefold()
    may_be_cut = " " in start or title.endswith(("…", "..."))
    return text.startswith(start) and (may_be_cut or not text[len(start) :][:1].isalnum())


class RowReader:
    """Reads the rows of one file, each once and in order, since it counts the rows that repeat."""

    def __init__(self, layout: Layout, stamp: Stamp, tabular: bool, origin: str) -> None:
        """`tabular` cells are never missing, unlike the fields of a JSON object."""
        self._layout, self._stamp, self._tabular, self._origin = layout, stamp, tabular, origin
        self._columns = [*((role, role) for role in layout.assumed), *layout.columns.items()]
        self._text_roles = [role for role, _ in self._columns if role in _TEXT_ROLES]
        self._order = layout.date_order or "mdy"
        self._zero_is_unrated = bare(layout.columns.get("rating", "")) == OWN_RATING
        self._several = layout.has_answers
        self._first = next(iter(layout.texts), "")
        self._tweets = {column: WholeTweet(column) for column in layout.texts}
        self._ids = ContentIds()

    def close(self) -> None:
        self._ids.close()

    def read(self, row: Row, number: int) -> Answers:
        fields = self._shared_fields(row)
        try:
            self._read_dates(fields, row)
            deleted = "deleted" in fields and is_deletion(fields)
        except BadRecord as error:
            return [
                (column, self._reject(fields | {"text": row.get(column)}, number, error))
                for column in self._answered(row) or [self._first]
            ]
        if not self._several:
            return [(self._first, self._answer(fields, row, self._first, number, deleted))]
        answers: Answers = []
        columns = list(self._layout.texts) if deleted else self._answered(row)
        if not columns and (fields.get("rating") is not None or fields.get("title")):
            columns, row = [self._first], row | {self._first: ""}
        for column in columns:
            item = self._answer(dict(fields), row, column, number, deleted)
            answers.append((column, item))
            if not isinstance(item, Reject) and not deleted:
                fields.pop("title", None)
                fields["tags"] = {ROW_TAG: item.id} | (fields["tags"] or {})
        if deleted and fields["id"]:  # this also bars answers in columns that are imported later
            with suppress(BadRecord):
                answers.append(("", parse_record(fields, self._stamp.zone)))
        return answers

    def _answered(self, row: Row) -> list[str]:
        return [c for c in self._layout.texts if not _NO_ANSWER.fullmatch(cell_text(row.get(c)))]

    def _shared_fields(self, row: Row) -> Row:
        """Never fails, so that a row which is then refused can be kept in this form."""
        layout = self._layout
        fields = {
            role: value for role, column in self._columns if (value := row.get(column)) is not None
        }
        for role in self._text_roles:
            if role in fields:
                value = cell_text(fields[role]).strip()
                # An author may really have such a name, and must be found by it to be erased.
                missing = value in MISSING and role != "author" and not layout.verbatim
                fields[role] = "" if missing else value
        if fields.get("author"):
            fields["author"] = hash_author(fields["author"], self._stamp.author_key)
        if "rating" in fields:
            fields["rating"] = parse_rating(fields["rating"])
            if self._zero_is_unrated and fields["rating"] == 0:
                fields["rating"] = None
        tags = row["tags"] if type(row.get("tags")) is dict else None
        if layout.tags or layout.segments:
            cells = {name: cell_text(row.get(name)).strip() for name in layout.segments}
            segments = {name: cell for name, cell in cells.items() if cell}
            tags = segments | (tags or {}) | {name: row.get(name) for name in layout.tags} or None
        fields["id"] = row_id(row, layout)
        fields["source"], fields["tags"] = self._stamp.source, tags
        return fields

    def _read_dates(self, fields: Row, row: Row) -> None:
        stated = fields.pop("revised_at", None)
        try:
            written = parse_date(fields.get("created_at"), self._order)
            if "clock" in fields:
                written = with_clock(written, fields["clock"])
            revised = self._revision(stated) if stated else None
            if not written and self._tabular and len(row) > 1:
                self._refuse_if_no_comment(row, fields)
        except BadRecord:
            # A retry reads the row as a message, which would take the date "0" for 1970.
            fields["created_at"] = f"unread: {cell_text(fields.get('created_at'))}"
            raise
        fields["created_at"], fields["revised_at"] = written, revised or self._stamp.revised_at

    def _revision(self, cell: object) -> datetime | None:
        if self._layout.columns.get("revised_at", "revised_at") == "revised_at":
            return parse_date(cell, self._order)
        # Some exports put a placeholder here for a comment that was never edited.
        with suppress(BadRecord):
            if (moment := parse_date(cell, self._order)) and 1971 <= moment.year < 2200:
                return moment + self._stamp.tie_break
        return None

    def _refuse_if_no_comment(self, row: Row, fields: Row) -> None:
        if _TOTAL.fullmatch(str(next(iter(row.values())))):
            raise BadRecord("it is a row of totals")
        columns = self._layout.columns
        cells = [fields.get("title"), *map(row.get, self._layout.texts)]
        has_text = any(cell_text(cell).strip() for cell in cells)
        if "created_at" in columns and "deleted" not in columns and not has_text:
            raise BadRecord("it has neither a text nor a date")

    def _answer(
        self, fields: Row, row: Row, column: str, number: int, deleted: bool
    ) -> Record | Reject:
        layout, cell, title = self._layout, row.get(column), fields.get("title")
        if self._tabular:
            cell = cell_text(cell)
        elif cell is None and not deleted and not layout.verbatim:
            # A rating needs no words. An object with neither is something other than a comment.
            cell = "" if title or column in row or fields.get("rating") is not None else None
        key = layout.texts[column]
        if fields["id"]:
            fields["id"] += key and f"/{key}"
        elif cell is not None and not (deleted and not any(map(row.get, layout.texts))):
            moment, author = fields["created_at"], fields.get("author")
            if author and " " in author:  # the name has several spellings, or parts
                author = identities(author)[-1 if layout.verbatim else 0]
            parts = [
                f"{title} {cell}" if title else cell,
                moment.timestamp() if moment and moment.tzinfo else moment,
                author,
                fields.get("subject"),
            ]
            fields["id"] = self._ids.next_id(*parts, key) if key else self._ids.next_id(*parts)
        if isinstance(cell, str) and not layout.verbatim:
            # The id is already made, so it is the same as when the placeholder was stored.
            if fields.get("rating") is not None and _NO_ANSWER.fullmatch(cell):
                cell = ""
            cell = self._text(cell, title, row, column)
        fields["text"] = cell
        if layout.questions:
            fields["tags"] = (fields["tags"] or {}) | {QUESTION_TAG: layout.questions[column]}
        if "subject" in fields and layout.columns.get("subject", "subject") != "subject":
            fields["subject"] = fields["subject"][:MAX_SUBJECT]  # a shop's long name for a product
        if "subject" in fields:
            fields["subject"] = without_entities(fields["subject"])
        if cell is None and not deleted:
            return self._reject(fields, number, BadRecord("`text` is missing"))
        try:
            return parse_record(fields, self._stamp.zone)
        except BadRecord as error:
            return self._reject(fields, number, error)

    def _text(self, cell: str, title: str | None, row: Row, column: str) -> str:
        text = self._tweets[column].text(row, cell)
        text = from_html(text) if column in self._layout.html_columns else without_entities(text)
        if not title:
            return text
        title = without_entities(title)
        return text if _is_start_of(title, text) else f"{title}\n{text.strip()}".rstrip()

    def _reject(self, fields: Row, number: int, error: BadRecord) -> Reject:
        payload = private_json(fields, self._stamp.author_key)
        return Reject(f"{self._origin} {number}", str(error), payload)
