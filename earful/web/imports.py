"""The routes that take a file, show how it would be read, import it, and remove an import."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

import anyio
from fastapi import APIRouter, Body, FastAPI, Query, Request, Response
from msgspec import Struct
from sqlalchemy import Engine
from starlette.requests import ClientDisconnect

from earful.config import Settings
from earful.errors import EarfulError
from earful.ingest.files.options import FileOptions
from earful.ingest.files.preview import Preview, preview_file
from earful.learning.themes import update_themes
from earful.source_names import source_name
from earful.storage.write.imports import ImportSummary, list_imports, remove_import
from earful.web.answers import RowId, answer, gives
from earful.web.uploads import Upload, Uploads


class Removed(Struct):
    removed: int


def imports_router(engine: Engine, settings: Settings, takes_files: bool) -> APIRouter:
    uploads = Uploads(engine, settings)

    @asynccontextmanager
    async def while_serving(_: FastAPI) -> AsyncIterator[None]:
        stop = threading.Event()
        sweeper = threading.Thread(target=uploads.look_after, args=[stop], daemon=True)
        sweeper.start()
        yield
        stop.set()
        await anyio.to_thread.run_sync(sweeper.join)

    router = APIRouter(prefix="/api", lifespan=while_serving)

    @router.post("/uploads", responses=gives(Upload))
    async def upload(
        request: Request, name: Annotated[str, Query(min_length=1, max_length=255)]
    ) -> Response:
        """Takes a file as the body of the request. Nothing is imported yet."""
        if not takes_files:
            raise EarfulError("The demo takes no files. Start earful with `earful run`.")
        sent = uploads.begin(name, int(request.headers.get("content-length", 0)))
        try:
            async with await anyio.open_file(uploads.path(sent), "wb") as file:
                async for piece in request.stream():
                    await file.write(piece)
        except BaseException as error:
            uploads.path(sent).unlink(missing_ok=True)
            if isinstance(error, ClientDisconnect | OSError):
                raise EarfulError("The file did not arrive whole. Send it again.") from None
            raise
        uploads.arrived(sent)
        return answer(sent)

    @router.get("/uploads", responses=gives(list[Upload]))
    def all_uploads() -> Response:
        """The files that wait, are being imported or were just imported, with their progress."""
        return answer(uploads.listed())

    @router.post("/uploads/{id}/preview", responses=gives(Preview))
    def preview(id: str, options: FileOptions | None = None) -> Response:
        """The file's first rows, and how its columns would be read with these options."""
        found = uploads.idle(id)
        return answer(preview_file(uploads.path(found), found.name, options))

    @router.post("/uploads/{id}/import", responses=gives(Upload))
    def start_import(
        id: str, source: Annotated[str, Body()], options: FileOptions | None = None
    ) -> Response:
        """Starts the import, and answers at once. The file is deleted when it has finished."""
        return answer(uploads.start(id, source_name(source), options or FileOptions()))

    @router.delete("/uploads/{id}", responses=gives(list[Upload]))
    def abandon(id: str) -> Response:
        """Deletes the file, and stops its import. Comments that are stored by then stay."""
        uploads.abandon(id)
        return answer(uploads.listed())

    @router.get("/imports", responses=gives(list[ImportSummary]))
    def imports() -> Response:
        """The imports that can be removed, the latest first."""
        with engine.connect() as connection:
            return answer(list_imports(connection))

    @router.delete("/imports/{id}", responses=gives(Removed))
    def remove(id: RowId) -> Response:
        """Removes the comments that an import added. Labels stay, and it can be imported again."""
        with engine.connect() as connection:
            sources = {known.source for known in list_imports(connection) if known.id == id}
        if any(one.state == "importing" and one.source in sources for one in uploads.listed()):
            raise EarfulError("A file is being imported into this source. Stop that first.")
        removed = remove_import(engine, id)
        update_themes(engine, changed=removed)
        return answer(Removed(removed))

    return router
