"""Connectors' cursors, budgets and health."""

from alembic import op

revision = "0003"
down_revision = "0002"

TABLES = """
CREATE TABLE earful.feeds (
    source text COLLATE "C" PRIMARY KEY,
    -- Names the advisory lock that the source's collector holds.
    number integer GENERATED ALWAYS AS IDENTITY,
    connector text NOT NULL,
    cursor text NOT NULL DEFAULT '{}',
    stopped boolean NOT NULL DEFAULT false,
    checked_at timestamptz,
    problem text,
    notice text,
    noticed_at timestamptz
);

CREATE TABLE earful.feed_items (
    source text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    digest text NOT NULL,
    ref text,
    subject text,
    created_at timestamptz,
    author text COLLATE "C",
    checked_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (source, id)
);
CREATE INDEX feed_items_by_author ON earful.feed_items (source, author) WHERE author IS NOT NULL;
CREATE INDEX feed_items_by_check ON earful.feed_items (source, checked_at) WHERE ref IS NOT NULL;

CREATE TABLE earful.feed_spending (
    source text COLLATE "C" NOT NULL,
    day date NOT NULL,
    purpose text NOT NULL,
    posts bigint NOT NULL,
    PRIMARY KEY (source, day, purpose)
);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
