"""When each version of a comment was first seen, and a history of edits to topics."""

from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.get_bind().exec_driver_sql("""
        ALTER TABLE earful.comments ADD stamps jsonb;
        COMMENT ON COLUMN earful.comments.stamps IS
            'While no version states revised_at: when each was first seen, by its digest.';

        -- Texts that already lost must not come back as news when their messages are read again.
        UPDATE earful.comments
        SET stamps = (seen.stamps - left(digest, 16)) || jsonb_build_object(digest, ARRAY[0]) FROM (
            SELECT source, comment_id, jsonb_object_agg(text_hash, '[]'::jsonb) AS stamps
            FROM earful.other_texts GROUP BY source, comment_id
        ) AS seen WHERE (comments.source, id) = (seen.source, comment_id) AND revised_at IS NULL;

        CREATE TABLE earful.topic_edits (
            id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            topic text COLLATE "C" NOT NULL,
            summary text NOT NULL,
            rules_before jsonb NOT NULL
        );
        COMMENT ON TABLE earful.topic_edits IS
            'The latest edits to topic_rules, so that they can be undone one by one.';
    """)
