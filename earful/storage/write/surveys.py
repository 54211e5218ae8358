"""A survey's row is stored as a comment for each answer. These keep the answers together."""

from collections import defaultdict
from collections.abc import Collection

import msgspec
from sqlalchemy import Connection, text

from earful.storage.queries.planner import planned_without
from earful.storage.write.versions import Key
from earful.types import ROW_TAG


def answers_of(connection: Connection, rows: Collection[Key]) -> list[Key]:
    """The keys that their sources' imports gave, or would give, to the answers of these rows."""
    if not rows:
        return []
    statement = text("SELECT DISTINCT source, layout FROM earful.imports WHERE source = ANY(:all)")
    endings: defaultdict[str, set[str]] = defaultdict(set)
    for source, layout in connection.execute(statement, {"all": list({row[0] for row in rows})}):
        endings[source].update(filter(None, msgspec.json.decode(layout)["texts"].values()))
    return sorted((source, f"{id}/{ending}") for source, id in rows for ending in endings[source])


def later_answers(connection: Connection, firsts: Collection[Key]) -> dict[Key, list[str]]:
    """For those of `firsts` that begin a row, the ids of its other stored answers, lowest first."""
    # The OFFSET keeps the planner from reading a whole source instead of the index on the tag.
    statement = text(f"""
        SELECT first.source, first.id, array_agg(later.id ORDER BY later.id)
        FROM unnest(CAST(:sources AS text[]), CAST(:ids AS text[])) AS first (source, id), LATERAL (
            SELECT source, id FROM earful.comments WHERE tags ->> '{ROW_TAG}' = first.id OFFSET 0
        ) AS later WHERE later.source = first.source GROUP BY 1, 2
    """)
    values = {"sources": [key[0] for key in firsts], "ids": [key[1] for key in firsts]}
    with planned_without(connection, "seqscan"):
        return {(source, id): ids for source, id, ids in connection.execute(statement, values)}


def pass_on_ratings(connection: Connection, deleted: Collection[Key]) -> list[str]:
    """Where a row's first answer was deleted, makes the one with the lowest id the first.

    A row's rating counts with its first answer. Returns the ids of the answers that changed.
    """
    statement = text(f"""
        UPDATE earful.comments SET tags = CASE WHEN id = :first THEN tags - '{ROW_TAG}'
            ELSE tags || jsonb_build_object('{ROW_TAG}', CAST(:first AS text)) END
        WHERE source = :source AND id = ANY(:ids)
    """)
    rows = later_answers(connection, deleted)
    for (source, _), ids in rows.items():
        connection.execute(statement, {"source": source, "first": ids[0], "ids": ids})
    return [id for ids in rows.values() for id in ids]
