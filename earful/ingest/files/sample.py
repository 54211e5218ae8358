"""What the first rows of a file show about each column."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from earful.ingest.files import names
from earful.ingest.files.dates import looks_like_date
from earful.ingest.files.table import Question, Row, cell_text

# A costly test is made on this many of a column's values, spread over the sample.
TESTED_VALUES = 100


def is_words(value: Any) -> bool:
    return isinstance(value, str) and any(map(str.isalpha, value))


def is_sentence(value: Any) -> bool:
    if not is_words(value) or value.startswith(("{", "[{", "['", '["', "<a ")):
        return False
    # Chinese and Japanese are written without spaces.
    start = value[:200]
    long = sum(map(is_words, start.split())) >= 4 or len(re.findall("[\u3040-\u9fff]", start)) > 8
    return long and not looks_like_date(value)


class Column:
    def __init__(self, name: str, sample: Sequence[Row], question: Question | None) -> None:
        self.name, self._sample = name, sample
        self.wording, self.is_open = question or Question(name)
        # A survey may put a code such as V1 in the header, and the real name below it.
        self.path = names.path(self.wording if re.fullmatch(r"V\d+", name) else name)
        self.words = names.words(self.wording)

    @cached_property
    def cells(self) -> list[str]:
        """One for each row of the sample."""
        return [cell_text(row.get(self.name)).strip() for row in self._sample]

    @cached_property
    def values(self) -> list[Any]:
        """Those that are not empty, and not lists or objects."""
        values = (row.get(self.name) for row, c in zip(self._sample, self.cells, strict=True) if c)
        return [value for value in values if not isinstance(value, list | dict)]

    @cached_property
    def distinct(self) -> int:
        return len(set(self.cells) - {""})

    @property
    def variety(self) -> float:
        """0 if all values are the same, and 1 if all differ."""
        return (self.distinct - 1) / (len(self.values) - 1) if len(self.values) > 1 else 1

    def share(self, test: Callable[[Any], object]) -> float:
        tested = self.values[:: 1 + len(self.values) // TESTED_VALUES]
        return sum(bool(test(value)) for value in tested) / max(1, len(tested))

    def mostly(self, test: Callable[[Any], object]) -> bool:
        return self.share(test) > 0.5

    @cached_property
    def sentence_share(self) -> float:
        return self.share(is_sentence)
