"""Counts history again from the stored vectors, while writers carry on."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Engine, text

from earful.errors import Stopped
from earful.storage.themes.assigning import (
    WITH_POINTS,
    Assigned,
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
from earful.storage.write.plan import execute

# A live writer waits for one batch at most.
BATCH = 4000
# A batch also ends at this many points, so that very long comments do not fill the memory.
BATCH_POINTS = 20_000
FETCH = 500
ANALYZE_AFTER = 1000

Progress = Callable[[int], object]
Change = tuple[CommentPoints, Assigned, list[int]]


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
                    changed += _one_pass(engine, reader, stop, progress)
                except _ThemesChanged:
                    continue


def _batches(reader: Connection) -> Iterator[list[CommentPoints]]:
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

    def fetch() -> Sequence[Any]:
        return reader.execute(text(f"FETCH {FETCH} FROM history")).all()

    batch, points = [], 0
    for comment in map(from_row, chain.from_iterable(iter(fetch, []))):
        batch.append(comment)
        points += len(comment.points)
        if len(batch) >= BATCH or points >= BATCH_POINTS:
            yield batch
            batch, points = [], 0
    yield batch


def _one_pass(
    engine: Engine, reader: Connection, stop: threading.Event, progress: Progress | None
) -> int:
    with engine.begin() as connection:
        assigner = hold_themes(connection)
    # For each theme, its requests less its other points.
    requests: Counter[int] = Counter()
    changed = 0
    with ThreadPoolExecutor(1) as pool:
        saving: Future[None] | None = None
        moves = None
        for batch in _batches(reader):
            if stop.is_set():
                raise Stopped
            # Read after the snapshot is taken. A later move rewrites its row, which `_save` sees.
            moves = read_moves(reader) if moves is None else moves
            changes = []
            for comment, result in zip(batch, assigner.assign(batch, moves), strict=True):
                if result != (comment.assigned, comment.counted):
                    changes.append((comment, *result))
                for point, theme in zip(comment.points, result[0], strict=True):
                    if theme:
                        requests[assigner.counted_as[theme]] += 1 if point.kind == "request" else -1
            if saving:
                saving.result()
            saving = pool.submit(_save, engine, assigner, changes)
            changed += len(changes)
            if progress:
                progress(len(batch))
        if saving:
            saving.result()
    _finish(engine, assigner, [theme for theme, surplus in requests.items() if surplus > 0])
    if changed >= ANALYZE_AFTER:
        with engine.begin() as connection:
            connection.execute(text("ANALYZE earful.comment_themes, earful.theme_totals"))
    return changed


def _require_current(connection: Connection, assigner: Assigner) -> None:
    if hold_themes(connection).revision != assigner.revision:
        raise _ThemesChanged


def _save(engine: Engine, assigner: Assigner, changes: list[Change]) -> None:
    with engine.begin() as connection:
        lock_sources(connection, {comment.key[0] for comment, _, _ in changes})
        _require_current(connection, assigner)
        saved = save_assignments(connection, [(c.ctid, *result) for c, *result in changes])  # type: ignore[misc]
        # These were edited, amended or deleted since the snapshot.
        if missed := [comment.key for comment, _, _ in changes if comment.ctid not in saved]:
            reassign(connection, stored_points(connection, missed))


def _finish(engine: Engine, assigner: Assigner, requests: list[int]) -> None:
    statement = """
        UPDATE earful.themes SET kind = CASE
            WHEN CAST(:rows AS jsonb) @> to_jsonb(id) THEN 'request' ELSE 'complaint'
        END WHERE side = 'problem';
        UPDATE earful.theme_state SET recounting = false
    """
    with engine.begin() as connection:
        lock_themes(connection)
        _require_current(connection, assigner)
        execute(connection, statement, requests)
