"""Works out whom a name or a link means, so that erasure reaches that person and no other."""

import json
import shlex
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection

from earful.authors import (
    PART,
    hash_author,
    identities,
    keyed_hash,
    plain_name,
    similar_names,
    spellings,
)
from earful.errors import EarfulError
from earful.ingest.accounts import full_names, post_key
from earful.storage.feeds.health import connector_and_cursor
from earful.storage.queries.authors import Author, authors_of, authors_with
from earful.storage.state import read_state
from earful.storage.write.surveys import answers_of

MOST_OFFERS = 5

# How each connector names an author, for where a name matched nothing.
NAMED_BY = {
    "bluesky": "their DID (did:plc:…), not their handle",
    "mastodon": "user@server",
    "rss": "the feed's whole author field, such as 'ann@example.com (Ann)'",
    "steam": "their 17-digit Steam id",
    "x": "their numeric id, not their handle",
}


class Named(NamedTuple):
    # Hashed, in every spelling.
    author: str
    # Options that would name authors whose names are similar.
    similar: list[str]
    advice: str = ""


def _offer(option: str, value: str) -> str:
    return f"{option} {shlex.quote(value)}"


def _only(authors: list[Author], typed: str) -> Named:
    if len(authors) > 1:
        offers = [_offer("--author-of", a.example) for a in authors if a.example][:MOST_OFFERS]
        raise EarfulError(
            f"{typed!r} fits {len(authors)} authors, so nothing was erased. "
            f"Give the whole name, or choose by a comment's id: {', '.join(offers) or 'none'}."
        )
    if not authors[0].hashes:
        offer = _offer("--id", str(authors[0].example))
        raise EarfulError(
            f"That comment has no author, so nothing was erased. Erase it by {offer}."
        )
    return Named(" ".join(sorted(authors[0].hashes)), [])


def author_of(connection: Connection, source: str, comment: str) -> Named:
    """The author of the comment with this id or link, or of the survey's row with this id."""
    row = source, comment
    for _, candidate in (row, *answers_of(connection, [row])):
        if authors := authors_of(connection, source, candidate, post_key(candidate)):
            return _only(authors, comment)
    raise EarfulError(
        f"Nothing matched: {source!r} has no comment with the id or link {comment!r}. "
        "Nothing was erased."
    )


def author_named(connection: Connection, source: str, typed: str) -> Named:
    """The author with this name, as stored or as their service shows it, or with this link."""
    key = read_state(connection).author_key
    connector, cursor = connector_and_cursor(connection, source) or ("", "{}")

    def hashed(names: Iterable[str]) -> set[str]:
        forms = (form for name in names for form in spellings(name))
        return {one for form in forms for one in identities(hash_author(form, key))}

    def shown_as(name: str) -> list[Author]:
        hashes = hashed(full_names(name, connector, json.loads(cursor)))
        return authors_with(connection, source, {keyed_hash(name, key, PART), *hashes})

    exact, name = hashed([typed]), plain_name(typed)
    if not authors_with(connection, source, exact):
        if name.startswith(("https://", "http://", "at://")):
            return author_of(connection, source, name)
        if authors := shown_as(name):
            return _only(authors, typed)
        # Their comments may be on their way, under the name that the connector gives them.
        if len(full := full_names(name, connector, json.loads(cursor))) == 1:
            exact |= hashed(full)
    similar = [
        _offer("--author", other)
        for other in similar_names(name)
        if shown_as(other) or authors_with(connection, source, hashed([other]))
    ]
    advice = (
        f"This source names an author by {NAMED_BY[connector]}." if connector in NAMED_BY else ""
    )
    return Named(" ".join(sorted(exact)), similar[:MOST_OFFERS], advice)
