"""Decides which version of a comment is kept, whatever the order in which they arrive."""

import hashlib
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from earful.types import Comment

OLDEST = datetime.min.replace(tzinfo=UTC)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
HASH_LENGTH = 16

# A comment remembers no more versions than this, so that endless edits do not slow its writes.
MOST_STAMPS = 200

Key = tuple[str, str]
# When a message came: microseconds since 1970 (0 if unknown), then numbers that break ties.
Stamp = tuple[int, ...]

_canonical = msgspec.json.Encoder(order="sorted").encode


class StampedComment(Comment, kw_only=True):
    """A comment that states no `revised_at`, with the time of the message that carried it."""

    stamp: Stamp


class TextOf(NamedTuple):
    source: str
    id: str
    text_hash: str


class Version(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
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
    # While no version states `revised_at`: when each was first seen, by its digest.
    stamps: dict[str, Stamp] | None = None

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
    stamp = c.stamp if isinstance(c, StampedComment) else ()
    seen_at = EPOCH + timedelta(microseconds=stamp[0]) if stamp and stamp[0] else now
    moment = c.created_at or c.revised_at or seen_at
    rest = _canonical((c.created_at, c.subject, c.url, c.language, c.rating, c.tags))
    digest = hash_text(c.text) + _hash(rest)
    return Version(
        source=c.source,
        id=c.id,
        text=c.text,
        created_at=moment,
        dated=c.created_at is not None,
        earliest=moment,
        revised_at=c.revised_at,
        digest=digest,
        stamps={digest: stamp} if stamp else None,
        subject=c.subject,
        url=c.url,
        language=c.language,
        rating=c.rating,
        tags=c.tags,
        authors=sorted(c.author.split()) if c.author else None,
    )


def merge(*versions: Version) -> Version:
    """The version to keep. Give the stored one first, since a tie keeps the first.

    The latest `revised_at` wins. If none is stated, the text that was first seen last wins, so
    sending an old text again undoes no edit. Among versions of one text the same rule applies.
    """
    stamps: dict[str, Stamp] = {}
    if any(version.revised_at for version in versions):
        winner = max(versions, key=lambda version: (version.revised_at or OLDEST, version.digest))
    else:
        for version in versions:
            for digest, stamp in ({version.digest: ()} | (version.stamps or {})).items():
                stamps[digest] = min(stamp, stamps.get(digest, stamp))
        texts: dict[str, Stamp] = {}
        for digest, stamp in stamps.items():
            texts[digest[:HASH_LENGTH]] = min(stamp, texts.get(digest[:HASH_LENGTH], stamp))

        def rank(version: Version) -> tuple[Stamp, str, Stamp, str]:
            text = version.digest[:HASH_LENGTH]
            return texts[text], text, stamps[version.digest], version.digest

        winner = max(versions, key=rank)
        # The oldest are forgotten first, but the first sight of a text only after all others.
        by_worth = sorted(stamps, key=lambda d: (stamps[d] == texts[d[:HASH_LENGTH]], stamps[d]))
        stamps = {d: stamps[d] for d in {*by_worth[-MOST_STAMPS:], winner.digest}}
    earliest = min(version.earliest for version in versions)
    return replace(
        winner,
        earliest=earliest,
        blanked_at=versions[0].blanked_at,
        created_at=winner.created_at if winner.dated else earliest,
        authors=sorted({name for version in versions for name in version.authors or ()}) or None,
        stamps=stamps if stamps and stamps != {winner.digest: ()} else None,
    )
