"""Counts history again from the stored vectors, while writers carry on."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from sqlalchemy import Connection, Engine, text

from earful.errors import Stopped
from earful.storage.themes.assigning import (
    WITH_POINTS,
    Assigner,
    CommentPoints,
    from_row,
    hold_themes,
    read_moves,
    reassign,
    save_assignments,
    stored_points,
)
from earful.storage.themes.catalog import is_recounting, lock_themes
from earful.storage.write.locks import lock_sources
from earful.storage.write.versions import Key

# A live writer waits for one batch at most.
BATCH = 4000
# Rows are read a few at a time and changes kept as tuples, or half the time goes on collecting
# garbage.
FETCH = 250
ANALYZE_AFTER = 1000

Progress = Callable[[int], object]
# A comment, the ctid of its row, and its new `assigned` and `counted`.
Change = tuple[Key, str, Sequence[int | None], Sequence[int]]


@dataclass
class _Survey:
    """What a pass learns about history as a whole."""

    # For each theme, its requests less its other points.
    requests: Counter[int] = field(default_factory=Counter)
    newest_without_vectors: Key | None = None


class _ThemesChanged(Exception):
    pass


def recount(
    engine: Engine, stop: threading.Event | None = None, progress: Progress | None = None
) -> int:
    """Returns once every point is under its present theme, with the number of comments changed.

    One recount runs at a time, and others wait for it. After a crash, the next one starts again
    and writes only what is left.
    """
    stop, changed = stop or threading.Event(), 0
    turn = text("SELECT pg_try_advisory_xact_lock(hashtext('earful recount'))")
    while True:
        with engine.connect() as reader:
            if not is_recounting(reader):
                return changed
            if not reader.scalar(turn):
                if stop.wait(0.1):
                    raise Stopped
            elif is_recounting(reader):
                try:
                    changed += _one_pass(engine, reader, stop, progress or (lambda _: None))
                except _ThemesChanged:
                    continue


def _history(reader: Connection) -> Iterator[list[CommentPoints]]:
    """All rows, from one snapshot, so that none is missed by moving while it is read.

    They come by time, so that a batch touches few totals.
    """
    settings = """
        SET LOCAL enable_sort = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off;
        SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0
    """
    reader.execute(text(settings))
    own = "earful.comment_themes AS own"
    statement = f"{WITH_POINTS.format(own=own)} WHERE assigned <> '{{}}' ORDER BY created_at DESC"
    reader.execute(text(f"DECLARE history NO SCROLL CURSOR FOR {statement}"))
    while rows := reader.execute(text(f"FETCH {FETCH} FROM history")).all():
        yield list(map(from_row, rows))


def _changes(
    reader: Connection, assigner: Assigner, survey: _Survey, progress: Progress
) -> Iterator[list[Change]]:
    """The rows that must change, in batches."""
    changes: list[Change] = []
    moves, read, requests = None, 0, survey.requests
    for comments in _history(reader):
        # Read after the snapshot is taken. A later move rewrites its row, which `_save` notices.
        moves = read_moves(reader) if moves is None else moves
        results = assigner.assign(comments, moves)
        for comment, (assigned, counted) in zip(comments, results, strict=True):
            if assigned != comment.assigned or counted != comment.counted:
                changes.append((comment.key, comment.ctid, tuple(assigned), tuple(counted)))
            if not survey.newest_without_vectors and not comment.points[0].vector:
                survey.newest_without_vectors = comment.key
            for point, theme in zip(comment.points, assigned, strict=True):
                if theme:
                    requests[assigner.counted_as[theme]] += 1 if point.kind == "request" else -1
        progress(len(comments))
        if (read := read + len(comments)) >= BATCH:
            yield changes
            changes, read = [], 0
    yield changes


def _one_pass(engine: Engine, reader: Connection, stop: threading.Event, progress: Progress) -> int:
    with engine.begin() as connection:
        assigner = hold_themes(connection)
    survey, changed = _Survey(), 0
    # One batch is saved while the next is read.
    with ThreadPoolExecutor(1) as pool:
        saving = pool.submit(_save, engine, assigner, [])
        for changes in _changes(reader, assigner, survey, progress):
            saving.result()
            if stop.is_set():
                raise Stopped
            saving = pool.submit(_save, engine, assigner, changes)
            changed += len(changes)
        saving.result()
    _finish(engine, assigner, survey)
    if changed >= ANALYZE_AFTER:
        with engine.begin() as connection:
            tables = "earful.comment_themes, earful.theme_totals, earful.theme_days"
            connection.execute(text(f"ANALYZE {tables}"))
    return changed


def _require_current(connection: Connection, assigner: Assigner) -> None:
    if hold_themes(connection).revision != assigner.revision:
        raise _ThemesChanged


def _save(engine: Engine, assigner: Assigner, changes: list[Change]) -> None:
    with engine.begin() as connection:
        lock_sources(connection, {key[0] for key, *_ in changes})
        _require_current(connection, assigner)
        saved = save_assignments(connection, [change[1:] for change in changes])
        # These were edited, amended or deleted since the snapshot.
        if missed := [key for key, ctid, *_ in changes if ctid not in saved]:
            reassign(connection, stored_points(connection, missed))


def _finish(engine: Engine, assigner: Assigner, survey: _Survey) -> None:
    statement = """
        UPDATE earful.themes SET kind = CASE
            WHEN id = ANY(CAST(:requests AS integer[])) THEN 'request' ELSE 'complaint'
        END WHERE side = 'problem';
        UPDATE earful.themes SET complete_after = coalesce(
            (SELECT created_at FROM earful.comments WHERE source = :source AND id = :id),
            '-infinity'
        ) WHERE complete_after IS NULL;
        UPDATE earful.theme_state SET recounting = false
    """
    requests = [theme for theme, surplus in survey.requests.items() if surplus > 0]
    source, id = survey.newest_without_vectors or (None, None)
    with engine.begin() as connection:
        lock_themes(connection)
        _require_current(connection, assigner)
        connection.execute(text(statement), {"requests": requests, "source": source, "id": id})
