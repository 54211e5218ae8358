"""A file as comments, deletions and rejects."""

import hashlib
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from itertools import islice
from pathlib import Path

from earful.errors import BadRecord, EarfulError
from earful.ingest.files.columns import NAMES, choose_columns, find_column
from earful.ingest.files.dates import DayMonthOrder, looks_like_date, parse_date
from earful.ingest.files.formats import open_table
from earful.ingest.files.identity import ContentIds, cell_text, given_id, has_lost_digits
from earful.ingest.files.options import ROLES, DateOrder, FileOptions
from earful.ingest.files.table import SAMPLE_ROWS, Broken, Row
from earful.types import Record, Reject, hash_author, parse_record, private_json

STANDARD_INPUT = "-"
_RATING = re.compile(r"-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class Stamp:
    """What an import adds to each row."""

    source: str
    zone: tzinfo = UTC
    author_key: bytes = b""
    revised_at: datetime | None = None


class CommentFile:
    """Reads the file once to check it, so that a refusal comes before anything is stored."""

    def __init__(self, path: Path, name: str, options: FileOptions) -> None:
        self.name = name
        self._path = path
        self._table = table = open_table(path, name, options)
        sample = [
            row for _, row in islice(table.rows(), SAMPLE_ROWS) if not isinstance(row, Broken)
        ]
        self._found = choose_columns(table.columns, sample, options.columns)
        self._columns = self._found
        if table.open_ended:
            self._columns = {
                role: role for role in NAMES if role not in options.columns
            } | self._found
        if "text" not in self._found and not (
            table.open_ended and ("deleted" in self._found or not sample)
        ):
            raise EarfulError(
                "no column clearly holds the text. "
                f"Choose one with --text-column: {', '.join(table.columns)}."
            )
        self._tags = [find_column(wanted, table.columns) for wanted in options.tag_columns]
        self._check_sample(sample, options)
        self.row_count = 0
        self._order = self._survey(options.date_order)

    def describe(self) -> str:
        chosen = [
            f"{ROLES[role]} from {column!r}"
            for role, column in self._found.items()
            if role in ROLES
        ]
        order = {"dmy": ["day before month"], "mdy": ["month before day"], None: []}[self._order]
        return f"{self.name}: {self._table.description}; {', '.join(chosen + order)}."

    def sha256(self) -> str:
        with self._path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def records(self, stamp: Stamp) -> Iterator[Record | Reject]:
        with closing(ContentIds()) as ids:
            for number, row in self._table.rows():
                fields: Row = {}
                try:
                    if isinstance(row, Broken):
                        raise BadRecord(row.reason)
                    fields = self._fields(row, stamp)
                    self._complete(fields, stamp, ids)
                    yield parse_record(fields, stamp.zone)
                except BadRecord as error:
                    origin = f"{self.name}, {self._table.unit} {number}"
                    yield Reject(origin, str(error), private_json(fields, stamp.author_key))

    def _check_sample(self, sample: list[Row], options: FileOptions) -> None:
        def values(role: str) -> list[str]:
            cells = (cell_text(row.get(self._found.get(role, ""))).strip() for row in sample)
            return [cell for cell in cells if cell]

        dates = values("created_at")
        if len(dates) > 2 and not any(map(looks_like_date, dates)):
            raise EarfulError(
                f"{self._found['created_at']!r} holds no date that earful can read, such as "
                f"{dates[0][:40]!r}. Choose another with --date-column, or `none`."
            )
        # An `id` may be the product's. Taken for the comment's, it would keep one review of each.
        ids = values("id")
        guessed = "id" not in options.columns and not {"revised_at", "deleted"} & self._found.keys()
        if (
            guessed
            and len(ids) >= 10
            and 2 * len(set(ids)) < min(len(ids), len(set(values("text"))))
        ):
            raise EarfulError(
                f"many different comments share a value of {self._found['id']!r}. Pass --id-column "
                "none if it is not their id, or name it there if they are edits."
            )

    def _survey(self, order: DateOrder | None) -> DateOrder | None:
        dates = DayMonthOrder()
        id_column, date_column = self._columns.get("id", ""), self._columns.get("created_at", "")
        for number, row in self._table.rows():
            self.row_count += 1
            if isinstance(row, Broken):
                continue
            dates.see(row.get(date_column))
            if has_lost_digits(row.get(id_column)):
                raise EarfulError(
                    f"the id in {self._table.unit} {number} is {row[id_column]}, rounded by a "
                    "spreadsheet. Export ids as text, or pass --id-column none."
                )
        return order or dates.decide()

    def _fields(self, row: Row, stamp: Stamp) -> Row:
        fields = {
            role: row[column]
            for role, column in self._columns.items()
            if row.get(column) is not None
        }
        for role in ("author", "subject", "url", "language"):
            if role in fields:
                fields[role] = cell_text(fields[role]).strip()
        if fields.get("author"):
            fields["author"] = hash_author(fields["author"], stamp.author_key)
        if "text" in fields and not self._table.open_ended:
            fields["text"] = cell_text(fields["text"])
        if isinstance(fields.get("rating"), str):
            fields["rating"] = _rating(fields["rating"])
        tags = row.get("tags") if isinstance(row.get("tags"), dict) else None
        if self._tags:
            tags = (tags or {}) | {column: row.get(column) for column in self._tags}
        return fields | {"source": stamp.source, "id": given_id(fields.get("id")), "tags": tags}

    def _complete(self, fields: Row, stamp: Stamp, ids: ContentIds) -> None:
        fields["revised_at"] = fields.get("revised_at") or stamp.revised_at
        for role in ("created_at", "revised_at"):
            if fields.get(role) is not None:
                fields[role] = parse_date(fields[role], self._order or "mdy")
        if not fields["id"] and fields.get("text") is not None:
            written = fields.get("created_at")
            written = (
                written.astimezone(UTC)
                if written and written.tzinfo and written.year > 1
                else written
            )
            fields["id"] = ids.next_id(
                fields["text"], written, fields.get("author"), fields.get("subject")
            )


def _rating(cell: str) -> float | None:
    if match := _RATING.search(cell):
        return float(match[0].replace(",", "."))
    return cell.count("★") + cell.count("⭐") or None


@contextmanager
def open_comments(name: str, options: FileOptions) -> Iterator[CommentFile]:
    """Opens the file `name`, or standard input for `-`."""
    with ExitStack() as stack:
        path = Path(name)
        label = "standard input" if name == STANDARD_INPUT else path.name
        if name == STANDARD_INPUT or not path.is_file():  # a pipe cannot be read twice
            stream = (
                sys.stdin.buffer if name == STANDARD_INPUT else stack.enter_context(path.open("rb"))
            )
            copy = stack.enter_context(tempfile.NamedTemporaryFile())
            shutil.copyfileobj(stream, copy)
            copy.flush()
            path = Path(copy.name)
        try:
            file = CommentFile(path, label, options)
        except EarfulError as error:
            raise EarfulError(f"Cannot read {label}: {error}") from None
        except UnicodeError:
            raise EarfulError(
                f"Cannot read {label}: it is not all in one encoding that earful can tell. "
                "Name its encoding, as in --encoding cp1252."
            ) from None
        except (EOFError, zlib.error) as error:
            raise EarfulError(f"Cannot read {label}: it is damaged ({error}).") from None
        yield file
