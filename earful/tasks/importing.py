"""Takes a file through the pipeline. The command line and the dashboard's upload both call this."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import msgspec
from sqlalchemy import Engine

from earful.broker.publisher import Publisher, open_publisher
from earful.config import Settings
from earful.errors import EarfulError
from earful.ingest.chunks import in_chunks
from earful.ingest.files.options import FileOptions
from earful.ingest.files.reader import CommentFile, reading_errors
from earful.ingest.files.rows import Stamp
from earful.learning.themes import update_themes
from earful.storage.database import retry
from earful.storage.state import read_state
from earful.storage.write.erasure import refuse_if_erased
from earful.storage.write.imports import (
    begin_import,
    imports_of,
)
from earful.tasks.import_chunks import import_chunks
from earful.tasks.reimporting import Reimport, layout_of
from earful.tasks.sending import InboxSender, sender
from earful.tasks.tally import Tally
from earful.types import Record, Reject, storable
from earful.workers.scheduler import apply_retention

# Told the rows done, the rows in all, and the stage: "importing", and then "themes".
Progress = Callable[[int, int, str], object]


def import_file(
    engine: Engine,
    settings: Settings,
    path: Path,
    name: str,
    source: str,
    options: FileOptions,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
) -> Tally:
    """All of an import for one file, which messages call `name`."""
    with reading_errors(name):
        file = CommentFile(path, name, options)
    with open_publisher(engine, settings) as publisher:
        importer = Importer(engine, settings, publisher, source, stop)
        tally = importer.run(importer.with_earlier_answers(file), progress)
        importer.finish(progress)
    return tally


class Importer:
    """Imports files into one source. `stop` ends it early, and is also set when it fails."""

    def __init__(
        self,
        engine: Engine,
        settings: Settings,
        publisher: Publisher,
        source: str,
        stop: threading.Event | None = None,
    ) -> None:
        with engine.connect() as connection:
            refuse_if_erased(connection, source)
        self._engine, self._settings, self._publisher = engine, settings, publisher
        self._source, self._stop = source, stop or threading.Event()
        self._send = sender(engine, settings, publisher, self._stop)
        self._changed = 0

    def with_earlier_answers(self, file: CommentFile) -> CommentFile:
        """Adds the answers that earlier imports read, which another would otherwise replace."""
        choice = file.choice
        if "id" not in choice.columns or not set(choice.texts) < set(choice.answers):
            return file
        with self._engine.connect() as connection:
            layouts = [layout_of(k) for k in imports_of(connection, self._source) if not k.removed]
        read = {text for layout in layouts for text in layout.texts} | set(choice.texts)
        texts = tuple(answer for answer in choice.answers if answer in read)
        if len(texts) == len(choice.texts):
            return file
        return CommentFile(file.path, file.name, replace(file.options, text_columns=texts))

    def run(self, file: CommentFile, progress: Progress | None = None) -> Tally:
        with self._engine.connect() as connection:
            state, earlier = read_state(connection), imports_of(connection, self._source)
        columns = [*file.layout.texts, *{text for k in earlier for text in layout_of(k).texts}]
        digests = file.digests(columns)
        same_file = [known for known in earlier if known.sha256 in digests]
        same_file.sort(key=lambda known: known.stamp, reverse=True)
        layout = msgspec.json.encode(storable(msgspec.to_builtins(file.layout))).decode()
        if same_file and same_file[0].layout != layout:
            self._wait_for_earlier_import(file)
        with self._engine.begin() as connection:
            begun = begin_import(
                connection, self._source, file.name, digests[0], layout, state.zone.key, same_file
            )
        tie_break = timedelta(microseconds=begun.id)
        stamp = Stamp(self._source, state.zone, state.author_key, begun.stamp, tie_break)
        records = Reimport(self._engine, file, stamp, earlier, same_file)

        # For each chunk under way, how many rows had been read by its end.
        done: deque[int] = deque()

        def report() -> None:
            rows = done.popleft()
            if progress:
                progress(rows, file.row_count, "importing")

        def chunks() -> Iterable[list[Record | Reject]]:
            for chunk in in_chunks(records):
                done.append(records.rows_read)
                yield chunk

        tally = import_chunks(self._engine, self._send, begun, chunks(), report, self._stop)
        tally.read += records.erased
        tally.erased += records.erased
        self._changed += tally.new + tally.changed + tally.deletions
        return tally

    def finish(self, progress: Progress | None = None) -> None:
        """The work that follows the last file."""
        # Themes come first, since retention drops the vectors that they are found from. On Kafka
        # the comments are not stored yet, and the scheduler finds their themes.
        if isinstance(self._send, InboxSender):
            if progress:
                progress(0, 0, "themes")
            retry(
                lambda: update_themes(self._engine, self._stop, changed=self._changed), self._stop
            )
        apply_retention(self._engine, self._settings)

    def _wait_for_earlier_import(self, file: CommentFile) -> None:
        """Rows that are still queued under other ids would not be found, and so count twice."""
        if isinstance(self._send, InboxSender):
            self._send.drain()
        elif self._publisher.backlog():
            raise EarfulError(
                f"{file.name} was imported before, and read another way. Import it again when "
                "`earful status` shows no backlog, so that none of it counts twice."
            )
