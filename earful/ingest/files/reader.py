"""A file as comments, deletions and rejects."""

import hashlib
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

from earful.errors import BadRecord, EarfulError
from earful.ingest.files.columns import NAMES, choose_columns, find_column, refuse_data_as_header
from earful.ingest.files.dates import DayMonthOrder, looks_like_date
from earful.ingest.files.formats import open_table
from earful.ingest.files.identity import ContentIds, cell_text, has_lost_digits
from earful.ingest.files.options import ROLES, DateOrder, FileOptions
from earful.ingest.files.rows import Reading, Stamp
from earful.ingest.files.table import SAMPLE_ROWS, Broken, Row
from earful.types import Record, Reject, parse_record, private_json

STANDARD_INPUT = "-"


class CommentFile:
    """Reads the file once to check it, so that a refusal comes before anything is stored."""

    def __init__(self, path: Path, name: str, options: FileOptions) -> None:
        self.name = name
        self._path = path
        self._table = table = open_table(path, name, options)
        sample = [
            row for _, row in islice(table.rows(), SAMPLE_ROWS) if not isinstance(row, Broken)
        ]
        if not table.open_ended:
            refuse_data_as_header(table.columns)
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
        tags = [find_column(wanted, table.columns) for wanted in options.tag_columns]
        self._check_sample(sample, options)
        self.row_count = 0
        self._states_revisions = False
        self.reading = Reading(
            self._columns, tags, self._survey(options.date_order), not table.open_ended
        )

    def describe(self) -> str:
        chosen = [
            f"{ROLES[role]} from {column!r}"
            for role, column in self._found.items()
            if role in ROLES
        ]
        order = {"dmy": ["day before month"], "mdy": ["month before day"], None: []}[
            self.reading.date_order
        ]
        return f"{self.name}: {self._table.description}; {', '.join(chosen + order)}."

    def sha256(self) -> str:
        """Of the file and the part that is read: another sheet or column is other comments."""
        with self._path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        part = (self._table.sheet, self._found.get("text"))
        digest.update(ascii(part).encode())
        return digest.hexdigest()

    def identity(self) -> str:
        """What the ids depend on."""
        roles = (
            ["id"] if "id" in self._found else ["text", "created_at", "clock", "author", "subject"]
        )
        columns = [repr(self._found[role]) for role in roles if role in self._found]
        order = self.reading.date_order
        return ", ".join(columns) + (f" ({order})" if order and "id" not in self._found else "")

    def records(self, stamp: Stamp) -> Iterator[Record | Reject]:
        if self._states_revisions:  # a row without one is then an original, older than its edits
            stamp = replace(stamp, revised_at=None)
        with closing(ContentIds()) as ids:
            for number, row in self._table.rows():
                fields: Row = {}
                try:
                    if isinstance(row, Broken):
                        raise BadRecord(row.reason)
                    fields = self.reading.fields(row, stamp)
                    self.reading.complete(fields, row, stamp, ids)
                    yield parse_record(fields, stamp.zone)
                except BadRecord as error:
                    origin = f"{self.name}, {self._table.unit} {number}"
                    yield Reject(origin, str(error), private_json(fields, stamp.author_key))

    def _check_sample(self, sample: list[Row], options: FileOptions) -> None:
        cells = (cell_text(row.get(self._found.get("created_at", ""))).strip() for row in sample)
        dates = list(filter(None, cells))
        if len(dates) > 2 and not any(map(looks_like_date, dates)):
            raise EarfulError(
                f"{self._found['created_at']!r} holds no date that earful can read, such as "
                f"{dates[0][:40]!r}. Choose another with --date-column, or `none`."
            )
        # An `id` may be the product's. Taken for the comment's, it would keep one review of each.
        column = self._found.get("id", "")
        pairs = {
            (str(row[column]), str(row.get(self._found.get("text", ""))))
            for row in sample
            if row.get(column)
        }
        displaced = len(pairs) - len(dict(pairs))
        guessed = "id" not in options.columns and not {"revised_at", "deleted"} & self._found.keys()
        if guessed and displaced >= max(3, len(pairs) / 20):
            raise EarfulError(
                f"many different comments share a value of {self._found['id']!r}. Pass --id-column "
                "none if it is not their id, or name it there if they are edits."
            )

    def _survey(self, order: DateOrder | None) -> DateOrder | None:
        dates, revised_column = DayMonthOrder(), self._columns.get("revised_at", "")
        id_column, date_column = self._columns.get("id", ""), self._columns.get("created_at", "")
        for number, row in self._table.rows():
            self.row_count += 1
            if isinstance(row, Broken):
                continue
            self._states_revisions |= bool(row.get(revised_column))
            dates.see(row.get(date_column))
            if has_lost_digits(row.get(id_column)):
                raise EarfulError(
                    f"the id in {self._table.unit} {number} is {row[id_column]}, rounded by a "
                    "spreadsheet. Export ids as text, or pass --id-column none."
                )
        return order or dates.decide()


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
