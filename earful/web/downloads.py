"""The routes that give a file: exports, and the brief."""

import os
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import Engine

from earful.insights.brief.contents import make_brief
from earful.insights.brief.rendering import render
from earful.insights.export import write_file
from earful.storage.queries.exports import Content, export_rows
from earful.types import Polarity
from earful.web.filtering import Typed, asking

MEDIA = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "json": "application/json",
    "html": "text/html",
    "md": "text/markdown",
}
# The brief carries its own styles. It may load nothing and run nothing.
BRIEF_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"


def downloads_router(engine: Engine) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/export/{content}.{form}", response_class=Response)
    def export(
        content: Content,
        form: Literal["csv", "xlsx", "json"],
        typed: Typed,
        polarity: Polarity | None = None,
    ) -> Response:
        """A file to save. `polarity` applies to comments and aspects."""
        # It is written whole before it is sent, so that a failure is an error and not a short file.
        with tempfile.TemporaryFile() as file, asking(engine, typed) as (connection, chosen):
            write_file(*export_rows(connection, content, chosen, polarity), form, file)
            headers = {
                "Content-Disposition": f'attachment; filename="earful-{content}.{form}"',
                "Content-Length": str(file.tell()),
            }
            file.seek(0)
            kept = os.fdopen(os.dup(file.fileno()), "rb")

        def pieces() -> Iterator[bytes]:
            with kept:
                yield from iter(lambda: kept.read(1 << 20), b"")

        return StreamingResponse(pieces(), headers=headers, media_type=MEDIA[form])

    @router.get("/brief.{form}", response_class=Response)
    def brief(form: Literal["html", "md"], typed: Typed) -> Response:
        """One page on the top problems, what changed and the top requests."""
        with asking(engine, typed) as asked:
            found = make_brief(*asked, datetime.now(UTC))
        headers = {
            "Content-Disposition": f'inline; filename="earful-brief.{form}"',
            "Content-Security-Policy": BRIEF_POLICY,
        }
        page = render(found, "html" if form == "html" else "markdown")
        return Response(page, headers=headers, media_type=MEDIA[form])

    return router
