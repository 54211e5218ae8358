"""Ratings: reading one from a cell, and telling a column of them from one of votes."""

import re
import statistics
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from earful.ingest.files.sample import Column

_NUMBER = re.compile(r"(?<![\w/])-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")
# A label and its number, run together by a scraper: "Overall5".
_AFTER_A_WORD = re.compile(r"[A-Za-z]{4,}(\d\d?(?:\.\d)?)")
# As Google's Business Profile API spells them.
_SPELT = {"ONE": 1, "TWO": 2, "THREE": 3, "FOUR": 4, "FIVE": 5}
# Beside these, a `score` is what other readers voted, or what a classifier said.
_NOT_BESIDE_RATINGS = {
    *"subreddit createdutc ups downs upvoteratio controversiality numcomments".split(),
    *"parentid linkid issubmitter descendants viewcount".split(),
}


@lru_cache(1000)
def _from_text(cell: str) -> float | None:
    if match := _NUMBER.search(unicodedata.normalize("NFKC", cell)):
        return float(match[0].replace(",", "."))
    if match := _AFTER_A_WORD.fullmatch(cell):
        return float(match[1])
    return cell.count("★") + cell.count("⭐") or _SPELT.get(cell.strip().upper())


def parse_rating(cell: Any) -> Any:
    """A value that is no text and no number is passed on, to be refused with its row."""
    if isinstance(cell, str):
        return _from_text(cell)
    return float(cell) if isinstance(cell, Decimal | bool) else cell


def _numbers(column: Column) -> list[float]:
    ratings = (parse_rating(value) for value in column.values if len(str(value)) < 60)
    numbers = [rating for rating in ratings if isinstance(rating, int | float)]
    return numbers if 2 * len(numbers) >= len(column.values) else []


def holds_ratings(column: Column) -> bool:
    return bool(_numbers(column))


def holds_scores(column: Column, columns: Sequence[Column]) -> bool:
    """For a name such as `score`, which is as often a count of votes or a probability."""
    numbers = _numbers(column)
    if not numbers or min(numbers) < 0 or any(c.path[-1] in _NOT_BESIDE_RATINGS for c in columns):
        return False
    if column.path[-1].endswith("rating") and any(number % 1 for number in numbers):
        return False  # a product's rating with decimals is its average
    if max(numbers) <= 1:
        return all(number == 1 for number in numbers)
    # Votes are mostly few, and marks out of 100 are mostly high.
    return max(numbers) <= 10 or (max(numbers) <= 100 and statistics.median(numbers) >= 30)


def unnamed_rating(columns: Sequence[Column]) -> Column | None:
    """In a file with no header, the one column of whole numbers from 1 to 5."""
    found = []
    for column in columns:
        marks = {cell.removesuffix(".0") for cell in column.cells if cell}
        # Row numbers never repeat, and classes of sentiment stop at 2 or 3.
        if marks <= {*"12345"} and marks & {"4", "5"} and column.variety < 1:
            found.append(column)
    return found[0] if len(found) == 1 else None


def rating_question(questions: Sequence[Column]) -> Column | None:
    """The one question of a survey that asks for a mark overall."""
    marks = [c for c in questions if (n := _numbers(c)) and min(n) >= 0 and max(n) <= 10]
    for sign in ("recommend", "overall", r"\brat(e|ing)\b|satisf|stars"):
        found = [column for column in marks if re.search(sign, " ".join(column.words))]
        if len(found) == 1:
            return found[0]
    return None
