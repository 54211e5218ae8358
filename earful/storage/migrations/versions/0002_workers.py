"""Workers' heartbeats, erasure and retention."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE earful.workers (
            name text PRIMARY KEY,
            model_version text NOT NULL,
            device text NOT NULL,
            records bigint NOT NULL,
            started_at timestamptz NOT NULL DEFAULT now(),
            seen_at timestamptz NOT NULL DEFAULT now()
        );

        ALTER TABLE earful.inbox DROP records, ADD published_at timestamptz NOT NULL DEFAULT now();

        ALTER TABLE earful.tombstones DROP CONSTRAINT tombstones_kind_check,
            ADD CHECK (kind IN ('comment', 'author', 'source'));

        -- What a file's ids were made from, and how the rest of it was read.
        ALTER TABLE earful.imports ADD identity text NOT NULL DEFAULT '',
            ADD reading text NOT NULL DEFAULT '';

        -- When retention removed the text.
        ALTER TABLE earful.comments ADD blanked_at timestamptz;
    """)
