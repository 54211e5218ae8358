"""Works out what a batch of records would change in the database."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import starmap
from typing import Any

import msgspec
from sqlalchemy import Connection, CursorResult, text

from earful.authors import identities
from earful.storage.write.surveys import answers_of
from earful.storage.write.versions import Key, TextOf, Version, merge, version_of
from earful.types import Comment, Record

_decode_versions = msgspec.json.Decoder(list[Version]).decode
_STORED_COLUMNS = ", ".join(name for name in Version.__struct_fields__ if name != "text")


def execute(connection: Connection, statement: str, rows: object) -> CursorResult[Any]:
    """Runs a statement over many rows at once, passed as the one JSON value `:rows`."""
    return connection.execute(text(statement), {"rows": msgspec.json.encode(rows).decode()})


class Tombstone(msgspec.Struct, frozen=True, gc=False):
    source: str
    kind: str
    key: str


class Arrivals:
    """A batch, reduced to one version of each comment and a set of deletions."""

    def __init__(self, records: Iterable[Record]) -> None:
        now = datetime.now(UTC)
        self.versions: dict[Key, Version] = {}
        # Every version of the comments that came more than once. Which of them wins can depend
        # on what was seen before this batch.
        self.rivals: dict[Key, list[Version]] = {}
        self.tombstones: set[Tombstone] = set()
        self.other_texts: set[TextOf] = set()
        for record in records:
            if isinstance(record, Comment):
                version = version_of(record, now)
                if (first := self.versions.setdefault(version.key, version)) is not version:
                    self.rivals.setdefault(version.key, [first]).append(version)
            elif record.id:
                self.tombstones.add(Tombstone(record.source, "comment", record.id))
            elif record.author:
                names = identities(record.author)
                self.tombstones |= {Tombstone(record.source, "author", name) for name in names}
        for key, rivals in self.rivals.items():
            self.versions[key] = merge(*rivals)
            if len(texts := {version.text_of for version in rivals}) > 1:
                self.other_texts |= texts
        self.sources = {item.source for item in self.tombstones} | {key[0] for key in self.versions}


@dataclass
class Plan:
    # Comments never seen, and those with a new text. Both need scoring.
    new: list[Version] = field(default_factory=list)
    edited: list[Version] = field(default_factory=list)
    # Same text. `amended` changes a field that users see, and `touched` only our records.
    amended: list[Version] = field(default_factory=list)
    touched: list[Version] = field(default_factory=list)
    tombstones: set[Tombstone] = field(default_factory=set)
    # Texts that lose to another version or to a deletion. A label may be on any of them.
    other_texts: set[TextOf] = field(default_factory=set)
    # Every comment that the batch shows to be deleted, now or earlier.
    buried: set[Key] = field(default_factory=set)


def stored_versions(connection: Connection, keys: Iterable[Key]) -> dict[Key, Version]:
    # The LIMIT keeps this an index lookup per key, even while statistics lag a growing table.
    statement = f"""
        SELECT coalesce(json_agg(found), '[]')::text
        FROM json_array_elements(:rows) AS key, LATERAL (
            SELECT {_STORED_COLUMNS} FROM earful.comments
            WHERE source = key->>0 AND id = key->>1 LIMIT 1
        ) AS found
    """
    found = _decode_versions(execute(connection, statement, list(keys)).scalar_one())
    return {version.key: version for version in found}


def _tombstones_for(version: Version) -> list[Tombstone]:
    """The tombstones that would block this comment: its own, then its authors'."""
    by_author = [Tombstone(version.source, "author", author) for author in version.authors or ()]
    return [Tombstone(version.source, "comment", version.id), *by_author]


def standing_of(connection: Connection, tombstones: set[Tombstone]) -> set[Tombstone]:
    statement = """
        SELECT asked.source, asked.kind, asked.key
        FROM json_populate_recordset(NULL::earful.tombstones, :rows) AS asked, LATERAL (
            SELECT FROM earful.tombstones WHERE (source, kind) = (asked.source, asked.kind)
            AND key = earful.tombstone_key(asked.key) LIMIT 1
        ) AS found
    """
    return set(starmap(Tombstone, execute(connection, statement, tombstones)))


def _by_authors(connection: Connection, tombstones: set[Tombstone]) -> set[Tombstone]:
    authors = defaultdict(list)
    for tombstone in tombstones:
        if tombstone.kind == "author":
            authors[tombstone.source].append(tombstone.key)
    statement = text(
        "SELECT id FROM earful.comments WHERE source = :source AND authors && :authors"
    )
    return {
        Tombstone(source, "comment", found)
        for source, names in authors.items()
        for found in connection.scalars(statement, {"source": source, "authors": names})
    }


def _for_answers(connection: Connection, tombstones: set[Tombstone]) -> set[Tombstone]:
    """A deletion that names a survey's row reaches each of its answers."""
    rows = [(item.source, item.key) for item in tombstones if item.kind == "comment"]
    return {Tombstone(source, "comment", id) for source, id in answers_of(connection, rows)}


def _kinds_of_tombstone(connection: Connection, sources: set[str]) -> set[tuple[str, str]]:
    """Each of these sources with each kind of tombstone that it has."""
    statement = """
        SELECT name, wanted FROM json_array_elements_text(:rows) AS name,
            unnest(ARRAY['comment', 'author', 'source']) AS wanted
        WHERE (
            SELECT true FROM earful.tombstones WHERE (source, kind) = (name, wanted)
            ORDER BY key LIMIT 1
        )
    """
    return {(row.name, row.wanted) for row in execute(connection, statement, sources)}


def make_plan(connection: Connection, arrivals: Arrivals) -> Plan:
    # Many sources never delete anything, and are spared two look-ups for each comment.
    kinds = _kinds_of_tombstone(connection, arrivals.sources)
    erased = {source for source, kind in kinds if kind == "source"}
    deletions = arrivals.tombstones | _for_answers(connection, arrivals.tombstones)
    versions = arrivals.versions.values() if kinds or deletions else ()
    marks = {version.key: _tombstones_for(version) for version in versions}
    asked = {t for t in deletions.union(*marks.values()) if (t.source, t.kind) in kinds}
    standing = standing_of(connection, asked) if asked else set()
    plan = Plan(tombstones=deletions | _by_authors(connection, deletions))
    dead = standing | plan.tombstones
    stored = stored_versions(connection, arrivals.versions)
    for key, version in arrivals.versions.items():
        if version.source in erased:
            continue
        held = stored.get(key)
        if dead and not dead.isdisjoint(marks[key]):
            plan.tombstones.add(marks[key][0])
            plan.other_texts.add(version.text_of)
        elif held is None:
            plan.new.append(version)
        elif (merged := merge(held, *arrivals.rivals.get(key, [version]))) == held:
            pass
        elif not merged.has_text_of(held):
            plan.edited.append(merged)
        elif (merged.digest, merged.created_at) != (held.digest, held.created_at):
            plan.amended.append(merged)
        else:
            plan.touched.append(merged)
        if held and not held.has_text_of(version):
            plan.other_texts |= {held.text_of, version.text_of}
    plan.other_texts |= {text for text in arrivals.other_texts if text.source not in erased}
    plan.buried = {(item.source, item.key) for item in plan.tombstones if item.kind == "comment"}
    plan.tombstones -= standing
    return plan
