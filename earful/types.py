"""The records that every part of earful shares, and what makes one valid."""

import json
import math
import re
import sys
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from earful.authors import UNSTORABLE, hash_author, plain_name
from earful.errors import BadRecord

Polarity = Literal["positive", "negative", "neutral"]
POLARITIES: tuple[Polarity, ...] = get_args(Polarity)
Kind = Literal["complaint", "praise", "request", "question", "mixed"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Side = Literal["problem", "praise"]
Device = Literal["auto", "cpu", "cuda"]
DEFAULT_DOMAIN = "general"

QUESTION_TAG = "question"
# On each answer of a row but its first: the id of the first, so that the row is counted once.
ROW_TAG = "earful:row"
VECTOR_WIDTH = 128

MAX_TEXT = 100_000
# These three keep every key within the size of an index entry.
MAX_ID = 512
MAX_SOURCE = 100
MAX_SUBJECT = 256
# Sums and variances of ratings must stay within the range of a float.
MAX_RATING, MIN_RATING = 1_000_000, 1e-9
MAX_DEPTH = 32
# A refused record is cut down to these. They are past the limits, so a retry refuses it again.
CLIPPED_DEPTH = 2 * MAX_DEPTH
TOO_LARGE: int = 10**309

SourceName = Annotated[str, Meta(min_length=1, max_length=MAX_SOURCE)]
Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID)]
Short = Annotated[str, Meta(max_length=4096)]


class Aspect(Struct, frozen=True, gc=False):
    """A span of a text with a polarity. Offsets count code points, and `end` is exclusive."""

    start: int
    end: int
    term: str
    polarity: Polarity
    confidence: float = 1.0


class Point(Struct, frozen=True, gc=False):
    """A span in which the writer says one thing. Offsets are as in `Aspect`."""

    start: int
    end: int
    quote: str
    kind: Kind
    # A verdict that gives no reason, such as "great app".
    vague: bool
    # The writer has left, or threatens to.
    leaving: bool
    # The point's meaning, as signed bytes. Only the direction matters.
    vector: bytes

    @property
    def side(self) -> Side:
        return "praise" if self.kind == "praise" else "problem"


class Analysis(Struct, frozen=True):
    """All that the model finds in one text, in reading order."""

    aspects: list[Aspect]
    points: list[Point]


class Label(Struct, frozen=True):
    """A verdict on a whole text: all its aspects, possibly none."""

    text: str
    aspects: list[Aspect]


class Comment(Struct, omit_defaults=True):
    source: SourceName
    id: Id
    text: Annotated[str, Meta(max_length=MAX_TEXT)]
    created_at: datetime | None = None
    revised_at: datetime | None = None
    url: Short | None = None
    author: Short | None = None
    language: Short | None = None
    rating: float | None = None
    subject: Annotated[str, Meta(max_length=MAX_SUBJECT)] | None = None
    tags: dict[str, Any] | None = None


class Deletion(Struct, omit_defaults=True):
    """Removes the comment `id` for good, or, without an `id`, every comment by `author`."""

    source: SourceName
    deleted: Literal[True]
    id: Id | None = None
    author: Short | None = None


class Reject(Struct, frozen=True):
    """Something that could not be used, with where it came from and why."""

    origin: str
    reason: str
    payload: str


Record = Comment | Deletion

_MAY_BE_TOO_LARGE = (int, dict, list)
_DAY_OR_MINUTE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?:Z|[+-]\d\d:?\d\d)?)?")


def storable(value: Any) -> Any:
    """`value` with U+FFFD for each NUL and lone surrogate, so that offsets do not move."""
    if isinstance(value, str):
        return value if value.isprintable() else UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item) for item in value]
    return value


def _check_bounds(name: str, value: object, depth: int = 1) -> None:
    if isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            raise BadRecord(f"`{name}` is nested more than {MAX_DEPTH} deep")
        for item in value.values() if isinstance(value, dict) else value:
            _check_bounds(name, item, depth + 1)
    elif isinstance(value, int) and abs(value) > sys.float_info.max:
        raise BadRecord(f"`{name}` holds a number that is too large")


def _tidied(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields that earful knows, with the usual variations in their spelling evened out."""
    tidy = {}
    for name, value in fields.items():
        if value is not None and name in _FIELDS and (value != "" or name == "text"):
            if isinstance(value, str):
                value = value if value.isprintable() else storable(value)
            elif isinstance(value, _MAY_BE_TOO_LARGE):
                _check_bounds(name, value)
                is_name = type(value) is int and name in ("id", "author", "subject")
                value = str(value) if is_name else storable(value)
            tidy[name] = value
    if isinstance(tidy.get("source"), str):
        tidy["source"] = plain_name(tidy["source"])
    if isinstance(tidy.get("subject"), str):
        tidy["subject"] = tidy["subject"].strip() or None
    for name in ("created_at", "revised_at"):
        # msgspec takes no time without seconds.
        if isinstance(time := tidy.get(name), str) and _DAY_OR_MINUTE.fullmatch(time):
            with suppress(ValueError):
                tidy[name] = datetime.fromisoformat(time)
    return tidy


def _bounded_rating(rating: float | None) -> float | None:
    if rating is None or not math.isfinite(rating):
        return None
    if abs(rating) > MAX_RATING:
        raise BadRecord(f"`rating` is not between -{MAX_RATING:,} and {MAX_RATING:,}")
    return rating if abs(rating) >= MIN_RATING else 0.0


def _in_utc(moment: datetime | None, zone: tzinfo) -> datetime | None:
    if moment is None:
        return None
    if not 1900 <= moment.year < 2200:
        raise BadRecord(f"the date {moment.date()} is not between 1900 and 2200")
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def is_deletion(fields: dict[str, Any]) -> bool:
    try:
        return bool(fields.get("deleted")) and msgspec.convert(
            fields["deleted"], bool, strict=False
        )
    except (msgspec.ValidationError, UnicodeError):
        raise BadRecord("`deleted` is neither true nor false") from None


def parse_record(fields: object, zone: tzinfo) -> Record:
    """The comment or deletion in a decoded JSON object. Times without a zone are in `zone`."""
    if not isinstance(fields, dict):
        raise BadRecord("not a JSON object")
    fields = _tidied(fields)
    try:
        if is_deletion(fields):
            deletion = msgspec.convert(fields | {"deleted": True}, Deletion)
            if not deletion.id and not deletion.author:
                raise BadRecord("a deletion needs an `id` or an `author`")
            return deletion
        comment = msgspec.convert(fields, Comment, strict=False)
    except msgspec.ValidationError as error:
        raise BadRecord(_plainly(str(error))) from None
    if comment.tags and len(msgspec.json.encode(comment.tags)) > MAX_TEXT:
        raise BadRecord(f"`tags` is longer than {MAX_TEXT:,} bytes")
    comment.rating = _bounded_rating(comment.rating)
    comment.created_at = _in_utc(comment.created_at, zone)
    comment.revised_at = _in_utc(comment.revised_at, zone)
    return comment


_FIELDS = {*Comment.__struct_fields__, "deleted"}


def _plainly(problem: str) -> str:
    if match := re.fullmatch(r"Expected `str` of length <= (\d+) - at `\$\.(\w+)`", problem):
        return f"`{match[2]}` is longer than {int(match[1]):,} characters"
    if match := re.fullmatch(r"Object missing required field (.+)", problem):
        return f"{match[1]} is missing"
    return problem.replace("$.", "")


def _clipped(value: object, depth: int = 0) -> object:
    if isinstance(value, dict | list) and depth >= CLIPPED_DEPTH:
        return None
    if isinstance(value, dict):
        return {str(name): _clipped(item, depth + 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_clipped(item, depth + 1) for item in value]
    return TOO_LARGE if isinstance(value, int) and abs(value) > TOO_LARGE else value


def private_json(fields: object, key: bytes) -> str:
    """What is kept of a record that was refused: earful's own fields, with the author hashed."""

    def private(item: object) -> object:
        if isinstance(item, list):
            return list(map(private, item))
        if isinstance(item, dict):
            item = {name: value for name, value in item.items() if name in _FIELDS}
            if (author := item.get("author")) not in (None, ""):
                item["author"] = hash_author(storable(str(author)), key)
        return item

    return json.dumps(private(_clipped(fields)), default=str)
