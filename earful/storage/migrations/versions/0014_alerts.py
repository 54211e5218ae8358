"""Alerts on themes and watch words, and the weekly brief."""

from alembic import op

revision = "0014"
down_revision = "0013"

TABLES = """
CREATE TABLE earful.watches (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    words text UNIQUE,
    theme integer UNIQUE REFERENCES earful.themes ON DELETE CASCADE,
    CHECK (num_nonnulls(words, theme) = 1)
);
COMMENT ON TABLE earful.watches IS 'Words or a theme for which one live comment raises an alert.';

CREATE TABLE earful.arrivals (
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL
);
COMMENT ON TABLE earful.arrivals IS 'Live comments that are still to be checked for watch words.';

ALTER TABLE earful.alerts DROP CONSTRAINT alerts_kind_check,
    ADD CHECK (kind IN ('burst', 'new', 'silent', 'problem', 'watch')),
    ADD theme integer,
    ADD watch integer REFERENCES earful.watches ON DELETE CASCADE;
COMMENT ON COLUMN earful.alerts.theme IS 'Null for a problem that fitted no one theme.';
DROP INDEX earful.one_alert_per_incident;
CREATE UNIQUE INDEX one_alert_per_incident ON earful.alerts (topic, source, theme, watch)
    NULLS NOT DISTINCT WHERE ended_at IS NULL AND num_nonnulls(topic, source, theme, watch) > 0;

CREATE TABLE earful.alert_comments (
    alert bigint NOT NULL REFERENCES earful.alerts ON DELETE CASCADE,
    place bigint GENERATED ALWAYS AS IDENTITY,
    own boolean NOT NULL,
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (alert, source, comment_id)
);
COMMENT ON TABLE earful.alert_comments IS
    'The comments of each incident. Names and quotes are read through these, never copied.';
COMMENT ON COLUMN earful.alert_comments.own IS
    'False for a comment of another burst that turned out to be the same incident.';

CREATE TABLE earful.briefs (
    week date NOT NULL,
    destination text NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    due_at timestamptz,
    PRIMARY KEY (week, destination)
);
COMMENT ON TABLE earful.briefs IS 'The weekly brief for each destination. Not due once sent.';

-- Requests and messages have stamps. A row of a file has none, and is no newer than its import.
CREATE FUNCTION earful.note_arrivals() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM earful.watches) THEN
        INSERT INTO earful.arrivals SELECT source, id FROM added
        WHERE created_at > now() - interval '3 days' AND (stamps IS NOT NULL OR NOT EXISTS (
            SELECT FROM earful.imports WHERE imports.source = added.source COLLATE "default"
            AND first_at >= coalesce(revised_at, created_at)
        ));
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER arrivals_insert AFTER INSERT ON earful.comments REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION earful.note_arrivals();
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
