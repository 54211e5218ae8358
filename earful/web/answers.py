"""Answers in JSON, and their part of the OpenAPI description."""

from typing import Annotated, Any

import msgspec
from fastapi import FastAPI, Path, Response

REFERENCE = "#/components/schemas/{name}"
_schemas: dict[str, Any] = {}

# An id in a path. A larger number would not fit the database's column.
RowId = Annotated[int, Path(ge=1, lt=2**31)]


def answer(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def gives(kind: Any) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route that answers with a `kind`."""
    (schema,), parts = msgspec.json.schema_components([kind], ref_template=REFERENCE)
    _schemas.update(parts)
    return {
        200: {"content": {"application/json": {"schema": schema}}},
        "4XX": {"description": "`detail` says in one line what to put right."},
    }


def describe_answers(app: FastAPI) -> None:
    plain = app.openapi

    def complete() -> dict[str, Any]:
        description = plain()
        components = description.setdefault("components", {})
        components.setdefault("schemas", {}).update(_schemas)
        components["securitySchemes"] = {"password": {"type": "http", "scheme": "basic"}}
        return description | {"security": [{}, {"password": []}]}

    app.openapi = complete  # type: ignore[method-assign]
