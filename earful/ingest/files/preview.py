"""How a file would be read, shown on its first rows, so that a user can correct the choice."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from earful.errors import EarfulError
from earful.ingest.files.columns import Choice, choose_columns
from earful.ingest.files.description import describe_format, notices
from earful.ingest.files.formats import open_table
from earful.ingest.files.options import ROLES, DateOrder, FileOptions, NeedsOption
from earful.ingest.files.reader import CommentTable, reading_errors
from earful.ingest.files.rows import Stamp
from earful.ingest.files.table import cell_text, sample_rows
from earful.ingest.files.workbooks import sheet_names
from earful.types import Comment, storable

LONGEST_CELL = 500


class Preview(Struct):
    # Why the file cannot be imported with these options, and the option that would settle it.
    problem: str | None = None
    needs: str | None = None
    format: str | None = None
    sheets: list[str] = []
    columns: list[str] = []
    rows: list[dict[str, str]] = []
    row_count: int | None = None
    text_columns: list[str] = []
    roles: dict[str, str] = {}
    tag_columns: list[str] = []
    date_order: DateOrder | None = None
    notices: list[str] = []
    comments: list[Comment] = []


def preview_file(
    path: Path, name: str, options: FileOptions | None = None, rows: int = 5
) -> Preview:
    """A file that cannot be imported gives its problem, and as much as could be read."""
    preview = Preview()
    with suppress(EarfulError):
        preview.sheets = sheet_names(path)
    try:
        with reading_errors(name):
            _fill(preview, path, name, options or FileOptions(), rows)
    except NeedsOption as error:
        preview.problem, preview.needs = storable(error.problem), error.cure[0].removeprefix("--")
    except EarfulError as error:
        preview.problem = storable(str(error))
    return preview


def _fill(preview: Preview, path: Path, name: str, options: FileOptions, rows: int) -> None:
    table = open_table(path, name, options)
    sample = sample_rows(table.rows())
    preview.format, preview.columns = table.description, storable(table.columns)
    preview.rows = storable(
        [{c: cell_text(row.get(c))[:LONGEST_CELL] for c in table.columns} for row in sample[:rows]]
    )
    _show_choice(preview, choose_columns(table, sample, options))
    file = CommentTable(table, name, options)
    preview.format, preview.notices = describe_format(file), storable(notices(file))
    preview.row_count, preview.date_order = file.row_count, file.layout.date_order
    records = islice(file.records(Stamp("preview")), rows)
    preview.comments = [replace(r, author=None) for r in records if isinstance(r, Comment)]


def _show_choice(preview: Preview, choice: Choice) -> None:
    preview.text_columns = storable(choice.texts)
    preview.roles = storable({role: c for role, c in choice.columns.items() if role in ROLES})
    preview.tag_columns = storable(choice.tags + choice.segments)
