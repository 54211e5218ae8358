"""The write path. Triggers keep the votes and the totals in step, in the same transaction."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import astuple
from sqlalchemy import Connection, Engine

from earful.storage.tables import ASPECT_COLUMNS
from earful.storage.themes.assigning import write_points
from earful.storage.topics.folding import fold
from earful.storage.write.label_overrides import erase_labels, labels_on, note_texts
from earful.storage.write.locks import lock_sources
from earful.storage.write.plan import Arrivals, Plan, execute, make_plan
from earful.storage.write.rejects import erase_rejects
from earful.storage.write.surveys import pass_on_ratings
from earful.storage.write.versions import Key, Version
from earful.types import Aspect, Point, Record

SourceText = tuple[str, str]

_SET_BY_SCORING = ("scored", "model_version", "labelled")
_SET_BY_THE_SOURCE = [
    name
    for name in Version.__struct_fields__
    if name not in ("source", "id", "text", "blanked_at", *_SET_BY_SCORING)
]
_DELETE_ASPECTS = """
    overruled AS (
        DELETE FROM earful.overruled USING gone
        WHERE (overruled.source, comment_id) = (gone.source, id)
    )
    DELETE FROM earful.aspects USING gone WHERE (aspects.source, comment_id) = (gone.source, id)
"""


class ScoredText(NamedTuple):
    """What a model made of a text. `aspects` and `points` are None where it was not scored."""

    aspects: list[Aspect] | None
    model_version: str
    points: list[Point] | None = None


Scorer = Callable[[list[SourceText]], Iterable[ScoredText]]


def store(
    engine: Engine,
    records: Iterable[Record],
    score: Scorer,
    also: Callable[[Connection], object] | None = None,
) -> Plan:
    """Scores what is new in `records` and stores the batch whole. Repeating it changes nothing.

    `also` is called in the transaction that stores the batch.
    """
    arrivals = Arrivals(records)
    readings: dict[SourceText, ScoredText] = {}
    while True:
        # Scoring is slow, so it is done between two transactions, with no lock held. The plan
        # is then made again, since another writer may have got in first.
        with engine.begin() as connection:
            lock_sources(connection, arrivals.sources)
            plan = make_plan(connection, arrivals)
            wanted = dict.fromkeys(map(_source_text, plan.new + plan.edited))
            unread = [item for item in wanted if item not in readings]
            if not unread:
                apply_plan(connection, plan, readings)
                if also:
                    also(connection)
                return plan
        readings.update(zip(unread, score(unread), strict=True))


def _source_text(version: Version) -> SourceText:
    assert version.text is not None
    return version.source, version.text


def apply_plan(
    connection: Connection, plan: Plan, readings: Mapping[SourceText, ScoredText]
) -> None:
    if plan.other_texts:
        note_texts(connection, plan.other_texts)
    if plan.buried:
        erase_labels(connection, plan.buried)
    if gone := [*plan.buried, *(version.key for version in plan.edited)]:
        delete_comments(connection, gone)
    if plan.tombstones:
        _insert(connection, "tombstones", plan.tombstones)
        erase_rejects(connection, plan.tombstones)
    if updated := plan.amended + plan.touched:
        _update_comments(connection, updated, _SET_BY_THE_SOURCE)
    if written := plan.new + plan.edited:
        aspects = _apply_labels(connection, written, [readings[_source_text(v)] for v in written])
        points = {version.key: readings[_source_text(version)].points for version in written}
        for version in written:
            if version.blanked_at:
                version.text = ""
        _insert(connection, "comments", written)
        write_points(connection, points)
        _insert(connection, "aspects", aspects)
    if plan.buried:  # last, since this batch may have brought the row's other answers
        pass_on_ratings(connection, plan.buried)


def replace_readings(
    connection: Connection, versions: list[Version], readings: Mapping[Key, ScoredText]
) -> None:
    """Replaces the aspects of stored comments. Labels still win. Lock the sources first."""
    if not versions:
        return
    # A topic that is left without aspects for a moment must keep its alerts.
    statement = f"""
        SET LOCAL earful.keep_topics = on;
        WITH gone AS (SELECT key->>0 AS source, key->>1 AS id FROM json_array_elements(:rows) key),
        {_DELETE_ASPECTS} RETURNING topic
    """
    topics = set(execute(connection, statement, [version.key for version in versions]).scalars())
    aspects = _apply_labels(connection, versions, [readings[version.key] for version in versions])
    _update_comments(connection, versions, _SET_BY_SCORING)
    _insert(connection, "aspects", aspects)
    statement = """
        SELECT earful.drop_unused(ARRAY(SELECT json_array_elements_text(:rows)));
        SET LOCAL earful.keep_topics = off
    """
    execute(connection, statement, topics)


def _apply_labels(
    connection: Connection, versions: list[Version], readings: list[ScoredText]
) -> list[dict[str, object]]:
    """Returns the rows of aspects to store: a label's where there is one, or else the model's.

    Also sets each version's `scored`, `labelled` and `model_version`.
    """
    labels = labels_on(connection, versions)
    rows, overruled = [], []
    for version, reading in zip(versions, readings, strict=True):
        aspects, version.model_version, _ = reading
        version.labelled = version.key in labels if labels else False
        if version.labelled:
            aspects = labels[version.key]
            text_of = version.text_of._asdict()
            by_model = {"aspects": reading.aspects, "model_version": reading.model_version}
            overruled.append({"comment_id": version.id, **text_of, **by_model})
        version.scored = aspects is not None
        rows += [_aspect_row(version, aspect) for aspect in aspects or ()]
    if overruled:
        _insert(connection, "overruled", overruled)
    return rows


def _aspect_row(version: Version, aspect: Aspect) -> dict[str, object]:
    return {
        "source": version.source,
        "comment_id": version.id,
        **dict(zip(ASPECT_COLUMNS, astuple(aspect), strict=True)),
        "subject": version.subject,
        "created_at": version.created_at,
        "topic": fold(aspect.term),
        "corrected": version.labelled,
        "model_version": version.model_version,
    }


def _rows(table: str) -> str:
    return f"json_populate_recordset(NULL::earful.{table}, :rows)"


def _insert(connection: Connection, table: str, rows: object) -> None:
    execute(connection, f"INSERT INTO earful.{table} SELECT * FROM {_rows(table)}", rows)


def delete_comments(connection: Connection, keys: list[Key]) -> None:
    """Labels stay, and no tombstone is left. Lock the sources first."""
    statement = f"""
        WITH gone AS (
            DELETE FROM earful.comments USING json_array_elements(:rows) AS key
            WHERE source = key->>0 AND id = key->>1 RETURNING source, id
        ), {_DELETE_ASPECTS}
    """
    execute(connection, statement, keys)


def _update_comments(connection: Connection, versions: list[Version], names: Iterable[str]) -> None:
    changes = ", ".join(f"{name} = new.{name}" for name in names)
    statement = f"""
        UPDATE earful.comments SET {changes} FROM {_rows("comments")} AS new
        WHERE (comments.source, comments.id) = (new.source, new.id)
    """
    execute(connection, statement, versions)
