"""Objects inside a table: those written out in a cell, and those that pair question and answer."""

import ast
import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from earful.ingest.files.names import names_text
from earful.ingest.files.table import (
    Broken,
    Question,
    Row,
    Rows,
    Table,
    cell_text,
    columns_of,
    flatten,
    sample_rows,
)

# Python's parser needs many times a cell's size in memory.
LONGEST_OBJECT = 200_000
# The fields of an object that holds a question, and the answer to it.
_QUESTION_AND_ANSWER = {"text": "value", "question": "answer"}


def _fields(column: str, cell: str) -> Row | None:
    """The dotted fields of an object in JSON, or as pandas writes one. None for any other cell."""
    if not cell.startswith("{") or len(cell) > LONGEST_OBJECT:
        return None
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        try:
            item = json.loads(cell)
        except ValueError:
            # Passing it through JSON refuses sets, bytes and other values that no field may hold.
            item = json.loads(json.dumps(ast.literal_eval(cell)))
        return flatten(item, f"{column}.", 1)
    return None


def open_objects(table: Table, text_columns: Sequence[str]) -> Table:
    """Adds the fields of each column whose cells are objects with the text inside them."""
    sample = sample_rows(table.rows())
    opened: dict[str, list[str]] = {}
    for column in table.columns:
        objects = [_fields(column, row[column]) for row in sample if row.get(column)]
        fields = columns_of(filter(None, objects))
        mostly_objects = 2 * objects.count(None) < len(objects)
        if mostly_objects and any(names_text(name, text_columns) for name in fields):
            opened[column] = fields
    if not opened:
        return table

    def with_fields(row: Row) -> Row | Broken:
        for column in filter(row.get, opened):
            if (fields := _fields(column, row[column])) is None:
                return Broken(f"its {column!r} is not an object that earful can read")
            row |= fields
        return row

    def rows() -> Rows:
        for number, row in table.rows():
            yield number, row if isinstance(row, Broken) else with_fields(row)

    added = [name for fields in opened.values() for name in fields]
    return replace(table, columns=[*dict.fromkeys(table.columns + added)], rows=rows)


def pair_questions(table: Table, sample: Sequence[Row]) -> Table:
    """Makes `{"text": "Why?", "value": "Too slow"}` one column, the answer, with its question."""
    questions, asking, present = {}, set(), set(table.columns)
    for column in table.columns:
        parent, _, leaf = column.rpartition(".")
        answer = f"{parent}.{_QUESTION_AND_ANSWER.get(leaf)}"
        if leaf not in _QUESTION_AND_ANSWER or answer not in present:
            continue
        wordings = Counter(cell_text(row[column]) for row in sample if row.get(column))
        # A question repeats from row to row, though it may have been reworded at some time.
        if 0 < len(wordings) <= max(1, wordings.total() / 2):
            questions[answer] = Question(wordings.most_common(1)[0][0])
            asking.add(column)
    if not any("?" in question.wording for question in questions.values()):
        return table
    columns = [column for column in table.columns if column not in asking]
    return replace(table, columns=columns, questions=table.questions | questions)
