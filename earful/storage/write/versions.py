"""Settles which version of a comment stands, in a way that no order of arrival can change."""

import hashlib
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from earful.types import Comment

OLDEST = datetime.min.replace(tzinfo=UTC)
HASH_LENGTH = 16

Key = tuple[str, str]

_canonical = msgspec.json.Encoder(order="sorted").encode


class TextOf(NamedTuple):
    source: str
    id: str
    text_hash: str


class Version(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A row of `earful.comments`. One read back from there has no text."""

    source: str
    id: str
    text: str | None = None
    created_at: datetime
    # Whether `created_at` was stated. If not, it is `earliest`: the first time any version names.
    dated: bool
    earliest: datetime
    revised_at: datetime | None = None
    # A hash of the text, then one of the rest.
    digest: str
    subject: str | None = None
    url: str | None = None
    language: str | None = None
    rating: float | None = None
    tags: dict[str, Any] | None = None
    # Of every version, so that deleting an author reaches a comment whose edit names none.
    authors: list[str] | None = None
    blanked_at: datetime | None = None
    scored: bool | None = None
    model_version: str | None = None
    labelled: bool | None = None

    @property
    def key(self) -> Key:
        return self.source, self.id

    @property
    def text_of(self) -> TextOf:
        return TextOf(self.source, self.id, self.digest[:HASH_LENGTH])

    def has_text_of(self, other: "Version") -> bool:
        return self.digest[:HASH_LENGTH] == other.digest[:HASH_LENGTH]


def _hash(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=HASH_LENGTH // 2).hexdigest()


def hash_text(text: str) -> str:
    return _hash(text.encode())


def version_of(comment: Comment, now: datetime) -> Version:
    c = comment
    moment = c.created_at or c.revised_at or now
    rest = _canonical((c.created_at, c.subject, c.url, c.language, c.rating, c.tags))
    return Version(
        source=c.source,
        id=c.id,
        text=c.text,
        created_at=moment,
        dated=c.created_at is not None,
        earliest=moment,
        revised_at=c.revised_at,
        digest=hash_text(c.text) + _hash(rest),
        subject=c.subject,
        url=c.url,
        language=c.language,
        rating=c.rating,
        tags=c.tags,
        authors=sorted(c.author.split()) if c.author else None,
    )


def merge(held: Version, arrived: Version) -> Version:
    """The same whichever way round, however grouped, and however often. A tie keeps `held`."""
    winner = max(held, arrived, key=lambda version: (version.revised_at or OLDEST, version.digest))
    earliest = min(held.earliest, arrived.earliest)
    return replace(
        winner,
        earliest=earliest,
        blanked_at=held.blanked_at,
        created_at=winner.created_at if winner.dated else earliest,
        authors=sorted({*(held.authors or ()), *(arrived.authors or ())}) or None,
    )
