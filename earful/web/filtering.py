"""The query parameters that choose which comments a request is about."""

from inspect import Parameter, Signature
from typing import Annotated, Any

from fastapi import Depends, Query

from earful.storage.queries.filter_options import OPTIONS


def _typed(**typed: Any) -> dict[str, Any]:
    return typed


_typed.__signature__ = Signature(  # type: ignore[attr-defined]
    [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            default=Query(None, description=option.help),
            annotation=list[str] | None if option.repeats else str | None,
        )
        for name, option in OPTIONS.items()
    ]
)

# A route's argument of this type holds the keywords for `read_filter`.
Typed = Annotated[dict[str, Any], Depends(_typed)]
