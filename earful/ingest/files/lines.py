"""Lines of text, in bounded memory."""

from collections.abc import Callable, Iterator
from typing import TextIO

from earful.errors import EarfulError

LONGEST_LINE = 16_000_000

Opener = Callable[[], TextIO]


def bounded_lines(file: TextIO) -> Iterator[str]:
    """A small gzipped file can hold a line that fills the memory."""
    while line := file.readline(LONGEST_LINE):
        if len(line) == LONGEST_LINE:
            raise EarfulError(f"it has a line of more than {LONGEST_LINE:,} characters.")
        yield line
