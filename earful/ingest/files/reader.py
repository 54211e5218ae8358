"""A file as comments, deletions and rejects."""

import hashlib
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from gzip import BadGzipFile
from pathlib import Path

from msgspec import Struct, structs

from earful.errors import BadRecord, EarfulError
from earful.ingest.files.columns import choose_columns
from earful.ingest.files.dates import DayMonthOrder
from earful.ingest.files.formats import open_table
from earful.ingest.files.identity import answer_keys, has_lost_digits
from earful.ingest.files.layout import Layout
from earful.ingest.files.markup import is_html
from earful.ingest.files.options import NO_COLUMN, ROLES, DateOrder, FileOptions, NeedsOption
from earful.ingest.files.rows import Answers, RowReader, Stamp, row_id
from earful.ingest.files.table import Broken, Row, Table, cell_text, sample_rows
from earful.types import Record, Reject, is_deletion

STANDARD_INPUT = "-"
# A JSON object may have these fields though none of the first objects does.
OWN_FIELDS = (*(role for role in ROLES if role != "title"), "deleted")


class ReadRow(Struct):
    number: int
    # Empty where the row could not be read.
    cells: Row
    answers: Answers


class CommentTable:
    """Reads a table once to check it, so that a refusal comes before anything is stored."""

    def __init__(self, table: Table, name: str, options: FileOptions) -> None:
        self.table, self.name, self.options = table, name, options
        sample = sample_rows(table.rows())
        self.choice = choice = choose_columns(table, sample, options)
        settled = {*options.columns, *choice.columns, *table.columns}
        assumed = [role for role in OWN_FIELDS if table.open_ended and role not in settled]
        self._columns = {role: role for role in assumed} | choice.columns
        self.row_count, self._states_revisions = 0, False
        self.layout = Layout(
            texts=answer_keys(choice.texts),
            columns=choice.columns,
            assumed=assumed,
            questions=choice.questions,
            tags=choice.tags,
            segments=choice.segments,
            html_columns=[
                c for c in choice.texts if is_html(cell_text(row.get(c)) for row in sample)
            ],
            id_in_link=choice.id_in_link,
            encoding=None if (table.encoding or "utf").startswith("utf") else table.encoding,
        )
        self.layout = structs.replace(self.layout, date_order=self._check_all_rows())

    def row_reader(self, layout: Layout, stamp: Stamp) -> RowReader:
        origin = f"{self.name}, {self.table.unit}"
        return RowReader(layout, stamp, not self.table.open_ended, origin)

    def rows(self, stamp: Stamp) -> Iterator[ReadRow]:
        if self._states_revisions:  # a row without one is then an original, older than its edits
            stamp = replace(stamp, revised_at=None)
        inbound = self.choice.inbound
        with closing(self.row_reader(self.layout, stamp)) as reader:
            for number, row in self.table.rows():
                if isinstance(row, Broken):
                    origin = f"{self.name}, {self.table.unit} {number}"
                    yield ReadRow(number, {}, [("", Reject(origin, row.reason, "{}"))])
                elif inbound and cell_text(row.get(inbound)).lower() == "false":
                    yield ReadRow(number, row, [])
                else:
                    yield ReadRow(number, row, reader.read(row, number))

    def records(self, stamp: Stamp) -> Iterator[Record | Reject]:
        return (item for row in self.rows(stamp) for _, item in row.answers)

    def _check_all_rows(self) -> DateOrder | None:
        """Counts the rows, and gives the order of day and month."""
        written, revised = DayMonthOrder(), DayMonthOrder()
        id_column, date_column, revised_column, deleted_column = map(
            self._columns.get, ("id", "created_at", "revised_at", "deleted")
        )
        for number, row in self.table.rows():
            self.row_count += 1
            if isinstance(row, Broken):
                continue
            if date_column:
                written.see(row.get(date_column))
            if revised_column and (revision := row.get(revised_column)):
                self._states_revisions = True
                revised.see(revision)
            if id_column and has_lost_digits(row.get(id_column)):
                raise NeedsOption(
                    f"the id in {self.table.unit} {number} is {row[id_column]}, rounded by a "
                    "spreadsheet. Export the ids as text, or go without them.",
                    "--id-column",
                    NO_COLUMN,
                )
            if deleted_column and row.get(deleted_column) and self._erases_author(row):
                raise NeedsOption(
                    f"{self.table.unit} {number} is marked as deleted and has no id or text, so it "
                    "would erase all of its author's comments and bar that author for good. "
                    "Remove it, or confirm that this is meant.",
                    "--erase-authors",
                )
        return self.options.date_order or written.decide(revised)

    def _erases_author(self, row: Row) -> bool:
        author = cell_text(row.get(self._columns.get("author", ""))).strip()
        if self.options.erase_authors or row_id(row, self.layout) or not author:
            return False
        with suppress(BadRecord):
            deleted = is_deletion({"deleted": row[self._columns["deleted"]]})
            return deleted and not any(map(row.get, self.choice.texts))
        return False


class CommentFile(CommentTable):
    def __init__(self, path: Path, name: str, options: FileOptions) -> None:
        self.path = path
        super().__init__(open_table(path, name, options), name, options)

    def digests(self, text_columns: list[str]) -> list[str]:
        """For each column, a hash of the file and the part that is read, as release 0.1 made it."""
        with self.path.open("rb") as file:
            whole = hashlib.file_digest(file, "sha256")
        digests = [whole.copy() for _ in text_columns]
        for digest, column in zip(digests, text_columns, strict=True):
            digest.update(ascii((self.table.sheet, column)).encode())
        return [digest.hexdigest() for digest in digests]


@contextmanager
def reading_errors(name: str) -> Iterator[None]:
    """Turns whatever is wrong with a file into a message that names it."""
    try:
        yield
    except NeedsOption as error:
        raise NeedsOption(f"Cannot read {name}: {error.problem}", *error.cure) from None
    except EarfulError as error:
        raise EarfulError(f"Cannot read {name}: {error}") from None
    except UnicodeError:
        problem = f"Cannot read {name}: it is not all in one encoding that earful can tell."
        raise NeedsOption(problem, "--encoding", "cp1252") from None
    except (EOFError, zlib.error, BadGzipFile) as error:
        raise EarfulError(f"Cannot read {name}: it is damaged ({error}).") from None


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
        with reading_errors(label):
            file = CommentFile(path, label, options)
        yield file
