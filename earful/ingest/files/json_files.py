"""JSON and JSON Lines."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, TextIO

from earful.errors import EarfulError
from earful.ingest.files.lines import Opener, bounded_lines
from earful.ingest.files.pages import find_route, follow_route
from earful.ingest.files.table import Broken, Rows, Table, columns_of, sample_rows

# One value is held in memory whole. It may be this long, or as long as the file is on disk.
LONGEST_VALUE = 20_000_000
BLOCK = 1_000_000
ROUTE_SAMPLE = 20

_decoder = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,]*")

Values = Iterator[tuple[int, Any]]


def _table(description: str, unit: str, values: Callable[[], Values]) -> Table:
    route = find_route([value for _, value in islice(values(), ROUTE_SAMPLE)])

    def rows() -> Rows:
        numbered = ((n, row) for n, value in values() for row in follow_route(value, route))
        return numbered if unit == "line" else enumerate((row for _, row in numbered), 1)

    return Table(description, columns_of(sample_rows(rows())), rows, unit, open_ended=True)


def read_json_lines(open_text: Opener) -> Table:
    def values() -> Values:
        with open_text() as file:
            for number, line in enumerate(bounded_lines(file), 1):
                try:
                    if not line.isspace():
                        yield number, _decoder.decode(line)
                except (ValueError, RecursionError) as error:
                    yield number, Broken(f"it is not JSON ({getattr(error, 'msg', error)})")

    return _table("JSON Lines", "line", values)


def read_json(open_text: Opener, size_on_disk: int) -> Table:
    """An array, an object, or several of either, one after another."""

    def values() -> Values:
        with open_text() as file:
            yield from enumerate(_stream(file, max(LONGEST_VALUE, size_on_disk)), 1)

    return _table("JSON", "item", values)


def _stream(file: TextIO, longest: int) -> Iterator[Any]:
    """The top-level values. An array gives its elements, so that it need not fit in memory."""
    text, at, lines_before, in_array, ended = "", 0, 0, False, False
    while True:
        at = _BETWEEN_VALUES.match(text, at).end()  # type: ignore[union-attr]
        if text[at : at + 1] == ("]" if in_array else "["):
            at, in_array = at + 1, not in_array
            continue
        if ended and at == len(text) and not in_array:
            return
        try:
            value, end = _decoder.raw_decode(text, at)
            if ended or end < len(text):  # a number at the very end may go on in the next block
                yield value
                at = end
                continue
        except RecursionError:
            raise EarfulError("it is not valid JSON: it is nested too deeply.") from None
        except ValueError as error:
            # An error well before the end of what has been read will not go away with more.
            place = getattr(error, "pos", 0)
            if ended or (place < len(text) - 100 and "Unterminated" not in str(error)):
                line = lines_before + text.count("\n", 0, place) + 1
                problem = getattr(error, "msg", error)
                raise EarfulError(f"it is not valid JSON: {problem}, in line {line}.") from None
        if len(text) - at > longest:
            raise EarfulError(
                f"it holds one value of more than {longest:,} characters. "
                "Unpack it first, or save it as JSON Lines."
            )
        block = file.read(max(BLOCK, 2 * (len(text) - at)))
        lines_before += text.count("\n", 0, at)
        text, at, ended = text[at:] + block, 0, not block
