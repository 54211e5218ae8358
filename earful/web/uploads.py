"""Files that were sent to the dashboard, until they are imported or abandoned."""

import logging
import os
import secrets
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct
from sqlalchemy import Engine

from earful.config import Settings
from earful.errors import EarfulError, Stopped
from earful.ingest.files.options import FileOptions
from earful.tasks.importing import import_file
from earful.types import storable

log = logging.getLogger(__name__)

# A file that nobody has previewed or imported for this long counts as abandoned.
ABANDONED_SECONDS = 1800
SWEEP_SECONDS = 60
MOST_FILES = 5
GONE = "earful no longer has this file. Send it again."


class Upload(Struct):
    id: str
    name: str
    size: int
    state: Literal["waiting", "importing", "done", "failed"] = "waiting"
    source: str | None = None
    # Rows, and the stage: "importing" and then "themes".
    done: int = 0
    total: int = 0
    stage: str | None = None
    # What became of the rows, or why the import failed.
    lines: list[str] = []
    problem: str | None = None


class Uploads:
    """Progress is kept in this process, so it survives a reload of the page but not a restart."""

    def __init__(self, engine: Engine, settings: Settings) -> None:
        self._engine, self._settings = engine, settings
        self._folder = Path(settings.home).expanduser() / "uploads"
        self._lock = threading.Lock()
        self._uploads: dict[str, Upload] = {}
        self._used_at: dict[str, float] = {}
        self._running: dict[str, tuple[threading.Thread, threading.Event]] = {}

    def listed(self) -> list[Upload]:
        return list(self._uploads.values())

    def path(self, upload: Upload) -> Path:
        return self._folder / upload.id

    def begin(self, name: str, size: int) -> Upload:
        """Makes an empty file that only this user can read. Call `arrived` once it is whole."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if sum(upload.state != "done" for upload in self.listed()) >= MOST_FILES:
            raise EarfulError(f"{MOST_FILES} files are waiting. Import or cancel one first.")
        if shutil.disk_usage(self._folder).free < 2 * size:
            raise EarfulError("There is too little room on earful's disk for this file.")
        upload = Upload(secrets.token_hex(8), storable(name), size)
        self.path(upload).touch(0o600)
        return upload

    def arrived(self, upload: Upload) -> None:
        self._used_at[upload.id] = time.monotonic()
        self._uploads[upload.id] = upload

    def idle(self, id: str) -> Upload:
        """The upload, if it can be previewed or imported now."""
        if not (upload := self._uploads.get(id)):
            raise EarfulError(GONE)
        if upload.state in ("importing", "done"):
            raise EarfulError("This file's import has started already.")
        self._used_at[id] = time.monotonic()
        return upload

    def start(self, id: str, source: str, options: FileOptions) -> Upload:
        with self._lock:
            upload, stop = self.idle(id), threading.Event()
            upload.state, upload.source, upload.problem = "importing", source, None
            thread = threading.Thread(target=self._import, args=[upload, source, options, stop])
            self._running[id] = thread, stop
            thread.start()
        return upload

    def _import(
        self, upload: Upload, source: str, options: FileOptions, stop: threading.Event
    ) -> None:
        def progress(done: int, total: int, stage: str) -> None:
            if stop.is_set():
                raise Stopped
            upload.done, upload.total, upload.stage = done, total, stage

        file = self.path(upload), upload.name
        try:
            tally = import_file(
                self._engine, self._settings, *file, source, options, progress, stop
            )
            if tally.read and tally.read == tally.rejected:
                raise EarfulError(" ".join(["Every row was rejected.", *tally.lines()[1:4]]))
        except Stopped:
            upload.problem = "The import was stopped."
        except EarfulError as error:
            upload.problem = storable(str(error))
        except Exception:
            log.exception("An import from the dashboard failed.")
            upload.problem = "The import failed. earful's log says why."
        else:
            upload.lines = storable(tally.lines())
            if self._settings.kafka_servers:
                upload.lines.append("Kafka has them. They show here as the workers store them.")
            self.path(upload).unlink(missing_ok=True)
        self._used_at[upload.id] = time.monotonic()
        upload.state = "failed" if upload.problem else "done"

    def abandon(self, id: str) -> None:
        """Stops its import, if that is under way, and deletes the file. Stored comments stay."""
        with self._lock:
            upload, running = self._uploads.pop(id, None), self._running.pop(id, None)
        if running:
            thread, stop = running
            stop.set()
            thread.join()
        if upload:
            self._used_at.pop(id, None)
            self.path(upload).unlink(missing_ok=True)

    def sweep(self) -> None:
        """Deletes abandoned files, also those that a process left behind when it crashed."""
        for upload in self.listed():
            idle = time.monotonic() - self._used_at.get(upload.id, time.monotonic())
            if upload.state != "importing" and idle > ABANDONED_SECONDS:
                self.abandon(upload.id)
        for path in self._folder.glob("*"):
            with suppress(FileNotFoundError):
                if path.name in self._uploads:
                    # Another dashboard with the same data folder then leaves it alone.
                    os.utime(path)
                elif time.time() - path.stat().st_mtime > 5 * SWEEP_SECONDS:
                    path.unlink()

    def look_after(self, stop: threading.Event) -> None:
        """Sweeps until `stop`, and then abandons every upload."""
        self.sweep()
        while not stop.wait(SWEEP_SECONDS):
            self.sweep()
        for upload in self.listed():
            self.abandon(upload.id)
