"""Comments, aspects, their aggregates, the inbox and the reporting views."""

from alembic import op

revision = "0001"
down_revision = None

TABLES = """
CREATE TABLE earful.state (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    time_zone text NOT NULL DEFAULT 'UTC',
    author_key bytea NOT NULL DEFAULT uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())
);
INSERT INTO earful.state DEFAULT VALUES;

CREATE TABLE earful.comments (
    source text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    text text NOT NULL,
    created_at timestamptz NOT NULL,
    dated boolean NOT NULL,
    earliest timestamptz NOT NULL,
    revised_at timestamptz,
    digest text NOT NULL,
    subject text COLLATE "C",
    url text,
    language text,
    rating double precision,
    tags jsonb,
    authors text[] COLLATE "C",
    scored boolean NOT NULL,
    model_version text NOT NULL,
    PRIMARY KEY (source, id)
);
CREATE INDEX comments_by_time ON earful.comments (created_at);
CREATE INDEX comments_by_author ON earful.comments USING gin (authors) WHERE authors IS NOT NULL;

CREATE TABLE earful.aspects (
    source text COLLATE "C" NOT NULL,
    comment_id text COLLATE "C" NOT NULL,
    start_char integer NOT NULL,
    end_char integer NOT NULL,
    subject text COLLATE "C",
    created_at timestamptz NOT NULL,
    topic text COLLATE "C" NOT NULL,
    term text NOT NULL,
    polarity text NOT NULL CHECK (polarity IN ('positive', 'negative', 'neutral')),
    confidence double precision NOT NULL,
    corrected boolean NOT NULL,
    model_version text NOT NULL,
    PRIMARY KEY (source, comment_id, start_char)
);
CREATE INDEX aspects_by_topic ON earful.aspects (topic, created_at);

CREATE TABLE earful.tombstones (
    source text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL CHECK (kind IN ('comment', 'author')),
    key text COLLATE "C" NOT NULL,
    PRIMARY KEY (source, kind, key)
);

CREATE TABLE earful.imports (
    source text NOT NULL,
    sha256 text NOT NULL,
    first_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (source, sha256)
);

CREATE TABLE earful.rejects (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    digest text NOT NULL UNIQUE,
    origin text NOT NULL,
    reason text NOT NULL,
    payload text NOT NULL,
    rejected_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE earful.inbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    lane text NOT NULL CHECK (lane IN ('live', 'bulk')),
    records integer NOT NULL,
    payload bytea NOT NULL
);
CREATE INDEX inbox_by_lane ON earful.inbox (lane, id);
"""

PERIODS = {
    "hourly": ("hour", "timestamptz", "date_trunc('hour', created_at, zone)"),
    "daily": ("day", "date", "(created_at AT TIME ZONE zone)::date"),
}

AGGREGATE = """
CREATE TABLE earful.{table} (
    {period} {kind} NOT NULL,
    topic text COLLATE "C" NOT NULL,
    source text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    positive integer NOT NULL,
    negative integer NOT NULL,
    neutral integer NOT NULL,
    PRIMARY KEY ({period}, topic, source, subject)
) WITH (fillfactor = 85);

CREATE FUNCTION earful.count_{table}() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    sign integer := TG_ARGV[0];
    zone text := (SELECT time_zone FROM earful.state);
BEGIN
    INSERT INTO earful.{table} AS total
    SELECT {bucket}, topic, source, coalesce(subject, ''),
        sign * count(*) FILTER (WHERE polarity = 'positive'),
        sign * count(*) FILTER (WHERE polarity = 'negative'),
        sign * count(*) FILTER (WHERE polarity = 'neutral')
    FROM changed GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4
    ON CONFLICT ({period}, topic, source, subject) DO UPDATE SET
        positive = total.positive + excluded.positive,
        negative = total.negative + excluded.negative,
        neutral = total.neutral + excluded.neutral;
    IF sign < 0 THEN
        DELETE FROM earful.{table} WHERE (positive, negative, neutral) = (0, 0, 0)
        AND ({period}, topic, source, subject) IN (
            SELECT {bucket}, topic, source, coalesce(subject, '') FROM changed
        );
    END IF;
    RETURN NULL;
END $$;

-- Triggers fire by name, so an update adds its new rows before it takes away the old.
CREATE TRIGGER {table}_1_insert AFTER INSERT ON earful.aspects REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_{table}('1');
CREATE TRIGGER {table}_2_update AFTER UPDATE ON earful.aspects REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_{table}('1');
CREATE TRIGGER {table}_3_update AFTER UPDATE ON earful.aspects REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_{table}('-1');
CREATE TRIGGER {table}_4_delete AFTER DELETE ON earful.aspects REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION earful.count_{table}('-1');

CREATE VIEW reporting.{table} AS
SELECT source, nullif(subject, '') AS subject, topic, {period}, positive, negative, neutral,
    positive + negative + neutral AS mentions,
    (positive - negative)::double precision / (positive + negative + neutral) AS net
FROM earful.{table};
"""

VIEWS = """
CREATE SCHEMA reporting;

CREATE VIEW reporting.comments AS
SELECT source, id, subject, created_at, text, url, language, rating, tags, scored, model_version
FROM earful.comments;

CREATE VIEW reporting.aspects AS
SELECT source, comment_id, subject, created_at, topic, term, start_char, end_char, polarity,
    confidence, corrected, model_version
FROM earful.aspects;
"""

ABOUT = {
    "comments": "One row per post or review, in its latest version.",
    "aspects": "One row per opinion: a span of a comment, with its polarity.",
    "hourly": "Aspects counted by source, subject, topic and hour.",
    "daily": "Aspects counted by source, subject, topic and day.",
}
COLUMNS = {
    "source": "The feed or import that the comment came from.",
    "id": "The identifier of the comment within its source.",
    "comment_id": "With source, joins to reporting.comments (source, id).",
    "subject": "The product, brand or place that the comment is about. Null if not given.",
    "created_at": "When the comment was written or, if its source does not say, first seen.",
    "text": "The comment. Offsets in reporting.aspects point into it.",
    "url": "The address of the original, if given.",
    "language": "The language as the source states it, if it does.",
    "rating": "The rating that the writer gave, on the scale of the source.",
    "tags": "Further fields from the source, as a JSON object.",
    "scored": "False for a comment that is clearly not English. It has no aspects.",
    "model_version": "The model that read the comment.",
    "topic": "What the aspect is counted under: its term, folded for case and plural.",
    "term": "The words of the comment that name what is judged.",
    "start_char": "Where the term starts, in code points from 0. SQL substr() counts from 1.",
    "end_char": "Where the term ends, exclusive.",
    "polarity": "positive, negative or neutral.",
    "confidence": "The chance that span and polarity are both right, from 0 to 1.",
    "corrected": "True where a person set the aspect, false where the model did.",
    "hour": "The start of the hour, by the clock of the configured time zone.",
    "day": "The day in the configured time zone.",
    "positive": "Aspects that praise the topic.",
    "negative": "Aspects that complain about the topic.",
    "neutral": "Aspects that are lukewarm, mixed, or calm requests.",
    "mentions": "positive + negative + neutral.",
    "net": "(positive - negative) / mentions, from -1 to 1. Over many rows, compute it from sums.",
}


def upgrade() -> None:
    run = op.get_bind().exec_driver_sql
    run(TABLES + VIEWS)
    for table, (period, kind, bucket) in PERIODS.items():
        run(AGGREGATE.format(table=table, period=period, kind=kind, bucket=bucket))
    for view, about in ABOUT.items():
        run(f"COMMENT ON VIEW reporting.{view} IS %s", (about,))
        for column in run(f"SELECT * FROM reporting.{view}").keys():  # noqa: SIM118
            run(f"COMMENT ON COLUMN reporting.{view}.{column} IS %s", (COLUMNS[column],))
