"""People's labels. Each change moves the comments' aspects, and so the counts, with it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection, Engine, text

from earful.errors import EarfulError
from earful.storage.tables import ASPECT_AS_JSON
from earful.storage.write.erasure import refuse_if_erased
from earful.storage.write.label_overrides import note_texts
from earful.storage.write.locks import lock_sources
from earful.storage.write.plan import Tombstone, execute, standing_of, stored_versions
from earful.storage.write.store import ScoredText, replace_readings
from earful.storage.write.versions import HASH_LENGTH, Key, hash_text
from earful.types import Aspect, Label, Polarity, storable


class StaleComment(EarfulError):
    """The comment is not as the person saw it."""


class Saved(NamedTuple):
    added: int
    changed: int
    unchanged: int
    # Left out, since the comment was erased or deleted.
    erased: int
    # Counted, but not trained on: retention has removed the comment's text.
    expired: int
    # The stored comments that took a label.
    comments: int
    # Left out, since a label from the dashboard says otherwise.
    outranked: int = 0


class KeptLabel(Struct, omit_defaults=True, kw_only=True):
    source: str
    id: str | None = None
    text: str
    aspects: list[Aspect]


def _verdict(label: Label) -> list[Aspect]:
    ordered = sorted(label.aspects, key=lambda aspect: aspect.start)
    return [replace(aspect, term=storable(aspect.term), confidence=1.0) for aspect in ordered]


def _write(connection: Connection, rows: list[tuple[object, ...]]) -> None:
    statement = """
        INSERT INTO earful.labels SELECT row->>0, row->>1, row->>2, row->>3, row->4
        FROM jsonb_array_elements(:rows) AS row
        ON CONFLICT (source, text_hash, comment_id) DO UPDATE
        SET text = excluded.text, aspects = excluded.aspects, labelled_at = excluded.labelled_at
        WHERE (labels.text, labels.aspects) IS DISTINCT FROM (excluded.text, excluded.aspects)
    """
    execute(connection, statement, rows)


def _apply(connection: Connection, keys: Collection[Key]) -> None:
    """Brings stored comments into line with their labels, or with the model where none is left."""
    statement = f"""
        SELECT source, id, coalesce(overruled.model_version, found.model_version) AS model_version,
            CASE WHEN labelled THEN overruled.aspects WHEN scored THEN to_jsonb(ARRAY(
                SELECT {ASPECT_AS_JSON}
                FROM earful.aspects WHERE (source, comment_id) = (found.source, found.id)
            )) END AS aspects
        FROM json_array_elements(:rows) AS key CROSS JOIN LATERAL (
            SELECT *, id AS comment_id FROM earful.comments
            WHERE source = key->>0 AND id = key->>1 LIMIT 1
        ) AS found LEFT JOIN earful.overruled USING (source, comment_id)
    """
    readings = {
        (row.source, row.id): ScoredText(
            msgspec.convert(row.aspects, list[Aspect] | None), row.model_version
        )
        for row in execute(connection, statement, keys)
    }
    replace_readings(connection, list(stored_versions(connection, keys).values()), readings)


def _require_text(connection: Connection, source: str, id: str, seen: str) -> None:
    lock_sources(connection, {source})
    if not (held := stored_versions(connection, [(source, id)]).get((source, id))):
        raise StaleComment("This comment is not stored. It may have been deleted.")
    if held.blanked_at:
        raise StaleComment("Retention has removed this comment's text.")
    if held.text_of.text_hash != hash_text(seen):
        raise StaleComment("This comment's text has changed. Read it again before you correct it.")


def require_seen_label(
    connection: Connection, source: str, id: str, seen: Collection[tuple[int, int, Polarity]]
) -> None:
    """Refuses a change by someone who has not seen the label that the comment has now."""
    lock_sources(connection, {source})
    statement = text("""
        SELECT start_char, end_char, polarity FROM earful.comments LEFT JOIN earful.aspects
        ON (aspects.source, comment_id) = (comments.source, id)
        WHERE comments.source = :source AND id = :id AND labelled
    """)
    rows = connection.execute(statement, {"source": source, "id": id}).all()
    if rows and {tuple(row) for row in rows if row.polarity} != set(seen):
        raise StaleComment("Someone else has corrected this comment. Their marks are shown now.")


def label_comment(connection: Connection, source: str, id: str, label: Label) -> None:
    """Gives one stored comment a label of its own. The spans must have been checked."""
    _require_text(connection, source, id, label.text)
    _write(connection, [(source, hash_text(label.text), id, label.text, _verdict(label))])
    _apply(connection, [(source, id)])


def take_back(connection: Connection, source: str, id: str, seen: str) -> None:
    """Removes the label in force: the comment's own, or else the imported one.

    An imported label shows again once the comment's own is gone. When it is removed itself, that
    is for every comment with the same text.
    """
    _require_text(connection, source, id, seen)
    statement = text("""
        WITH gone AS (
            DELETE FROM earful.labels WHERE (source, text_hash) = (:source, :hash)
            AND comment_id = (
                SELECT max(comment_id) FROM earful.labels
                WHERE (source, text_hash) = (:source, :hash) AND comment_id IN (:id, '')
            ) RETURNING comment_id
        )
        SELECT comment_id FROM earful.overruled WHERE (source, text_hash) = (:source, :hash)
        AND (comment_id = :id OR '' IN (SELECT comment_id FROM gone))
    """)
    ids = connection.scalars(statement, {"source": source, "id": id, "hash": hash_text(seen)})
    _apply(connection, [(source, found) for found in ids])


def _held(connection: Connection, source: str) -> dict[str, tuple[list[Aspect], bool]]:
    """For each text, the verdict that an import is compared with, and whether its text is kept."""
    statement = text("""
        SELECT DISTINCT ON (text_hash) text_hash, aspects, text IS NOT NULL FROM earful.labels
        WHERE source = :source ORDER BY text_hash, comment_id <> '', labelled_at DESC
    """)
    return {
        found: (msgspec.convert(aspects, list[Aspect]), kept)
        for found, aspects, kept in connection.execute(statement, {"source": source})
    }


def _disputed(connection: Connection, source: str, verdicts: dict[str, list[Aspect]]) -> set[str]:
    """The texts on which a label from the dashboard says otherwise."""
    statement = text(
        "SELECT text_hash, aspects FROM earful.labels WHERE source = :source AND comment_id <> ''"
    )
    return {
        found
        for found, aspects in connection.execute(statement, {"source": source})
        if found in verdicts and verdicts[found] != msgspec.convert(aspects, list[Aspect])
    }


def _look_up_texts(
    connection: Connection, source: str, hashes: Collection[str]
) -> tuple[dict[str, list[str]], set[str], set[str]]:
    """The comments that have each text, the texts that were erased, and those that expired."""
    if not hashes:
        return {}, set(), set()
    # This reads all of the source: an index on texts would slow every write to speed up imports.
    statement = text(f"""
        SELECT left(digest, {HASH_LENGTH}), id, CASE WHEN blanked_at IS NULL THEN 'kept' END
        FROM earful.comments WHERE source = :source AND left(digest, {HASH_LENGTH}) = ANY(:hashes)
        UNION ALL SELECT text_hash, NULL, 'erased' FROM earful.erased_texts
        WHERE source = :source AND text_hash = ANY(:hashes)
        UNION ALL SELECT text_hash, NULL, NULL FROM earful.other_texts JOIN earful.comments
        ON (comments.source, id) = (other_texts.source, comment_id)
        WHERE comments.source = :source AND text_hash = ANY(:hashes) AND blanked_at IS NOT NULL
    """)
    ids, states = defaultdict(list), defaultdict(set)
    for found, id, state in connection.execute(statement, {"source": source, "hashes": [*hashes]}):
        states[state or "expired"].add(found)
        if id:
            ids[found].append(id)
    return dict(ids), states["erased"] - ids.keys(), states["expired"] - states["kept"]


def save_labels(
    engine: Engine,
    source: str,
    labels: Iterable[Label],
    ids: Mapping[str, str] | None = None,
    replace: bool = False,
) -> Saved:
    """Labels every comment of `source` that has, or will have, one of these texts.

    The spans must have been checked. `ids` says by text which comment a label came from, so that
    erasing that comment removes the label even if the comment was never stored. A text that
    the dashboard labelled otherwise is left as it is, unless `replace`.
    """
    given = {hash_text(storable(label.text)): label for label in labels}
    named = {h: id for h, label in given.items() if (id := (ids or {}).get(label.text))}
    verdicts = {h: _verdict(label) for h, label in given.items()}
    with engine.begin() as connection:
        lock_sources(connection, {source})
        refuse_if_erased(connection, source)
        held = _held(connection, source)
        disputed = _disputed(connection, source, verdicts)
        outranked = set() if replace else disputed
        fresh = [
            h for h in given if (replace if h in disputed else held.get(h) != (verdicts[h], True))
        ]
        stored, erased, expired = _look_up_texts(connection, source, fresh)
        marks = {h: Tombstone(source, "comment", storable(id)) for h, id in named.items()}
        buried = standing_of(connection, set(marks.values()))
        erased |= {h for h in fresh if marks.get(h) in buried and h not in stored}
        note_texts(connection, [(source, m.key, h) for h, m in marks.items() if m not in buried])
        fresh = [
            h
            for h in fresh
            if h not in erased and (h in disputed or held.get(h) != (verdicts[h], h not in expired))
        ]
        statement = text("""
            DELETE FROM earful.labels WHERE source = :source AND text_hash = ANY(:hashes)
            AND (comment_id = '' OR text_hash = ANY(:disputed))
        """)
        connection.execute(statement, {"source": source, "hashes": fresh, "disputed": [*disputed]})
        texts = {h: storable(given[h].text) for h in fresh if h not in expired}
        _write(connection, [(source, h, "", texts.get(h), verdicts[h]) for h in fresh])
        keys = [(source, id) for h in fresh for id in stored.get(h, ())]
        _apply(connection, keys)
    changed = sum(h in held for h in fresh)
    return Saved(
        added=len(fresh) - changed,
        changed=changed,
        unchanged=len(given) - len(fresh) - len(erased) - len(outranked),
        erased=len(erased),
        expired=len(expired - erased),
        comments=len(keys),
        outranked=len(outranked),
    )


def remove_imported(
    connection: Connection, source: str, texts: Iterable[str] | None = None
) -> tuple[int, int]:
    """Those on `texts`, or all. Counts them, and the comments that go back to the model."""
    lock_sources(connection, {source})
    chosen = None if texts is None else [hash_text(storable(words)) for words in texts]
    statement = text("""
        DELETE FROM earful.labels WHERE source = :source AND comment_id = ''
        AND (:all OR text_hash = ANY(:hashes)) RETURNING text_hash
    """)
    values = {"source": source, "all": chosen is None, "hashes": chosen or []}
    gone = connection.scalars(statement, values).all()
    statement = text("""
        SELECT comment_id FROM earful.overruled WHERE source = :source AND text_hash = ANY(:hashes)
        EXCEPT SELECT comment_id FROM earful.overruled JOIN earful.labels
        USING (source, comment_id, text_hash) WHERE source = :source
    """)
    ids = connection.scalars(statement, {"source": source, "hashes": gone}).all()
    _apply(connection, [(source, id) for id in ids])
    return len(gone), len(ids)


def kept_labels(connection: Connection, source: str | None = None) -> Iterator[KeptLabel]:
    """The latest verdict on each text that is still kept, in an order that never varies."""
    statement = text("""
        SELECT DISTINCT ON (source, text_hash) source, text, aspects, coalesce(
            nullif(comment_id, ''),
            (SELECT min(comment_id) FROM earful.overruled
                WHERE (source, text_hash) = (labels.source, labels.text_hash)),
            (SELECT min(comment_id) FROM earful.other_texts
                WHERE (source, text_hash) = (labels.source, labels.text_hash))
        ) AS id
        FROM earful.labels WHERE text IS NOT NULL AND source = coalesce(:source, source)
        ORDER BY source, text_hash, labelled_at DESC
    """)
    for row in connection.execute(statement, {"source": source}):
        yield msgspec.convert(row._asdict(), KeptLabel)


def read_labels(connection: Connection) -> dict[str, list[Label]]:
    """By source, every label fit to train on. One on a text that was since edited still is."""
    labels = defaultdict(list)
    for kept in kept_labels(connection):
        labels[kept.source].append(Label(kept.text, kept.aspects))
    return dict(labels)


def count_labels(connection: Connection, since: datetime | None = None) -> int:
    """How many of the labels that `read_labels` gives were added or changed after `since`."""
    statement = text("""
        SELECT count(DISTINCT (source, text_hash)) FROM earful.labels
        WHERE text IS NOT NULL AND labelled_at > coalesce(CAST(:since AS timestamptz), '-infinity')
    """)
    return int(connection.execute(statement, {"since": since}).scalar_one())


def any_erased(connection: Connection, source: str, texts: Iterable[str]) -> bool:
    """Whether one of these texts has lost its label to an erasure or a deletion."""
    statement = text("""
        SELECT EXISTS (SELECT FROM earful.tombstones WHERE source = :source AND kind = 'source')
        OR EXISTS (
            SELECT text_hash FROM earful.erased_texts
            WHERE source = :source AND text_hash = ANY(:hashes)
            EXCEPT SELECT text_hash FROM earful.labels WHERE source = :source
        )
    """)
    hashes = [hash_text(words) for words in texts]
    return bool(connection.scalar(statement, {"source": source, "hashes": hashes}))
