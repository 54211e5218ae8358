"""Each import keeps how it read its file, and which comments it added."""

import ast
import json
import re

from alembic import op
from sqlalchemy import text

revision = "0009"
down_revision = "0008"

# Release 0.1 kept the `repr` of how it read a file, of the encoding option and of the time zone.
READING = re.compile(
    r"\(Reading\(columns=(\{.*\}), tag_columns=\[.*\], date_order=(None|'\w+'), tabular=(\w+)\), "
    r"(None|'[^']*'), '([^']*)'\)",
    re.DOTALL,
)


def upgrade() -> None:
    op.execute("""
        ALTER TABLE earful.imports DROP CONSTRAINT imports_pkey,
            ADD id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            ADD name text NOT NULL DEFAULT '',
            ADD layout text NOT NULL DEFAULT '',
            ADD time_zone text NOT NULL DEFAULT '',
            ADD imported_at timestamptz NOT NULL DEFAULT now(),
            ADD added bigint NOT NULL DEFAULT 0,
            ADD removed boolean NOT NULL DEFAULT false;

        CREATE TABLE earful.import_additions (
            import_id bigint NOT NULL,
            source text NOT NULL,
            id_hashes text[] NOT NULL
        );
        CREATE INDEX ON earful.import_additions (import_id);

        -- By hash, since a tag may be too long for a B-tree.
        CREATE INDEX comments_by_row ON earful.comments USING hash ((tags ->> 'earful:row'))
        WHERE tags ->> 'earful:row' IS NOT NULL;
    """)
    connection = op.get_bind()
    known = text("SELECT id, identity, reading FROM earful.imports ORDER BY first_at")
    # Numbered afresh, so that a later import has the higher id.
    update = text("""
        UPDATE earful.imports SET id = DEFAULT, layout = :layout, time_zone = :zone,
            imported_at = first_at
        WHERE id = :id
    """)
    for id, identity, reading in connection.execute(known).all():
        layout, zone = _layout(identity, reading)
        connection.execute(update, {"id": id, "layout": json.dumps(layout), "zone": zone})
    op.execute("ALTER TABLE earful.imports DROP identity, DROP reading")


def _layout(identity: str, reading: str) -> tuple[dict[str, object], str]:
    if not (match := READING.fullmatch(reading)):
        return {"texts": {}, "columns": {}, "verbatim": True}, ""
    columns, order, tabular, encoding = map(ast.literal_eval, match.groups()[:4])
    text_column = columns.pop("text", "text")
    # In JSON every field that was not found stood under its own name, in case a later row had it.
    assumed = [
        role
        for role, column in columns.items()
        if not tabular and role == column and repr(column) not in identity
    ]
    layout = {
        "texts": {text_column: ""},
        "columns": {role: column for role, column in columns.items() if role not in assumed},
        "assumed": assumed,
        "date_order": order,
        # Whatever was not Unicode was taken for Windows-1252.
        "encoding": None if (encoding or "").startswith("utf") else encoding or "cp1252",
        "verbatim": True,
    }
    return layout, match[5]
