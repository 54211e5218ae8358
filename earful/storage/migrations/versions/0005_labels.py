"""People's labels, and what it takes to apply, take back and erase them."""

from alembic import op

revision = "0005"
down_revision = "0004"

TABLES = """
-- True while a label applies to the comment's current text.
ALTER TABLE earful.comments ADD labelled boolean NOT NULL DEFAULT false;

CREATE TABLE earful.labels (
    source text COLLATE "C" NOT NULL,
    text_hash text COLLATE "C" NOT NULL,
    -- Empty for an imported label: that is for every comment with the text and none of its own.
    comment_id text COLLATE "C" NOT NULL,
    -- Null once retention has removed it.
    text text,
    aspects jsonb NOT NULL,
    labelled_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (source, text_hash, comment_id)
);

-- What the model made of each labelled comment, so that taking a label back needs no model.
CREATE TABLE earful.overruled (
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    text_hash text COLLATE "C" NOT NULL,
    aspects jsonb,
    model_version text NOT NULL,
    PRIMARY KEY (source, comment_id)
);
CREATE INDEX overruled_by_text ON earful.overruled (source, text_hash);

-- Texts that a comment had, or has according to a file of labels: erasing it reaches their labels.
CREATE TABLE earful.other_texts (
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    text_hash text COLLATE "C" NOT NULL,
    PRIMARY KEY (source, comment_id, text_hash)
);
CREATE INDEX other_texts_by_text ON earful.other_texts (source, text_hash);

-- No file of labels brings these back.
CREATE TABLE earful.erased_texts (
    source text COLLATE "C" NOT NULL,
    text_hash text COLLATE "C" NOT NULL,
    PRIMARY KEY (source, text_hash)
);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
