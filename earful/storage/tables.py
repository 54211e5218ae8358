"""The tables that queries are built on with SQLAlchemy Core. schema.sql has their definitions."""

from typing import Any

from sqlalchemy import ClauseElement, ColumnElement, TableClause, TextClause, column, table, text
from sqlalchemy.dialects.postgresql.psycopg2 import PGDialect_psycopg2

from earful.types import Aspect

_DIALECT = PGDialect_psycopg2()


def define(name: str, columns: str, schema: str = "earful") -> TableClause:
    return table(name, *map(column, columns.split()), schema=schema)


comments = define(
    "comments",
    "source id text created_at dated subject url language rating tags scored model_version "
    "blanked_at labelled",
)
aspects = define(
    "aspects",
    "source comment_id start_char end_char subject created_at topic term polarity confidence "
    "corrected model_version",
)
volume = define(
    "volume", "day source subject model_version stars comments not_scored rating_sum rated"
)
votes = define(
    "votes",
    "created_at day positive negative neutral comments stars tag_hashes topic source subject "
    "comment_id",
)
opinions = define("opinions", "day positive negative neutral comments source subject")
daily = define("daily", "day topic source subject positive negative neutral")

# The columns of `aspects` that hold an `Aspect`, in the order of its fields. A field that has no
# column makes every query fail, so that none can be dropped unnoticed.
_RENAMED = {"start": "start_char", "end": "end_char"}
ASPECT_COLUMNS = {_RENAMED.get(field, field): field for field in Aspect.__struct_fields__}
ASPECT_AS_JSON = "jsonb_build_object({})".format(
    ", ".join(f"'{field}', {name}" for name, field in ASPECT_COLUMNS.items())
)


def compose(statement: str, **parts: ClauseElement) -> TextClause:
    """Hand-written SQL, with each {name} replaced by a Core expression and its parameters.

    An expression names its columns by their table, or by its alias if it was built on one.
    """
    texts: dict[str, str] = {}
    parameters: dict[str, Any] = {}
    for name, part in parts.items():
        compiled = part.compile(dialect=_DIALECT, compile_kwargs={"render_postcompile": True})
        values = compiled.params or {}
        texts[name] = str(compiled) % {key: f"(:{name}_{key})" for key in values}
        if isinstance(part, ColumnElement):
            texts[name] = f"({texts[name]})"
        if f"{{{name}}}" in statement:
            parameters |= {f"{name}_{key}": value for key, value in values.items()}
    return text(statement.format(**texts)).bindparams(**parameters)
