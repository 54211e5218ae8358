"""Finds authors, who are stored only as hashes, by a hash or by one of their comments."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, text

from earful.authors import identities


@dataclass
class Author:
    hashes: set[str]
    comments: int
    # The id of one of their comments. None if they have only rejects.
    example: str | None


def _distinct(found: Iterable[Sequence[Any]]) -> list[Author]:
    """Joins the rows that share a hash, since each spelling of a name has a row of its own."""
    authors: list[Author] = []
    for hashes, comments, example in found:
        author = Author(set(identities(" ".join(hashes))), comments, example)
        for same in [other for other in authors if other.hashes & author.hashes]:
            authors.remove(same)
            author.hashes |= same.hashes
            author.comments += same.comments
            author.example = same.example or author.example
        authors.append(author)
    return authors


def authors_with(connection: Connection, source: str, hashes: Iterable[str]) -> list[Author]:
    """Those who have any of these hashes, in comments or in rejects."""
    statement = text("""
        SELECT authors, count(*), min(id) FROM earful.comments
        WHERE source = :source AND authors && :hashes GROUP BY authors
        UNION ALL
        SELECT ARRAY(SELECT substr(key, 8) FROM unnest(keys) AS key WHERE key LIKE 'author %'),
            0, NULL
        FROM earful.rejects WHERE keys && :keys AND :source = ANY(sources)
        -- A broken message may name several people, who must not be taken for one.
        AND (SELECT count(*) FROM unnest(keys) AS key WHERE key LIKE 'author part:%') = 2
        AND (SELECT count(*) FROM unnest(keys) AS key WHERE key LIKE 'author hash:%') = 1
        LIMIT 1000
    """)
    hashes = list(hashes)
    values = {"source": source, "hashes": hashes, "keys": [f"author {one}" for one in hashes]}
    return _distinct(connection.execute(statement, values)) if hashes else []


def authors_of(connection: Connection, source: str, link: str, key: str | None) -> list[Author]:
    """Who wrote the comment with this id or address or, failing that, with one that ends in `key`.

    A comment without an author gives one without hashes.
    """
    exact = "id = :link OR rtrim(url, '/') = rtrim(:link, '/')"
    by_key = """
        id = :key OR right(url, length(:key) + 1) = '/' || :key OR id IN (
            SELECT id FROM earful.feed_items WHERE source = :source
            AND split_part(ref, ' ', 2) = :key
        )
    """
    values = {"source": source, "link": link, "key": key}
    for condition in (exact, by_key) if key else (exact,):
        statement = f"""
            SELECT coalesce(authors, '{{}}'), count(*), min(id) FROM earful.comments
            WHERE source = :source AND ({condition}) GROUP BY authors ORDER BY 3 LIMIT 1000
        """
        if found := connection.execute(text(statement), values).all():
            return _distinct(found)
    return []
